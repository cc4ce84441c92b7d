#include "plugin/store/store.hpp"

#include "plugin/store/columns.hpp"
#include "plugin/store/schema.hpp"
#include "plugin/store/schema_1.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace allot::plugin {
namespace {

constexpr int application_id = 0x616c6f74; // "alot"

/// For each older version from 1 on, what reads it. An upgrade writes the result as new tables.
constexpr std::array older_readers{read_tables_of_version_1, read_tables_of_version_2};
static_assert(older_readers.size() == schema_version - 1);

std::string system_message(int code) {
    return std::generic_category().message(code);
}

std::string explain(const sqlite::Error& error) {
    const int code = error.code();
    if (code == SQLITE_BUSY)
        return "it is in use by another server";
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return DamagedFile(error.what()).what();
    const int cause = error.system_errno();
    if (cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        return fmt::format("{}: {}", error.what(), system_message(cause));
    return error.what();
}

/// SQLite would make the file readable by all. An existing one is not opened here, because
/// closing it would drop any lock that this process has on it.
void create_private(const std::string& path) {
    if (const int made = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
        made >= 0)
        close(made);
    else if (errno != EEXIST)
        throw std::runtime_error(system_message(errno));
}

void make_private(const std::string& path) {
    if (chmod(path.c_str(), 0600) != 0 && errno != ENOENT)
        throw std::runtime_error("it cannot be made private: " + system_message(errno));
}

void make_current_tables(sqlite::Database& database) {
    database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                 application_id, schema_version));
    create_tables(database);
}

/// Returns the version of its schema.
int check_is_ours(sqlite::Database& database) {
    if (value_of<int>(database, "PRAGMA application_id") != application_id)
        throw std::runtime_error("it is a database of some other program");
    const int version = value_of<int>(database, "PRAGMA user_version");
    if (version > schema_version)
        throw std::runtime_error(fmt::format("its schema is version {}, from a newer allot; this "
                                             "one reads versions up to {}",
                                             version, schema_version));
    if (version < 1)
        throw DamagedFile("its schema has no version");
    if (std::string finding = value_of<std::string>(database, "PRAGMA quick_check(1)");
        finding != "ok") {
        std::ranges::replace(finding, '\n', ' ');
        throw DamagedFile(finding);
    }
    return version;
}

void drop_tables(sqlite::Database& database) {
    const char* const query = R"(SELECT group_concat(printf('DROP TABLE "%w"', name), ';')
                                 FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%')";
    database.execute(value_of<std::string>(database, query));
}

void upgrade(sqlite::Database& database, int version) {
    Snapshot snapshot = older_readers[version - 1](database);
    Changes everything{snapshot.next_number};
    for (SavedAllocation& record : snapshot.records)
        everything.records[record.terms.number] = {record.terms, {}, std::move(record.resources)};
    everything.drains.insert(snapshot.drains.begin(), snapshot.drains.end());
    everything.requests.insert(snapshot.requests.begin(), snapshot.requests.end());
    for (const auto& [name, definition] : snapshot.blocks.definitions())
        if (!ResourceBlocks::built_in_only().definitions().contains(name))
            everything.blocks[name] = definition;
    drop_tables(database);
    make_current_tables(database);
    write_tables(database, everything);
}

} // namespace

template <class Step>
auto Store::naming_the_file(std::string_view doing, Step step) {
    const auto failure = [&](const std::string& cause) {
        return std::runtime_error(
            fmt::format("cannot {} the state file {}: {}", doing, path_, cause));
    };
    try {
        return step();
    } catch (const sqlite::Error& error) {
        throw failure(explain(error));
    } catch (const std::runtime_error& error) {
        throw failure(error.what());
    }
}

Store::Store(std::string path) : path_(std::move(path)) {
    naming_the_file("open", [&] {
        create_private(path_);
        database_.emplace(path_);
    });
    naming_the_file("use", [&] { prepare(); });
}

void Store::prepare() {
    sqlite::Database& database = *database_;
    // In this mode the lock outlasts the transaction, and the log needs no shared memory.
    database.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL");
    sqlite::Transaction transaction(database);
    if (value_of<int>(database, "SELECT count(*) FROM sqlite_schema") == 0)
        make_current_tables(database);
    if (const int version = check_is_ours(database); version < schema_version)
        upgrade(database, version);
    make_private(path_);
    make_private(path_ + "-wal");
    transaction.commit();
    database.execute("PRAGMA journal_mode = WAL");
}

Snapshot Store::load() {
    return naming_the_file("read", [&] { return read_tables(*database_); });
}

void Store::save(const Changes& changes) {
    naming_the_file("write", [&] {
        sqlite::Transaction transaction(*database_);
        write_tables(*database_, changes);
        transaction.commit();
    });
}

} // namespace allot::plugin

#include "plugin/store/store.hpp"

#include "matcher/text/words.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace allot::plugin {
namespace {

constexpr std::int64_t application_id = 0x616c6f74; // "alot"

constexpr std::string_view schema = R"(
CREATE TABLE counter (next_number INTEGER NOT NULL) STRICT;
INSERT INTO counter VALUES (1);
CREATE TABLE allocations (
    number INTEGER PRIMARY KEY, secret TEXT NOT NULL, name TEXT NOT NULL, queue TEXT NOT NULL,
    nspace TEXT NOT NULL, rank INTEGER NOT NULL, uid INTEGER NOT NULL, nodes TEXT NOT NULL,
    hwthreads INTEGER NOT NULL, ephemeral INTEGER NOT NULL,
    start_time REAL NOT NULL, end_time REAL, free_time REAL,
    warning REAL NOT NULL, warned INTEGER NOT NULL, expired INTEGER NOT NULL) STRICT;
CREATE TABLE resources (
    allocation INTEGER NOT NULL, position INTEGER NOT NULL, parent INTEGER NOT NULL,
    request INTEGER NOT NULL, use TEXT NOT NULL, label TEXT NOT NULL,
    site TEXT NOT NULL, parts TEXT NOT NULL, amount INTEGER NOT NULL, lent_until REAL NOT NULL,
    PRIMARY KEY (allocation, position)) STRICT, WITHOUT ROWID;
CREATE TABLE drains (node TEXT PRIMARY KEY, reason TEXT NOT NULL) STRICT, WITHOUT ROWID;
)";

/// In the order of Use.
constexpr std::array<std::string_view, 4> use_names{"shared", "whole", "drawn", "slot"};

using Value = Statement::Value;

Value integer(std::int64_t value) {
    return value;
}

Value time_or_null(Time time) {
    return time == never ? Value{nullptr} : Value{time};
}

std::vector<std::string> split_names(const std::string& text) {
    const std::vector<std::string_view> names = split(text, ',');
    return {names.begin(), names.end()};
}

std::int64_t ask_number(Database& database, std::string_view sql) {
    Statement statement(database, sql);
    if (!statement.next())
        throw DatabaseError("it is damaged: its counter is missing");
    return statement.integer(0);
}

/// SQLite would make the file readable by all. An existing one is not opened here, because
/// closing it would drop any lock that this process has on it.
Database open_private(const std::string& path) {
    if (const int made = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
        made >= 0)
        close(made);
    else if (errno != EEXIST)
        throw DatabaseError(std::generic_category().message(errno));
    return Database(path);
}

void check_is_ours(Database& database) {
    if (ask_number(database, "PRAGMA application_id") != application_id)
        throw DatabaseError("it is a database of some other program");
    if (const auto version = ask_number(database, "PRAGMA user_version");
        version != Store::schema_version)
        throw DatabaseError(fmt::format("its schema is version {}, from a newer allot; this one "
                                        "reads version {}",
                                        version, Store::schema_version));
    if (Statement check(database, "PRAGMA quick_check(1)"); check.next() && check.text(0) != "ok") {
        std::string finding = check.text(0);
        std::ranges::replace(finding, '\n', ' ');
        throw DatabaseError("it is damaged: " + finding);
    }
}

Terms read_terms(const Statement& row) {
    return {.number = static_cast<Number>(row.integer(0)),
            .secret = row.text(1),
            .name = row.text(2),
            .queue = row.text(3),
            .owner = {row.text(4), static_cast<std::uint32_t>(row.integer(5)),
                      static_cast<uid_t>(row.integer(6))},
            .node_order = split_names(row.text(7)),
            .hwthreads = row.integer(8) != 0,
            .ephemeral = row.integer(9) != 0,
            .start = row.real(10).value_or(0),
            .end = row.real(11).value_or(never),
            .free_at = row.real(12).value_or(never),
            .warning = row.real(13).value_or(0),
            .warned = row.integer(14) != 0,
            .expired = row.integer(15) != 0};
}

void write_terms(Statement& insert, const Terms& terms) {
    const std::string nodes = fmt::to_string(fmt::join(terms.node_order, ","));
    insert.run({integer(terms.number), terms.secret, terms.name, terms.queue, terms.owner.nspace,
                integer(terms.owner.rank), integer(terms.owner.uid), nodes,
                integer(terms.hwthreads), integer(terms.ephemeral), terms.start,
                time_or_null(terms.end), time_or_null(terms.free_at), terms.warning,
                integer(terms.warned), integer(terms.expired)});
}

void read_resource(const Statement& row, NamedMatches& resources) {
    const std::int64_t parent = row.integer(2);
    const std::size_t use = std::ranges::find(use_names, row.text(4)) - use_names.begin();
    if (row.integer(1) != std::ssize(resources) || parent < -1 || parent >= std::ssize(resources) ||
        use == use_names.size() || row.integer(8) < 0)
        throw DatabaseError(fmt::format(
            "it is damaged: the resources of allocation {} make no sense", row.integer(0)));
    NamedMatch& match = resources.emplace_back();
    match = {.parent = parent == -1 ? top_level : static_cast<MatchId>(parent),
             .request = static_cast<std::uint32_t>(row.integer(3)),
             .use = static_cast<Use>(use),
             .label = row.text(5),
             .location = row.text(6),
             .parts = split_names(row.text(7)),
             .amount = row.integer(8),
             .lent_until = row.real(9).value_or(0)};
    if (match.parts.empty())
        match.parts.emplace_back();
}

void write_resources(Statement& insert, Number number, const NamedMatches& resources) {
    for (std::int64_t position = 0; const NamedMatch& match : resources) {
        const std::string parts = fmt::to_string(fmt::join(match.parts, ","));
        insert.run({integer(number), position++,
                    match.parent == top_level ? integer(-1) : integer(match.parent),
                    integer(match.request), use_names[static_cast<int>(match.use)], match.label,
                    match.location, parts, match.amount, match.lent_until});
    }
}

Snapshot read_snapshot(Database& database) {
    Snapshot snapshot{static_cast<Number>(ask_number(database, "SELECT next_number FROM counter"))};
    std::map<Number, Record> records;
    for (Statement rows(database, "SELECT * FROM allocations"); rows.next();)
        records[rows.integer(0)].terms = read_terms(rows);
    for (Statement rows(database, "SELECT * FROM resources ORDER BY allocation, position");
         rows.next();)
        read_resource(rows, records[rows.integer(0)].resources);
    for (auto& [number, record] : records) {
        if (record.terms.number != number || number == 0 || number >= snapshot.next_number)
            throw DatabaseError(fmt::format("it is damaged: allocation {} was never made", number));
        snapshot.records.push_back(std::move(record));
    }
    for (Statement rows(database, "SELECT node, reason FROM drains"); rows.next();)
        snapshot.drains[rows.text(0)] = rows.text(1);
    return snapshot;
}

} // namespace

template <class Step>
auto Store::naming_the_file(std::string_view doing, Step step) {
    try {
        return step();
    } catch (const DatabaseError& error) {
        throw std::runtime_error(
            fmt::format("cannot {} the state file {}: {}", doing, path_, error.what()));
    }
}

Store::Store(std::string path)
    : path_(std::move(path)),
      database_(naming_the_file("open", [&] { return open_private(path_); })) {
    naming_the_file("use", [&] { prepare(); });
}

void Store::prepare() {
    // In this mode the lock outlasts the transaction, and the log needs no shared memory.
    database_.execute(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE");
    if (ask_number(database_, "SELECT count(*) FROM sqlite_schema") == 0)
        database_.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                      application_id, schema_version, schema));
    check_is_ours(database_);
    for (const std::string& file : {path_, path_ + "-wal"})
        if (chmod(file.c_str(), 0600) != 0 && errno != ENOENT)
            throw DatabaseError("it cannot be made private: " +
                                std::generic_category().message(errno));
    database_.execute("COMMIT; PRAGMA journal_mode = WAL");
}

Snapshot Store::load() {
    return naming_the_file("read", [&] { return read_snapshot(database_); });
}

void Store::save(const Changes& changes) {
    try {
        naming_the_file("write", [&] { write(changes); });
    } catch (...) {
        database_.roll_back();
        throw;
    }
}

void Store::write(const Changes& changes) {
    Statement delete_terms(database_, "DELETE FROM allocations WHERE number = ?");
    Statement delete_resources(database_, "DELETE FROM resources WHERE allocation = ?");
    Statement insert_terms(database_,
                           "INSERT INTO allocations VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
    Statement insert_resource(database_, "INSERT INTO resources VALUES (?,?,?,?,?,?,?,?,?,?)");
    database_.execute("BEGIN");
    Statement(database_, "UPDATE counter SET next_number = ?").run({integer(changes.next_number)});
    for (const auto& [number, record] : changes.records) {
        delete_terms.run({integer(number)});
        delete_resources.run({integer(number)});
        if (record) {
            write_terms(insert_terms, record->terms);
            write_resources(insert_resource, number, record->resources);
        }
    }
    for (const auto& [node, reason] : changes.drains)
        if (reason)
            Statement(database_, "REPLACE INTO drains VALUES (?, ?)").run({node, *reason});
        else
            Statement(database_, "DELETE FROM drains WHERE node = ?").run({node});
    database_.execute("COMMIT");
}

} // namespace allot::plugin

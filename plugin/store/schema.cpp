#include "plugin/store/schema.hpp"

#include "plugin/store/columns.hpp"

#include <algorithm>
#include <map>
#include <type_traits>

namespace allot::plugin {
namespace {

/// A row of `resources`.
struct ResourceRow {
    Number allocation = 0;
    NamedMatch match;
};

/// A table has a name, a primary key, and `columns`, which calls `column` with the name and the
/// field of each. Its SQL is made from those. After a release, any change needs a new version.
struct AllocationsTable {
    using Row = Terms;
    static constexpr const char* name = "allocations";
    static constexpr const char* key = "number";

    static void columns(auto& terms, auto column) {
        column("number", terms.number);
        column("secret", terms.secret);
        column("name", terms.name);
        column("queue", terms.queue);
        column("nspace", terms.owner.nspace);
        column("rank", terms.owner.rank);
        column("uid", terms.owner.uid);
        column("hwthreads", terms.hwthreads);
        column("ephemeral", terms.ephemeral);
        column("outlasts_steps", terms.outlasts_steps);
        column("shared", terms.shared);
        column("priority", terms.priority);
        column("preemptible", terms.preemptible);
        column("preempted", terms.preempted);
        column("elastic", terms.elastic);
        column("start_time", terms.start);
        column("end_time", terms.end);
        column("free_time", terms.free_at);
        column("warning", terms.warning);
        column("warned", terms.warned);
        column("expired", terms.expired);
    }
};

struct ResourcesTable {
    using Row = ResourceRow;
    static constexpr const char* name = "resources";
    static constexpr const char* key = "allocation, key";

    static void columns(auto& row, auto column) {
        column("allocation", row.allocation);
        column("key", row.match.key);
        column("parent", row.match.parent);
        column("grant_key", row.match.grant);
        column("request", row.match.request);
        column("use", row.match.use);
        column("label", row.match.label);
        column("location", row.match.location);
        column("position", row.match.position);
        column("parts", row.match.parts);
        column("may_move", row.match.may_move);
        column("type", row.match.type);
        column("amount", row.match.amount);
        column("lent_until", row.match.lent_until);
    }
};

/// Only requests for new allocations are saved, so the fields of other directives are left out.
struct RequestsTable {
    using Row = SavedRequest;
    static constexpr const char* name = "requests";
    static constexpr const char* key = "number";

    static void columns(auto& saved, auto column) {
        column("number", saved.number);
        column("secret", saved.secret);
        column("nspace", saved.who.nspace);
        column("rank", saved.who.rank);
        column("uid", saved.who.uid);
        column("since", saved.since);
        column("name", saved.request.request_id);
        column("jobspec", saved.request.jobspec);
        column("named_nodes", saved.request.named_nodes);
        column("hwthreads", saved.request.hwthreads);
        column("duration", saved.request.duration);
        column("queue", saved.request.queue);
        column("timeout", saved.request.timeout);
        column("warning", saved.request.warning);
        column("ephemeral", saved.request.ephemeral);
        column("outlasts_steps", saved.request.outlasts_steps);
        column("begin_time", saved.request.begin);
        column("after_release", saved.request.after);
        column("priority", saved.request.priority);
        column("no_wait", saved.request.no_wait);
        column("watch", saved.request.watch);
        column("preemptible", saved.request.preemptible);
        column("elastic", saved.request.elastic);
        column("target", saved.request.target);
        column("command", saved.request.command);
        column("shared", saved.request.share);
    }
};

struct BlocksTable {
    using Row = std::pair<std::string, BlockDefinition>;
    static constexpr const char* name = "blocks";
    static constexpr const char* key = "name";

    static void columns(auto& row, auto column) {
        column("name", row.first);
        column("uid", row.second.user);
        auto& block = row.second.block;
        column("nodes", block.nodes);
        column("cores", block.cores);
        column("hwthreads", block.hwthreads);
        column("gpus", block.gpus);
        column("nics", block.nics);
        column("memory_mib", block.memory_mib);
        column("storage_mib", block.storage_mib);
    }
};

template <class Field>
using TypeOf = ColumnType<std::remove_cvref_t<Field>>;

/// Something for each column, with commas between. `format` is given its name and declaration.
template <class Table>
std::string column_list(std::string_view format) {
    std::vector<std::string> items;
    const typename Table::Row row;
    Table::columns(row, [&](const char* name, const auto& field) {
        items.push_back(
            fmt::format(fmt::runtime(format), name, TypeOf<decltype(field)>::declaration));
    });
    return fmt::to_string(fmt::join(items, ", "));
}

template <class Table>
void create(SQLite::Database& database) {
    database.exec(fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({})) STRICT, WITHOUT ROWID",
                              Table::name, column_list<Table>("{} {}"), Table::key));
}

/// Calls `use` with each row, in the order of the primary key.
template <class Table>
void read(SQLite::Database& database, auto use) {
    SQLite::Statement rows(database,
                           fmt::format("SELECT {} FROM {} ORDER BY {}", column_list<Table>("{}"),
                                       Table::name, Table::key));
    while (rows.executeStep()) {
        typename Table::Row row;
        Table::columns(row, [&, index = 0](const char*, auto& field) mutable {
            field = TypeOf<decltype(field)>::read(rows.getColumn(index++));
        });
        use(std::move(row));
    }
}

template <class Table>
SQLite::Statement replacement(SQLite::Database& database) {
    static const std::string sql = fmt::format("REPLACE INTO {} ({}) VALUES ({})", Table::name,
                                               column_list<Table>("{}"), column_list<Table>("?"));
    return {database, sql};
}

template <class Table>
void write(SQLite::Statement& statement, const auto& row) {
    Table::columns(row, [&, index = 0](const char*, const auto& field) mutable {
        TypeOf<decltype(field)>::bind(statement, ++index, field);
    });
    statement.exec();
    statement.reset();
}

template <class... Fields>
void run(SQLite::Statement& statement, const Fields&... fields) {
    int index = 0;
    (ColumnType<Fields>::bind(statement, ++index, fields), ...);
    statement.exec();
    statement.reset();
}

template <class... Fields>
void run(SQLite::Database& database, const char* sql, const Fields&... fields) {
    SQLite::Statement statement(database, sql);
    run(statement, fields...);
}

void write_records(SQLite::Database& database, const std::map<Number, RecordChange>& records) {
    struct RowView {
        Number allocation;
        const NamedMatch& match;
    };
    SQLite::Statement write_terms = replacement<AllocationsTable>(database);
    SQLite::Statement write_resource = replacement<ResourcesTable>(database);
    SQLite::Statement erase(database, "DELETE FROM resources WHERE allocation = ? AND key = ?");
    for (const auto& [number, change] : records) {
        if (change.terms)
            write<AllocationsTable>(write_terms, *change.terms);
        for (const MatchKey key : change.erased)
            run(erase, number, key);
        for (const NamedMatch& match : change.written)
            write<ResourcesTable>(write_resource, RowView{number, match});
    }
}

bool makes_sense(const NamedMatch& match) {
    constexpr MatchKey most = MatchKey{1} << 62;
    return match.parent < match.key && match.key < most && !match.location.empty() &&
           match.is_on_host() == (match.position > 0) && match.position < std::int64_t{most} &&
           !match.parts.empty() && (match.use == Use::whole || match.parts.size() == 1) &&
           (match.use == Use::drawn ? match.amount > 0 : match.amount == 0) &&
           match.lent_until >= 0;
}

} // namespace

void create_tables(SQLite::Database& database) {
    database.exec(R"(
        CREATE TABLE counter (next_number INTEGER NOT NULL) STRICT;
        INSERT INTO counter VALUES (1);
        CREATE TABLE drains (node TEXT PRIMARY KEY, reason TEXT NOT NULL) STRICT, WITHOUT ROWID)");
    create<AllocationsTable>(database);
    create<ResourcesTable>(database);
    create<RequestsTable>(database);
    create<BlocksTable>(database);
}

Snapshot read_tables(SQLite::Database& database) {
    SQLite::Statement counter(database, "SELECT next_number FROM counter");
    if (!counter.executeStep())
        throw DamagedFile("its counter is missing");
    Snapshot snapshot{static_cast<Number>(counter.getColumn(0).getInt64())};

    std::map<Number, Record> records;
    read<AllocationsTable>(database, [&](Terms terms) {
        Record& record = records[terms.number];
        record.terms = std::move(terms);
    });
    read<ResourcesTable>(database, [&](ResourceRow row) {
        if (!records.contains(row.allocation))
            throw DamagedFile(fmt::format("allocation {} was never made", row.allocation));
        records[row.allocation].resources.push_back(std::move(row.match));
    });
    for (auto& [number, record] : records)
        snapshot.records.push_back(std::move(record));
    read<RequestsTable>(database, [&](SavedRequest saved) {
        SavedRequest& entry = snapshot.requests[saved.number];
        entry = std::move(saved);
    });
    read<BlocksTable>(database, [&](const BlocksTable::Row& row) {
        snapshot.blocks.apply({row.first, row.second});
    });
    for (SQLite::Statement rows(database, "SELECT node, reason FROM drains"); rows.executeStep();)
        snapshot.drains[rows.getColumn(0).getString()] = rows.getColumn(1).getString();
    check_snapshot(snapshot);
    return snapshot;
}

void write_tables(SQLite::Database& database, const Changes& changes) {
    run(database, "UPDATE counter SET next_number = ?1 WHERE next_number != ?1",
        changes.next_number);
    for (const Number number : changes.ended) {
        run(database, "DELETE FROM allocations WHERE number = ?", number);
        run(database, "DELETE FROM resources WHERE allocation = ?", number);
    }
    if (!changes.records.empty())
        write_records(database, changes.records);
    for (const auto& [number, request] : changes.requests) {
        if (request) {
            SQLite::Statement write_request = replacement<RequestsTable>(database);
            write<RequestsTable>(write_request, *request);
        } else {
            run(database, "DELETE FROM requests WHERE number = ?", number);
        }
    }
    for (const auto& [name, definition] : changes.blocks) {
        if (definition) {
            SQLite::Statement write_block = replacement<BlocksTable>(database);
            write<BlocksTable>(write_block, BlocksTable::Row{name, *definition});
        } else {
            run(database, "DELETE FROM blocks WHERE name = ?", name);
        }
    }
    for (const auto& [node, reason] : changes.drains)
        if (reason)
            run(database, "REPLACE INTO drains VALUES (?, ?)", node, *reason);
        else
            run(database, "DELETE FROM drains WHERE node = ?", node);
}

void check_snapshot(const Snapshot& snapshot) {
    for (const auto& [number, saved] : snapshot.requests)
        if (number == 0 || number >= snapshot.next_number || !saved.request.jobspec)
            throw DamagedFile(fmt::format("request {} makes no sense", number));
    for (const auto& [terms, resources] : snapshot.records) {
        if (terms.number == 0 || terms.number >= snapshot.next_number)
            throw DamagedFile(fmt::format("allocation {} was never made", terms.number));
        const auto has_parent = [&all = resources](const NamedMatch& match) {
            return match.parent == 0 ||
                   std::ranges::binary_search(all, match.parent, {}, &NamedMatch::key);
        };
        if (!std::ranges::all_of(resources, makes_sense) ||
            !std::ranges::all_of(resources, has_parent))
            throw DamagedFile(
                fmt::format("the resources of allocation {} make no sense", terms.number));
    }
}

} // namespace allot::plugin

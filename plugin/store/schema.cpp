#include "plugin/store/schema.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "plugin/store/columns.hpp"
#include "plugin/store/tables.hpp"

#include <algorithm>
#include <map>
#include <type_traits>

namespace allot::plugin {
namespace {

template <class Field>
using TypeOf = ColumnType<std::remove_cvref_t<Field>>;

/// Something for each column, with commas between. `format` is given its name and declaration.
template <class Table>
std::string column_list(std::string_view format, int version = schema_version) {
    std::vector<std::string> items;
    const typename Table::Row row;
    Table::columns(row, [&](const char* name, const auto& field, int since = 0) {
        if (since <= version)
            items.push_back(
                fmt::format(fmt::runtime(format), name, TypeOf<decltype(field)>::declaration));
    });
    return joined(items, ", ");
}

template <class Table>
void create(sqlite::Database& database) {
    database.execute(fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({})) STRICT, WITHOUT ROWID",
                                 Table::name, column_list<Table>("{} {}"), Table::key));
}

/// Calls `use` with each row, in the order of the primary key.
template <class Table>
void read(sqlite::Database& database, int version, auto use) {
    sqlite::Statement rows(database,
                           fmt::format("SELECT {} FROM {} ORDER BY {}",
                                       column_list<Table>("{}", version), Table::name, Table::key));
    while (rows.next_row()) {
        typename Table::Row row;
        Table::columns(row, [&, index = 0](const char*, auto& field, int since = 0) mutable {
            try {
                if (since <= version)
                    field = TypeOf<decltype(field)>::read(rows.column(index++));
            } catch (const InputError& error) {
                throw DamagedFile(error.what());
            }
        });
        use(std::move(row));
    }
}

template <class Table>
sqlite::Statement replacement(sqlite::Database& database) {
    static const std::string sql = fmt::format("REPLACE INTO {} ({}) VALUES ({})", Table::name,
                                               column_list<Table>("{}"), column_list<Table>("?"));
    return {database, sql};
}

template <class Table>
void write(sqlite::Statement& statement, const auto& row) {
    Table::columns(row, [&, index = 0](const char*, const auto& field, int = 0) mutable {
        TypeOf<decltype(field)>::bind(statement, ++index, field);
    });
    statement.run();
}

template <class... Fields>
void run(sqlite::Statement& statement, const Fields&... fields) {
    int index = 0;
    (ColumnType<Fields>::bind(statement, ++index, fields), ...);
    statement.run();
}

template <class... Fields>
void run(sqlite::Database& database, const char* sql, const Fields&... fields) {
    sqlite::Statement statement(database, sql);
    run(statement, fields...);
}

/// A ResourceRow that is only written, and so need not copy its match.
struct RowView {
    Number allocation;
    const SavedMatch& match;
};

void write_records(sqlite::Database& database, const std::map<Number, RecordChange>& records) {
    sqlite::Statement write_terms = replacement<AllocationsTable>(database);
    sqlite::Statement write_resource = replacement<ResourcesTable>(database);
    sqlite::Statement erase(database, "DELETE FROM resources WHERE allocation = ? AND key = ?");
    for (const auto& [number, change] : records) {
        if (change.terms)
            write<AllocationsTable>(write_terms, *change.terms);
        for (const MatchKey key : change.erased)
            run(erase, number, key);
        for (const SavedMatch& match : change.written)
            write<ResourcesTable>(write_resource, RowView{number, match});
    }
}

void write_request(sqlite::Database& database, Number number,
                   const std::optional<SavedRequest>& request) {
    run(database, "DELETE FROM reserved WHERE allocation = ?", number);
    if (!request)
        return run(database, "DELETE FROM requests WHERE number = ?", number);
    sqlite::Statement write_terms = replacement<RequestsTable>(database);
    write<RequestsTable>(write_terms, *request);
    sqlite::Statement write_resource = replacement<ReservedTable>(database);
    for (const SavedMatch& match : request->plan.resources)
        write<ReservedTable>(write_resource, RowView{number, match});
}

void write_step(sqlite::Database& database, StepNumber number,
                const std::optional<SavedStep>& step) {
    if (!step) {
        run(database, "DELETE FROM steps WHERE number = ?", number);
        return run(database, "DELETE FROM ranks WHERE step = ?", number);
    }
    sqlite::Statement write_terms = replacement<StepsTable>(database);
    write<StepsTable>(write_terms, *step);
    sqlite::Statement write_rank = replacement<RanksTable>(database);
    for (const auto& [rank, slot] : step->slots)
        write<RanksTable>(write_rank, RanksTable::Row{number, rank, slot});
}

void write_history(sqlite::Database& database, const Changes& changes) {
    run(database, "DELETE FROM history WHERE serial < ?", changes.oldest_history);
    sqlite::Statement write_entry = replacement<HistoryTable>(database);
    for (const auto& row : changes.history)
        write<HistoryTable>(write_entry, row);
}

void write_receipts(sqlite::Database& database, const Changes& changes) {
    sqlite::Statement write_receipt = replacement<ReceiptsTable>(database);
    sqlite::Statement erase(database, "DELETE FROM receipts WHERE nspace = ? AND serial = ?");
    for (const auto& [key, receipt] : changes.receipts)
        if (receipt)
            write<ReceiptsTable>(write_receipt, *receipt);
        else
            run(erase, key.first, key.second);
}

/// The tables that version 2 has too.
Snapshot read_allocations_and_requests(sqlite::Database& database, int version) {
    sqlite::Statement counter(database, "SELECT next_number FROM counter");
    if (!counter.next_row())
        throw DamagedFile("its counter is missing");
    Snapshot snapshot{static_cast<Number>(counter.column(0).integer())};

    std::map<Number, SavedAllocation> records;
    read<AllocationsTable>(database, version, [&](Terms terms) {
        SavedAllocation& record = records[terms.number];
        record.terms = std::move(terms);
    });
    read<ResourcesTable>(database, version, [&](ResourceRow row) {
        if (!records.contains(row.allocation))
            throw DamagedFile(fmt::format("allocation {} was never made", row.allocation));
        records[row.allocation].resources.push_back(std::move(row.match));
    });
    for (auto& [number, record] : records)
        snapshot.records.push_back(std::move(record));
    read<RequestsTable>(database, version, [&](SavedRequest saved) {
        SavedRequest& entry = snapshot.requests[saved.number];
        entry = std::move(saved);
    });
    read<BlocksTable>(database, version, [&](const BlocksTable::Row& row) {
        snapshot.blocks.apply({row.first, row.second});
    });
    for (sqlite::Statement rows(database, "SELECT node, reason FROM drains"); rows.next_row();)
        snapshot.drains[rows.column(0).text()] = rows.column(1).text();
    return snapshot;
}

void read_steps(sqlite::Database& database, std::map<StepNumber, SavedStep>& steps) {
    read<StepsTable>(database, schema_version, [&](SavedStep step) {
        SavedStep& entry = steps[step.number];
        entry = std::move(step);
    });
    read<RanksTable>(database, schema_version, [&](RanksTable::Row row) {
        if (!steps.contains(row.step))
            throw DamagedFile(fmt::format("job step {} was never started", row.step));
        if (SavedStep& step = steps[row.step]; step.ranks.contains(row.rank))
            step.slots[row.rank] = std::move(row.slot);
    });
}

bool makes_sense(const SavedMatch& match) {
    constexpr MatchKey most = MatchKey{1} << 62;
    return match.parent < match.key && match.key < most && !match.location.empty() &&
           match.is_on_host() == (match.position > 0) && match.position < std::int64_t{most} &&
           !match.parts.empty() && (match.use == Use::whole || match.parts.size() == 1) &&
           (match.use == Use::drawn ? match.amount > 0 : match.amount == 0) &&
           match.lent_until >= 0;
}

bool make_sense(const SavedMatches& all) {
    return std::ranges::all_of(all, [&](const SavedMatch& match) {
        return makes_sense(match) &&
               (match.parent == 0 ||
                std::ranges::binary_search(all, match.parent, {}, &SavedMatch::key));
    });
}

} // namespace

void create_tables(sqlite::Database& database) {
    database.execute(R"(
        CREATE TABLE counter (next_number INTEGER NOT NULL, last_step INTEGER NOT NULL,
                              longest_limit REAL NOT NULL) STRICT;
        INSERT INTO counter VALUES (1, 0, 0);
        CREATE TABLE drains (node TEXT PRIMARY KEY, reason TEXT NOT NULL) STRICT, WITHOUT ROWID;
        CREATE TABLE properties (node TEXT, edit TEXT, PRIMARY KEY (node, edit))
            STRICT, WITHOUT ROWID)");
    create<AllocationsTable>(database);
    create<ResourcesTable>(database);
    create<RequestsTable>(database);
    create<ReservedTable>(database);
    create<BlocksTable>(database);
    create<StepsTable>(database);
    create<RanksTable>(database);
    create<HistoryTable>(database);
    create<ReceiptsTable>(database);
}

Snapshot read_tables_of_version_2(sqlite::Database& database) {
    Snapshot snapshot = read_allocations_and_requests(database, 2);
    // Guarantees were not saved, but a request with a begin time had one.
    for (auto& [number, saved] : snapshot.requests)
        saved.plan.serial = saved.request.begin > saved.since ? 1 : 0;
    check_snapshot(snapshot);
    return snapshot;
}

Snapshot read_tables(sqlite::Database& database) {
    Snapshot snapshot = read_allocations_and_requests(database, schema_version);
    snapshot.counters = {value_of<StepNumber>(database, "SELECT last_step FROM counter"),
                         value_of<double>(database, "SELECT longest_limit FROM counter")};
    read<ReservedTable>(database, schema_version, [&](ResourceRow row) {
        if (!snapshot.requests.contains(row.allocation))
            throw DamagedFile(fmt::format("request {} was never made", row.allocation));
        snapshot.requests[row.allocation].plan.resources.push_back(std::move(row.match));
    });
    for (sqlite::Statement rows(database, "SELECT node, edit FROM properties ORDER BY node, edit");
         rows.next_row();)
        snapshot.properties[rows.column(0).text()].push_back(rows.column(1).text());
    read_steps(database, snapshot.steps);
    read<HistoryTable>(database, schema_version,
                       [&](HistoryTable::Row row) { snapshot.history.insert(std::move(row)); });
    read<ReceiptsTable>(database, schema_version,
                        [&](Receipt row) { snapshot.receipts.push_back(std::move(row)); });
    check_snapshot(snapshot);
    return snapshot;
}

void write_tables(sqlite::Database& database, const Changes& changes) {
    run(database,
        "UPDATE counter SET (next_number, last_step, longest_limit) = (?1, ?2, ?3) "
        "WHERE (next_number, last_step, longest_limit) != (?1, ?2, ?3)",
        changes.next_number, changes.counters.last_step, changes.counters.longest_limit);
    for (const Number number : changes.ended) {
        run(database, "DELETE FROM allocations WHERE number = ?", number);
        run(database, "DELETE FROM resources WHERE allocation = ?", number);
    }
    if (!changes.records.empty())
        write_records(database, changes.records);
    for (const auto& [number, request] : changes.requests)
        write_request(database, number, request);
    for (const auto& [number, step] : changes.steps)
        write_step(database, number, step);
    if (!changes.history.empty())
        write_history(database, changes);
    if (!changes.receipts.empty())
        write_receipts(database, changes);
    for (const auto& [name, definition] : changes.blocks) {
        if (definition) {
            sqlite::Statement write_block = replacement<BlocksTable>(database);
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
    for (const auto& [node, edits] : changes.properties) {
        run(database, "DELETE FROM properties WHERE node = ?", node);
        for (const std::string& edit : edits)
            run(database, "INSERT INTO properties VALUES (?, ?)", node, edit);
    }
}

void check_snapshot(const Snapshot& snapshot) {
    for (const auto& [number, saved] : snapshot.requests)
        if (number == 0 || number >= snapshot.next_number || !saved.request.jobspec ||
            !make_sense(saved.plan.resources))
            throw DamagedFile(fmt::format("request {} makes no sense", number));
    for (const auto& [terms, resources] : snapshot.records) {
        if (terms.number == 0 || terms.number >= snapshot.next_number)
            throw DamagedFile(fmt::format("allocation {} was never made", terms.number));
        if (!make_sense(resources))
            throw DamagedFile(
                fmt::format("the resources of allocation {} make no sense", terms.number));
    }
    for (const auto& [number, step] : snapshot.steps)
        if (number == 0 || number > snapshot.counters.last_step || step.slots.empty())
            throw DamagedFile(fmt::format("job step {} makes no sense", number));
}

} // namespace allot::plugin

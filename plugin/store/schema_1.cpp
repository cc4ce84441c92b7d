#include "plugin/store/schema_1.hpp"

#include "plugin/store/columns.hpp"
#include "plugin/store/schema.hpp"

#include <map>

namespace allot::plugin {
namespace {

template <class Field>
Field get(const sqlite::Statement& row, const char* column) {
    return ColumnType<Field>::read(row.column(column));
}

/// The pieces between those commas that `next` follows.
std::vector<std::string> split_before(const std::string& text, const std::string& next) {
    std::vector<std::string> pieces;
    for (std::size_t at = 0; at <= text.size(); at += pieces.back().size() + 1)
        pieces.push_back(text.substr(at, text.find(',' + next, at) - at));
    return pieces;
}

/// Paths are joined by commas, which names may contain too. Each path starts with a slash, and
/// only a whole match has several. So a comma and a slash are ambiguous only after a name that ends
/// in a comma, and then the paths of a run tell: they all lie in the same part.
std::vector<std::string> paths_in(const std::string& text, Use use) {
    if (use != Use::whole)
        return {text};
    std::vector<std::string> paths = split_before(text, "/");
    const auto parent_of = [](const std::string& path) { return path.substr(0, path.rfind('/')); };
    for (const std::string& path : paths)
        if (parent_of(path) != parent_of(paths.front()))
            return {text};
    return paths;
}

/// The type was not saved. Unless a file names its pools, each is its type and a number.
std::string type_of_pool(const std::string& path) {
    const std::string name = path.substr(path.rfind('/') + 1);
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

Terms read_terms(const sqlite::Statement& row) {
    Terms terms;
    terms.number = get<Number>(row, "number");
    terms.secret = get<std::string>(row, "secret");
    terms.name = get<std::string>(row, "name");
    terms.queue = get<std::string>(row, "queue");
    terms.owner = {get<std::string>(row, "nspace"), get<std::uint32_t>(row, "rank"),
                   get<uid_t>(row, "uid")};
    terms.hwthreads = get<bool>(row, "hwthreads");
    terms.ephemeral = get<bool>(row, "ephemeral");
    terms.start = get<Time>(row, "start_time");
    terms.end = get<Time>(row, "end_time");
    terms.free_at = get<Time>(row, "free_time");
    terms.warning = get<Time>(row, "warning");
    terms.warned = get<bool>(row, "warned");
    terms.expired = get<bool>(row, "expired");
    return terms;
}

/// Rows were numbered from 0, with -1 for no parent.
SavedMatch read_match(const sqlite::Statement& row) {
    SavedMatch match{.key = get<MatchKey>(row, "position") + 1,
                     .parent = get<MatchKey>(row, "parent") + 1,
                     .request = get<std::uint32_t>(row, "request"),
                     .use = get<Use>(row, "use"),
                     .label = get<std::string>(row, "label"),
                     .location = get<std::string>(row, "site"),
                     .may_move = true,
                     .amount = get<Amount>(row, "amount"),
                     .lent_until = get<Time>(row, "lent_until")};
    match.parts = paths_in(get<std::string>(row, "parts"), match.use);
    if (match.use == Use::drawn)
        match.type = type_of_pool(match.parts.front());
    return match;
}

/// The node list was a column of the allocation. A host that it lacks comes after the others.
void set_positions(SavedMatches& matches, const std::string& node_list) {
    std::map<std::string, std::int64_t> positions;
    for (const std::string& node : split_before(node_list, ""))
        positions.emplace(node, positions.size() + 1);
    for (SavedMatch& match : matches)
        if (match.is_on_host())
            match.position = positions.emplace(match.location, positions.size() + 1).first->second;
}

} // namespace

Snapshot read_tables_of_version_1(sqlite::Database& database) {
    sqlite::Statement counter(database, "SELECT next_number FROM counter");
    if (!counter.next_row())
        throw DamagedFile("its counter is missing");
    Snapshot snapshot{get<Number>(counter, "next_number")};

    std::map<Number, SavedMatches> resources;
    for (sqlite::Statement rows(database, "SELECT * FROM resources ORDER BY allocation, position");
         rows.next_row();)
        resources[get<Number>(rows, "allocation")].push_back(read_match(rows));
    for (sqlite::Statement rows(database, "SELECT * FROM allocations ORDER BY number");
         rows.next_row();) {
        SavedAllocation& record = snapshot.records.emplace_back(SavedAllocation{read_terms(rows)});
        record.resources = std::move(resources[record.terms.number]);
        resources.erase(record.terms.number);
        set_positions(record.resources, get<std::string>(rows, "nodes"));
    }
    if (!resources.empty())
        throw DamagedFile(fmt::format("allocation {} was never made", resources.begin()->first));
    for (sqlite::Statement rows(database, "SELECT * FROM drains"); rows.next_row();)
        snapshot.drains[get<std::string>(rows, "node")] = get<std::string>(rows, "reason");
    check_snapshot(snapshot);
    return snapshot;
}

} // namespace allot::plugin

#include "matcher/write/tree.hpp"

#include "matcher/write/match_tree.hpp"
#include "matcher/write/path_maker.hpp"

#include <nlohmann/json.hpp>

namespace allot {
namespace {

using Json = nlohmann::ordered_json;

/// A whole number if it can be.
Json in_units(Amount amount, Amount unit_size) {
    return amount % unit_size == 0 ? Json(amount / unit_size)
                                   : Json(double(amount) / double(unit_size));
}

class TreeWriter {
public:
    TreeWriter(const Cluster& cluster, const Placement& placement)
        : cluster_(cluster), placement_(placement), tree_(placement), paths_(cluster) {}

    Json list(MatchId parent, const std::vector<Request>& requests) {
        Json entries = Json::array();
        for (const MatchId id : tree_.children(parent)) {
            const Match& match = placement_.matches[id];
            const std::vector<Part>& parts = cluster_.layout_of(match.location).parts;
            for (PartId part = match.begin; part < match.end; part = parts[part].end)
                entries.push_back(entry(id, part, requests.at(match.request)));
        }
        return entries;
    }

private:
    Json entry(MatchId id, PartId part, const Request& request) {
        const Match& match = placement_.matches[id];
        Json entry{{"request", match.request}};
        if (match.use == Use::slot)
            entry["slot"] = placement_.labels[match.label];
        else
            describe(entry, {match.location, part}, match, request);
        if (!tree_.children(id).empty())
            entry["with"] = list(id, request.with);
        return entry;
    }

    void describe(Json& entry, Vertex vertex, const Match& match, const Request& request) {
        entry["path"] = paths_.of(vertex);
        const Part& part = cluster_.part(vertex);
        const Type& type = cluster_.types()[part.type];
        if (request.share > 0)
            entry["amount"] = in_units(match.amount, whole_gpu);
        if (!type.is_pool())
            return;
        entry["amount"] = in_units(match.use == Use::whole ? part.size : match.amount,
                                   bytes_in_unit(request.unit).value_or(type.unit_size));
        if (!request.unit.empty())
            entry["unit"] = request.unit;
    }

    const Cluster& cluster_;
    const Placement& placement_;
    MatchTree tree_;
    PathMaker paths_;
};

} // namespace

void append_tree(std::string& out, const Cluster& cluster, const Jobspec& jobspec,
                 const Placement& placement) {
    out += TreeWriter(cluster, placement)
               .list(top_level, jobspec.resources)
               .dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace allot

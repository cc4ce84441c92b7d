#include "matcher/write/tree.hpp"

#include "matcher/text/json.hpp"
#include "matcher/write/match_tree.hpp"
#include "matcher/write/path_maker.hpp"

namespace allot {
namespace {

/// A whole number if it can be.
OrderedJson in_units(Amount amount, Amount unit_size) {
    return amount % unit_size == 0 ? OrderedJson(amount / unit_size)
                                   : OrderedJson(double(amount) / double(unit_size));
}

class TreeWriter {
public:
    TreeWriter(const Cluster& cluster, const Placement& placement)
        : cluster_(cluster), placement_(placement), tree_(placement), paths_(cluster) {}

    OrderedJson list(MatchId parent, const std::vector<Request>& requests) {
        OrderedJson entries = OrderedJson::array();
        for (const MatchId id : tree_.children(parent)) {
            const Match& match = placement_.matches[id];
            const std::vector<Part>& parts = cluster_.layout_of(match.location).parts;
            for (PartId part = match.begin; part < match.end; part = parts[part].end)
                entries.push_back(entry(id, part, requests.at(match.request)));
        }
        return entries;
    }

private:
    OrderedJson entry(MatchId id, PartId part, const Request& request) {
        const Match& match = placement_.matches[id];
        OrderedJson entry{{"request", match.request}};
        if (match.use == Use::slot)
            entry["slot"] = placement_.labels[match.label];
        else
            describe(entry, {match.location, part}, match, request);
        if (!tree_.children(id).empty())
            entry["with"] = list(id, request.with);
        return entry;
    }

    void describe(OrderedJson& entry, Vertex vertex, const Match& match, const Request& request) {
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
    out += json_text(TreeWriter(cluster, placement).list(top_level, jobspec.resources));
}

} // namespace allot

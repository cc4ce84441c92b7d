#include "matcher/write/tree.hpp"

#include "matcher/write/json.hpp"
#include "matcher/write/match_tree.hpp"
#include "matcher/write/path_maker.hpp"

namespace allot {
namespace {

class TreeWriter {
public:
    TreeWriter(std::string& out, const Cluster& cluster, const Placement& placement)
        : out_(out), cluster_(cluster), placement_(placement), tree_(placement), paths_(cluster) {}

    void append_list(MatchId parent, const std::vector<Request>& requests) {
        out_ += '[';
        for (const MatchId id : tree_.children(parent)) {
            const Match& match = placement_.matches[id];
            const Request& request = requests.at(match.request);
            if (match.use != Use::whole) {
                append_entry(id, match.begin, request);
                continue;
            }
            const std::vector<Part>& parts = cluster_.layout_of(match.location).parts;
            for (PartId part = match.begin; part < match.end; part = parts[part].end)
                append_entry(id, part, request);
        }
        out_ += ']';
    }

private:
    void append_entry(MatchId id, PartId part, const Request& request) {
        const Match& match = placement_.matches[id];
        append_comma(out_);
        out_ += R"({"request":)";
        append_number(out_, match.request);
        if (match.use == Use::slot) {
            out_ += R"(,"slot":)";
            append_quoted(out_, placement_.labels[match.label]);
        } else {
            append_vertex({match.location, part}, match, request);
        }
        if (!tree_.children(id).empty()) {
            out_ += R"(,"with":)";
            append_list(id, request.with);
        }
        out_ += '}';
    }

    void append_vertex(Vertex vertex, const Match& match, const Request& request) {
        out_ += R"(,"path":)";
        append_quoted(out_, paths_.of(vertex));
        const Part& part = cluster_.part(vertex);
        const Type& type = cluster_.types()[part.type];
        if (!type.is_pool())
            return;
        out_ += R"(,"amount":)";
        append_amount(out_, match.use == Use::whole ? part.size : match.amount,
                      bytes_in_unit(request.unit).value_or(type.unit_size));
        if (!request.unit.empty()) {
            out_ += R"(,"unit":)";
            append_quoted(out_, request.unit);
        }
    }

    std::string& out_;
    const Cluster& cluster_;
    const Placement& placement_;
    MatchTree tree_;
    PathMaker paths_;
};

} // namespace

void append_tree(std::string& out, const Cluster& cluster, const Jobspec& jobspec,
                 const Placement& placement) {
    TreeWriter(out, cluster, placement).append_list(top_level, jobspec.resources);
}

} // namespace allot

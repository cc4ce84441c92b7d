#include "matcher/search/finish/repeats.hpp"

namespace allot::matching {
namespace {

class Repeater {
public:
    Repeater(Search& search, const std::vector<Match>& matches)
        : search_(search), in_partial_(matches), children_(in_partial_.size()) {}

    std::vector<Match> run() && {
        std::vector<MatchId> outermost;
        for (MatchId id = 0; id < in_partial_.size(); ++id)
            (in_partial_[id].parent == top_level ? outermost : children_[in_partial_[id].parent])
                .push_back(id);
        add(outermost, top_level);
        return std::move(matches_);
    }

private:
    void add(const std::vector<MatchId>& list, MatchId parent) {
        for (const MatchId id : list) {
            const bool is_slot = in_partial_[id].use == Use::slot;
            for (Amount left = is_slot ? search_.plan[search_.partial.step_of(id)].repeats : 1;
                 left > 0; --left) {
                search_.work.spend_on_placing(3);
                matches_.emplace_back(in_partial_[id]).parent = parent;
                add(children_[id], matches_.size() - 1);
            }
        }
    }

    Search& search_;
    const std::vector<Match>& in_partial_;
    std::vector<std::vector<MatchId>> children_;
    std::vector<Match> matches_;
};

} // namespace

std::vector<Match> with_repeats(Search& search, const std::vector<Match>& matches) {
    return Repeater(search, matches).run();
}

} // namespace allot::matching

#include "matcher/search/rewrite/spread_slots.hpp"

#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::matching {
namespace {

class Spreader {
public:
    Spreader(const ClusterIndex& cluster_index, TypeId type)
        : cluster_index_(cluster_index), type_(type),
          name_(cluster_index.cluster().types()[type].name) {}

    void spread(std::vector<Request>& requests) const {
        for (Request& request : requests) {
            request.uneven = false;
            if (request.is_slot() && std::ranges::none_of(request.with, [&](const Request& inner) {
                    return inner.is_slot() || inner.type == name_ || contains_type(inner);
                }))
                wrap(request);
            else if (request.is_slot() || contains_type(request))
                spread(request.with);
        }
    }

private:
    bool contains_type(const Request& request) const {
        const TypeId own = cluster_index_.cluster().find_type(request.type).value_or(no_type);
        return own != type_ && includes(cluster_index_.found_in(own), set_of(type_));
    }

    void wrap(Request& slot) const {
        if (slot.is_alternative())
            throw InputError(fmt::format("an xor_slot cannot be spread by {}", name_));
        for (Request& inner : slot.with)
            inner.uneven = false;
        Request around{.type = name_, .count = std::exchange(slot.count, {}), .exclusive = false};
        around.with.push_back(std::move(slot));
        slot = std::move(around);
    }

    const ClusterIndex& cluster_index_;
    TypeId type_;
    const std::string& name_;
};

} // namespace

Jobspec with_slots_spread(const ClusterIndex& cluster_index, Jobspec jobspec, TypeId type) {
    Spreader(cluster_index, type).spread(jobspec.resources);
    jobspec.spread.clear();
    return jobspec;
}

void drop_added_matches(const Jobspec& original, Placement& placement) {
    struct Fate {
        const Request* request; ///< in the original
        MatchId id;             ///< in the result
        bool is_added;
    };
    const std::vector<Match> matches = std::exchange(placement.matches, {});
    std::vector<Fate> fates;
    for (Match match : matches) {
        if (match.parent != top_level && fates[match.parent].is_added) {
            match.request = matches[match.parent].request;
            match.parent = matches[match.parent].parent;
        }
        const bool is_outermost = match.parent == top_level;
        const Request& request =
            (is_outermost ? original.resources : fates[match.parent].request->with)[match.request];
        match.parent = is_outermost ? top_level : fates[match.parent].id;
        fates.push_back({&request, static_cast<MatchId>(placement.matches.size()),
                         request.is_slot() && match.use != Use::slot});
        if (!fates.back().is_added)
            placement.matches.push_back(match);
    }
}

} // namespace allot::matching

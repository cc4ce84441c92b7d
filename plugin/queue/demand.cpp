#include "plugin/queue/demand.hpp"

#include "matcher/graph/resource.hpp"
#include "matcher/state/amounts.hpp"

#include <algorithm>
#include <optional>

namespace allot::plugin {
namespace {

/// More than any cluster has, and small enough for totals to be added and subtracted.
constexpr Amount ceiling = plenty / 4;

Totals times(const Totals& each, Amount count) {
    return each.with(
        {}, [=](Amount one, Amount) { return std::min(capped_product(one, count), ceiling); });
}

class DemandCounter {
public:
    explicit DemandCounter(const ClusterIndex& index)
        : index_(index), cluster_(index.cluster()), known_(cluster_.known()) {}

    Demand count(const Jobspec& jobspec) {
        demand_.total = sum(jobspec.resources, false);
        LocationMask named;
        if (add_named(jobspec.resources, named))
            demand_.locations = named;
        for (const Request& request : jobspec.resources)
            if (request.type == "slot" && lies_in_one_host(request))
                note_host(sum(request.with, true));
        return demand_;
    }

private:
    /// Alternatives count as nothing, since any one of them may be left out.
    Totals sum(const std::vector<Request>& requests, bool in_slot) {
        Totals total;
        for (const Request& request : requests) {
            if (request.is_alternative())
                continue;
            if (request.share > 0 && known_.gpu != no_type &&
                index_.some_host_holds(set_of(known_.gpu)))
                demand_.gpu_share = std::max(demand_.gpu_share, request.share);
            const Totals contents = sum(request.with, in_slot || request.is_slot());
            if (is_host_type(request.type) && std::ranges::none_of(request.with, &Request::uneven))
                note_host(contents);
            total = times(total + own(request, in_slot) + times(contents, request.count.min), 1);
        }
        return total;
    }

    Totals own(const Request& request, bool in_slot) const {
        const std::optional<TypeId> type = cluster_.find_type(request.type);
        if (!type || (*type != known_.memory && !is_exclusive(request, in_slot)))
            return {};
        const Amount amount = std::min(least_amount(request, cluster_.types()[*type]), ceiling);
        const auto of = [&](TypeId counted) { return *type == counted ? amount : 0; };
        return {of(known_.node), of(known_.core), of(known_.gpu), of(known_.memory)};
    }

    void note_host(const Totals& contents) {
        demand_.on_one_host = demand_.on_one_host.most(contents);
    }

    bool lies_in_one_host(const Request& slot) const {
        TypeSet types = 0;
        for (const Request& child : slot.with) {
            const std::optional<TypeId> type = cluster_.find_type(child.type);
            if (!type || !child.with.empty())
                return false;
            types |= set_of(*type);
        }
        return index_.some_host_holds(types);
    }

    /// Returns false unless all that the requests use lies in hosts that they name.
    bool add_named(const std::vector<Request>& requests, LocationMask& named) const {
        return std::ranges::all_of(requests, [&](const Request& request) {
            return request.is_slot()
                       ? add_named(request.with, named)
                       : is_host_type(request.type) && add_named(request.constraints, named);
        });
    }

    bool add_named(const Constraint& constraint, LocationMask& named) const {
        if (constraint.op == Constraint::Op::all)
            return std::ranges::any_of(constraint.operands, [&](const Constraint& operand) {
                return add_named(operand, named);
            });
        if (constraint.op != Constraint::Op::hostlist)
            return false;
        return std::ranges::all_of(constraint.values, [&](const std::string& name) {
            const std::optional<LocationId> host = cluster_.find_host(name);
            if (host)
                named.set(bit_of(*host));
            return host.has_value();
        });
    }

    const ClusterIndex& index_;
    const Cluster& cluster_;
    const KnownTypes& known_;
    Demand demand_;
};

} // namespace

Demand demand_of(const Jobspec& jobspec, const ClusterIndex& index) {
    return DemandCounter(index).count(jobspec);
}

Amount least_amount(const Request& request, const Type& type) {
    if (!type.is_pool())
        return request.count.min;
    if (request.takes_all)
        return 1;
    const bool in_own_unit = request.unit.empty() || request.unit == type.unit;
    return capped_product(request.count.min,
                          in_own_unit ? type.unit_size : bytes_in_unit(request.unit).value_or(1));
}

} // namespace allot::plugin

#include "matcher/search/validity.hpp"

#include "matcher/graph/resource.hpp"
#include "matcher/state/amounts.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::matching {
namespace {

void check_share(const Request& request, const Type& type) {
    if (type.name != "gpu" || type.is_pool())
        reject(request, "only a GPU can be asked for in shares");
    if (!request.with.empty() || request.exclusive == true)
        reject(request, "is a share of a GPU, so it can have no 'with' and cannot be exclusive");
}

void check_takes_all(const Request& request, const Type& type) {
    if (!type.is_pool())
        reject(request, "only a pool can have the count 'all'; for as many as are free, write 1+");
    if (!request.unit.empty() || !request.constraints.always_holds() || !request.ids.empty())
        reject(request, "takes all that the node has, so it can have no unit, constraint or id");
}

bool any_takes_all(const std::vector<Request>& requests) {
    return std::ranges::any_of(requests, [](const Request& request) {
        return request.takes_all || any_takes_all(request.with);
    });
}

/// What has a set of GPUs: a slot, a host, or else the job.
bool owns_gpus(const Step& step) {
    return step.is_slot() || is_host_type(step.request->type);
}

/// The most that a step has for one instance, leaving out those of any owner inside it.
Amount most_gpus_in(const Plan& plan, const Step& step, TypeId gpu) {
    Amount most = 0;
    for (const StepId id : plan.children(step))
        if (const Step& child = plan[id]; !owns_gpus(child))
            most = capped_sum(
                most, capped_product(child.request->count.max,
                                     child.type == gpu ? 1 : most_gpus_in(plan, child, gpu)));
    return most;
}

} // namespace

void reject(const Request& request, std::string_view why) {
    throw InputError(fmt::format("{}[{}]: {}", request.type, request.count_text(), why));
}

Amount unit_of(const Request& request, const Type& type) {
    if (request.share > 0)
        check_share(request, type);
    if (request.takes_all) {
        check_takes_all(request, type);
        if (request.with.empty())
            return bytes_in_unit(type.unit) ? mebibyte : 1;
    }
    if (!type.is_pool()) {
        if (!request.unit.empty())
            reject(request, fmt::format("has the unit '{}', but is no pool", request.unit));
        return 1;
    }
    if (!request.with.empty())
        reject(request, "is a pool, and so can have no 'with'");
    if (request.unit.empty() || request.unit == type.unit)
        return type.unit_size;
    const std::optional<Amount> bytes = bytes_in_unit(request.unit);
    if (!bytes || !bytes_in_unit(type.unit))
        reject(request, fmt::format("unknown unit '{}' for a pool of {}", request.unit, type.unit));
    return *bytes;
}

void check_untried(const Cluster& cluster, const Request& request) {
    if (const std::optional<TypeId> type = cluster.find_type(request.type))
        unit_of(request, cluster.types()[*type]);
    for (const Request& child : request.with)
        check_untried(cluster, child);
}

void check_options(const ClusterIndex& cluster_index, const Step& step, const Step& parent) {
    const Request& request = *step.request;
    if (request.takes_all) {
        const bool in_host = parent.is_slot()
                                 ? parent.together == Together::in_host && parent.across_hosts == 0
                                 : is_host_type(parent.request->type);
        if (!in_host)
            reject(request, "must be directly in a node, or in a slot that lies in one node");
    }
    if (request.nearest) {
        const TypeSet computes = set_of(cluster_index.core) | set_of(cluster_index.gpu) |
                                 cluster_index.found_in(cluster_index.core) |
                                 cluster_index.found_in(cluster_index.gpu);
        if (parent.request == nullptr || !parent.is_slot() || step.use != Use::shared ||
            !step.is_leaf() || (step.names & (computes | cluster_index.location_types())) != 0)
            reject(request, "'nearest' is for a device such as a NIC, directly in a slot, with "
                            "'exclusive: false' and no 'with'");
    }
}

const char* why_not_linkable(const ClusterIndex& cluster_index, const Plan& plan, StepId id) {
    const Step& step = plan[id];
    const Step& parent = plan[step.parent];
    const Step* owner = &parent;
    while (!owns_gpus(*owner))
        owner = &plan[owner->parent];
    const Amount most = most_gpus_in(plan, *owner, step.type);
    if (step.request->uneven)
        return "linked GPUs cannot be 'uneven'";
    if (most == 1)
        return nullptr;
    if (most != step.request->count.max)
        return "to be linked, all the GPUs of a slot or node must be asked for by one request";
    if (step.use != Use::whole || !step.is_leaf())
        return "linked GPUs are taken whole, and with no 'with'";
    const bool is_in_host = parent.is_slot()
                                ? parent.together == Together::in_host && parent.across_hosts == 0
                                : cluster_index.only_on_hosts(parent.names);
    return is_in_host
               ? nullptr
               : "to be linked, GPUs must be asked for in a node, or in a slot that lies in one";
}

void check_locality(const ClusterIndex& cluster_index, const Jobspec& jobspec) {
    for (const std::string* name : {&jobspec.within, &jobspec.spread, &jobspec.near}) {
        if (name->empty())
            continue;
        const TypeId type = cluster_index.cluster().find_type(*name).value_or(0);
        const bool is_part = cluster_index.only_on_hosts(set_of(type)) &&
                             !includes(cluster_index.location_types(), set_of(type));
        if (cluster_index.cluster().types()[type].is_pool())
            throw InputError(fmt::format("{} is a pool, so nothing lies in one", *name));
        if (is_part && name == &jobspec.within && any_takes_all(jobspec.resources))
            throw InputError(fmt::format(
                "the count 'all' takes from a whole node, so it cannot be within one {}", *name));
    }
}

} // namespace allot::matching

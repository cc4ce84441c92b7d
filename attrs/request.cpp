#include "attrs/request.hpp"

#include "attrs/array_reader.hpp"
#include "attrs/block_request.hpp"
#include "attrs/ignored.hpp"
#include "attrs/selection.hpp"
#include "attrs/translate.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>

namespace allot {
namespace {

using namespace attrs;

std::optional<bool> hwthreads_of(const Level& level) {
    std::optional<bool> hwthreads = level.hwthreads;
    for (const Level& group : level.groups)
        hwthreads = std::max<std::optional<bool>>(hwthreads, group.hwthreads);
    return hwthreads;
}

void reconcile(std::string& in_jobspec, const Given<std::string>& attribute,
               std::string_view what) {
    if (attribute && !in_jobspec.empty() && in_jobspec != *attribute) {
        throw BadRequest("{}: contradicts the {} {} in {}", attribute.name, what, quote(in_jobspec),
                         Mention{ALLOT_JOBSPEC});
    }
    in_jobspec = attribute.value_or(in_jobspec);
}

/// A jobspec's dependencies add to the request's. The schemes are Flux's.
void take_dependencies(AllocRequest& request, const Jobspec& jobspec) {
    for (const auto& [scheme, value] : jobspec.dependencies) {
        const std::optional<double> time = to_number(value);
        if (const auto known = Prerequisite::scheme_named(scheme)) {
            request.after.push_back(Prerequisite::on(value, *known));
        } else if (scheme != "begin-time") {
            throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                          Reason::format("{}: the dependency scheme {} is not supported; there are "
                                         "afterok, afterany, afternotok and begin-time",
                                         Mention{ALLOT_JOBSPEC}, quote(scheme)));
        } else if (time && *time <= 2.0 * limits::seconds) {
            request.begin = std::max(request.begin, *time);
        } else {
            throw BadRequest("{}: a begin-time is seconds since 1970, not {}",
                             Mention{ALLOT_JOBSPEC}, quote(value));
        }
    }
}

bool has_gpus(const Request& request) {
    return request.type == "gpu" || std::ranges::any_of(request.with, has_gpus);
}

void take_links(Jobspec& jobspec, const TopLevel& top) {
    if (top.max_hops && jobspec.max_hops.value_or(*top.max_hops) != *top.max_hops)
        throw BadRequest("{}: contradicts {}", top.max_hops.name, Mention{ALLOT_JOBSPEC});
    if (top.gpus_linked == false && jobspec.gpus_linked)
        throw BadRequest("{}: contradicts {}", top.gpus_linked.name, Mention{ALLOT_JOBSPEC});
    if (top.gpus_linked == true && std::ranges::none_of(jobspec.resources, has_gpus)) {
        throw BadRequest("{}: needs GPUs to apply to; ask for them with {}", top.gpus_linked.name,
                         Mention{top.jobspec ? ALLOT_JOBSPEC : ALLOT_GPUS});
    }
    if (top.max_hops)
        jobspec.max_hops = *top.max_hops;
    jobspec.gpus_linked = top.gpus_linked.value_or(jobspec.gpus_linked);
}

/// These may come from an attribute, from allot.jobspec, or alike from both.
void reconcile(AllocRequest& request, Jobspec& jobspec, const TopLevel& top) {
    if (top.duration && jobspec.duration != 0 && jobspec.duration != *top.duration) {
        throw BadRequest("{}: contradicts the duration of {} in {}", top.duration.name,
                         format_duration(jobspec.duration), Mention{ALLOT_JOBSPEC});
    }
    reconcile(jobspec.queue, top.queue, "queue");
    reconcile(jobspec.within, top.within, "type");
    reconcile(jobspec.spread, top.spread, "type");
    reconcile(jobspec.near, top.near, "type");
    take_links(jobspec, top);
    request.duration = jobspec.duration = top.duration.value_or(jobspec.duration);
    request.queue = jobspec.queue;
    take_dependencies(request, jobspec);
    // They may hold whole ids, and the jobspec is shown and saved.
    jobspec.dependencies.clear();
}

/// An extension's jobspec may narrow a range to one number.
bool is_range_of_nodes(const AllocRequest& request) {
    if (!request.jobspec || request.jobspec->resources.size() != 1)
        return false;
    const Request& nodes = request.jobspec->resources.front();
    return nodes.type == "node" &&
           (nodes.count.is_range() || request.directive == Directive::extend);
}

bool draws_outside_nodes(const Level& level) {
    return (level.pools && std::ranges::any_of(*level.pools, &PoolDraw::levels_up)) ||
           std::ranges::any_of(level.shapes, draws_outside_nodes) ||
           std::ranges::any_of(level.groups, draws_outside_nodes);
}

Mention first_placement_rule(const TopLevel& top) {
    return top.gpus_linked == true ? top.gpus_linked.name
                                   : first_given(top.within, top.spread, top.near, top.max_hops);
}

void read_demand(AllocRequest& request, const Attributes& attributes, Budget& budget) {
    Translation translation = translate(attributes.level, attributes.top.jobspec, budget);
    request.jobspec = std::move(translation.jobspec);
    request.named_nodes = std::move(translation.named_nodes);
    if (request.jobspec) {
        reconcile(request, *request.jobspec, attributes.top);
    } else if (request.directive == Directive::create) {
        throw BadRequest("the request asks for nothing; give {}, {}, {} or another amount",
                         Mention{PMIX_ALLOC_NUM_NODES}, Mention{PMIX_ALLOC_NUM_CPUS},
                         Mention{PMIX_NUM_SLOTS});
    } else if (request.duration == 0 && !request.warning && !request.ephemeral) {
        throw BadRequest("the extension asks for nothing; give resources or {}",
                         Mention{PMIX_ALLOC_TIME});
    } else if (const Mention idle = first_placement_rule(attributes.top); !idle.empty()) {
        throw BadRequest("{}: needs nodes, CPUs or slots to apply to", idle);
    }
    if (request.elastic && draws_outside_nodes(attributes.level)) {
        throw BadRequest("{}: cannot stand beside a pool outside the nodes in {}",
                         Mention{ALLOT_ELASTIC}, Mention{ALLOT_RESOURCE});
    }
    if (request.elastic && !is_range_of_nodes(request))
        throw BadRequest("{}: needs one range of nodes, such as 4-16, in {}",
                         Mention{ALLOT_ELASTIC}, Mention{PMIX_ALLOC_NUM_NODES});
    if (request.elastic && request.directive == Directive::extend && request.duration != 0)
        throw BadRequest("{}: an extension that sets the range cannot add time too",
                         Mention{ALLOT_ELASTIC});
}

/// A session's id is its allocation's number.
std::string allocation_id_of(const TopLevel& top) {
    if (!top.session)
        return top.allocation_id.value_or("");
    std::string id = top.allocation_id.value_or(std::to_string(*top.session));
    if (std::string_view rest = id; to_integer(take_until(rest, '.')) != *top.session)
        throw BadRequest("{}: contradicts {}", top.session.name, top.allocation_id.name);
    return id;
}

bool is_ephemeral(const TopLevel& top) {
    if (!top.inheritance)
        return top.ephemeral.value_or(false);
    const bool ephemeral = *top.inheritance <= Inheritance::child;
    if (top.ephemeral.value_or(ephemeral) != ephemeral)
        throw BadRequest("{}: contradicts {}", top.inheritance.name, top.ephemeral.name);
    return ephemeral;
}

AllocRequest from_top_level(Directive directive, const TopLevel& top) {
    return {
        .directive = directive,
        .request_id = top.request_id.value_or(""),
        .allocation_id = allocation_id_of(top),
        .operator_key = top.operator_key.value_or(""),
        .serial = top.serial.value_or(0),
        .received = top.received.value_or(0),
        .duration = top.duration.value_or(0),
        .queue = top.queue.value_or(""),
        .immediate = top.immediate.value_or(false),
        .timeout = top.timeout.value_or(0),
        .warning = top.warning,
        .ephemeral = is_ephemeral(top),
        .outlasts_steps = top.inheritance == Inheritance::child,
        .begin = top.begin.value_or(0),
        .after = top.after.value_or(std::vector<Prerequisite>{}),
        .priority = top.priority,
        .no_wait = top.no_wait.value_or(false),
        .watch = top.watch.value_or(false),
        .preemptible = top.preemptible.value_or(false),
        .elastic = top.elastic.value_or(false),
        .target = top.target.value_or(""),
        .share = top.share.value_or(false),
        .ignored = {top.ignored.begin(), top.ignored.end()},
        .command = top.command.value_or(""),
        .step = static_cast<std::uint64_t>(top.step.value_or(0)),
        .ranks = top.ranks.value_or(IdSet{}),
        .exit_code = top.exit_code.value_or(0),
        .lend = top.lend.value_or(0),
        .reason = top.reason.value_or(""),
        .properties = top.properties.value_or(std::vector<std::string>{}),
    };
}

AllocRequest read_request(Directive directive, Infos infos, Reading reading) {
    if (const RequestContext& context = reading.context; directive == Directive::change_block)
        return {.directive = directive,
                .block = context.blocks->read_change(infos, context.caller)};
    if (directive == Directive::resume)
        return {.directive = directive};
    Attributes attributes = read_attributes(directive, infos, reading);
    expand_block(attributes, directive, reading.context);
    AllocRequest request = from_top_level(directive, attributes.top);
    request.hwthreads = hwthreads_of(attributes.level);
    if (directive == Directive::create || directive == Directive::extend)
        read_demand(request, attributes, reading.budget);
    else
        read_part(request, attributes, reading.budget);

    if ((directive == Directive::drain || directive == Directive::undrain) &&
        request.part.nodes.empty()) {
        throw BadRequest("{}: must name the nodes to {}", Mention{PMIX_ALLOC_NODE_LIST},
                         name_of(directive));
    }
    if (directive == Directive::set_properties &&
        (request.part.nodes.empty() || request.properties.empty()))
        throw BadRequest("give both {} and {}", Mention{PMIX_ALLOC_NODE_LIST},
                         Mention{ALLOT_PROPERTY});
    if (directive == Directive::end_step && request.step == 0)
        throw BadRequest("{}: must name the job step that has ended", Mention{ALLOT_STEP});
    check_unknown_keys(request, attributes.top);
    return request;
}

} // namespace

AllocRequest parse_request(pmix_alloc_directive_t directive, Infos attributes,
                           const RequestContext& context) {
    try {
        return read_request(directive_of(directive), attributes, {context});
    } catch (const InputError& error) {
        throw Refusal(PMIX_ERR_BAD_PARAM, reason_in(error));
    }
}

std::string request_id_of(Infos attributes) {
    const pmix_info_t* info = find_info(attributes, PMIX_ALLOC_REQ_ID);
    try {
        return info ? read_name(*info) : "";
    } catch (const InputError&) {
        return "";
    }
}

} // namespace allot

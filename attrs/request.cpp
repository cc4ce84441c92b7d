#include "attrs/request.hpp"

#include "attrs/spread.hpp"
#include "attrs/table.hpp"
#include "attrs/translate.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "plugin/allot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot {
namespace {

using namespace attrs;

Directive directive_of(pmix_alloc_directive_t number) {
    switch (number) {
    case PMIX_ALLOC_NEW:
        return Directive::create;
    case PMIX_ALLOC_EXTEND:
        return Directive::extend;
    case PMIX_ALLOC_RELEASE:
        return Directive::release;
    case PMIX_ALLOC_REAQUIRE:
        return Directive::reacquire;
    case ALLOT_CANCEL:
        return Directive::cancel;
    case ALLOT_DRAIN:
        return Directive::drain;
    case ALLOT_UNDRAIN:
        return Directive::undrain;
    default:
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, fmt::format("directive {} is not supported", number));
    }
}

std::optional<bool> hwthreads_of(const Scope& scope) {
    std::optional<bool> hwthreads = scope.hwthreads;
    for (const Scope& group : scope.groups)
        hwthreads = std::max<std::optional<bool>>(hwthreads, group.hwthreads);
    return hwthreads;
}

/// The time and the queue may come from an attribute, from allot.jobspec, or alike from both.
void reconcile(AllocRequest& request, Jobspec& jobspec, const Terms& terms) {
    if (terms.duration && jobspec.duration != 0 && jobspec.duration != *terms.duration) {
        throw InputError(fmt::format("{}: contradicts the duration of {} in allot.jobspec",
                                     terms.duration.name, format_duration(jobspec.duration)));
    }
    if (terms.queue && !jobspec.queue.empty() && jobspec.queue != *terms.queue) {
        throw InputError(fmt::format("{}: contradicts the queue {} in allot.jobspec",
                                     terms.queue.name, quote(jobspec.queue)));
    }
    request.duration = jobspec.duration = terms.duration.value_or(jobspec.duration);
    request.queue = jobspec.queue = terms.queue.value_or(jobspec.queue);
}

void read_demand(AllocRequest& request, const Attributes& attributes, Budget& budget) {
    Translation translation = translate(attributes.scope, attributes.terms.jobspec, budget);
    request.jobspec = std::move(translation.jobspec);
    request.named_nodes = std::move(translation.named_nodes);
    if (request.jobspec) {
        reconcile(request, *request.jobspec, attributes.terms);
    } else if (request.directive == Directive::create) {
        throw InputError("the request asks for nothing; give PMIX_ALLOC_NUM_NODES, "
                         "PMIX_ALLOC_NUM_CPUS, PMIX_NUM_SLOTS or another amount");
    } else if (request.duration == 0 && !request.warning && !request.ephemeral) {
        throw InputError("the extension asks for nothing; give resources or PMIX_ALLOC_TIME");
    }
}

/// The CPUs that a release lists for each node. Other numbers may come with them if they agree,
/// so that a grant's answer can be handed back as it is.
void select_listed_cpus(Selection& part, Scope scope) {
    const bool is_answer = scope.nodes && scope.cpu_lists && scope.node_count && scope.cpu_count;
    const std::string_view list = first_given(scope.cpu_lists, scope.cpus_on_node);
    if (scope.label || (scope.slot_count && !is_answer)) {
        throw InputError(fmt::format("{}: a release cannot name both slots and {}",
                                     first_given(scope.label, scope.slot_count), list));
    }
    const std::int64_t nodes = count_nodes(scope);
    if ((scope.node_count || scope.cpu_count) && std::ssize(part.nodes) != nodes) {
        throw InputError(
            fmt::format("{}: in a release, {} is for the nodes that are named, or else "
                        "for all; name exactly the nodes meant",
                        first_given(scope.node_count, scope.cpu_count), list));
    }
    scope.slot_count.reset();
    for (const Run& run : spread(scope, nodes))
        if (scope.cpu_lists)
            part.cpu_lists.insert(part.cpu_lists.end(), run.nodes, run.share.ids);
        else
            part.cpus_on_node.insert(part.cpus_on_node.end(), run.nodes, run.share.cpus);
}

/// A number of nodes, of CPUs or of slots.
void select_number(Selection& part, const Scope& scope) {
    // A count that only repeats the length of the node list selects nothing by itself.
    const bool counts_nodes = count_nodes(scope) != std::ssize(part.nodes);
    const std::string_view slots = first_given(scope.label, scope.slot_count);
    const std::string_view cpus = first_given(scope.cpu_count);
    const std::string_view nodes = counts_nodes ? scope.node_count.name : "";
    if (!nodes.empty() + !cpus.empty() + !slots.empty() > 1) {
        throw InputError(fmt::format("{}: a release cannot name both that and {}",
                                     nodes.empty() ? cpus : nodes, slots.empty() ? cpus : slots));
    }
    if (scope.slot_count && scope.slot_count->is_range())
        throw InputError(fmt::format("{}: a release needs an exact number", scope.slot_count.name));
    part.node_count = counts_nodes ? scope.node_count.value_or(0) : 0;
    part.cpu_count = scope.cpu_count.value_or(0);
    part.slot_count = scope.slot_count ? scope.slot_count->min : 0;
    part.label = scope.label.value_or("");
}

void read_part(AllocRequest& request, const Attributes& attributes, Budget& budget) {
    const Scope& scope = attributes.scope;
    if (attributes.terms.lend == 0)
        throw InputError(fmt::format("{}: a loan needs a time", attributes.terms.lend.name));
    if (scope.cpu_lists && scope.cpu_lists->size() == 1)
        budget.spend(scope.cpu_lists->front().ranges().size() * request.part.nodes.size());
    if (scope.cpu_lists || scope.cpus_on_node)
        select_listed_cpus(request.part, scope);
    else
        select_number(request.part, scope);
}

AllocRequest with_terms(Directive directive, const Terms& terms) {
    return {
        .directive = directive,
        .request_id = terms.request_id.value_or(""),
        .allocation_id = terms.allocation_id.value_or(""),
        .operator_key = terms.operator_key.value_or(""),
        .duration = terms.duration.value_or(0),
        .queue = terms.queue.value_or(""),
        .immediate = terms.immediate.value_or(false),
        .timeout = terms.timeout.value_or(0),
        .warning = terms.warning,
        .ephemeral = terms.ephemeral.value_or(false),
        .lend = terms.lend.value_or(0),
        .reason = terms.reason.value_or(""),
    };
}

AllocRequest read_request(Directive directive, Infos infos, uid_t caller) {
    Reading reading{caller};
    const Attributes attributes = read_attributes(directive, infos, reading);
    AllocRequest request = with_terms(directive, attributes.terms);
    request.hwthreads = hwthreads_of(attributes.scope);
    if (directive == Directive::create || directive == Directive::extend) {
        read_demand(request, attributes, reading.budget);
        return request;
    }
    if (attributes.scope.nodes) {
        request.part.nodes = *attributes.scope.nodes;
    } else if (directive == Directive::drain || directive == Directive::undrain) {
        throw InputError(
            fmt::format("PMIX_ALLOC_NODE_LIST: must name the nodes to {}", name_of(directive)));
    }
    if (directive == Directive::release || directive == Directive::reacquire)
        read_part(request, attributes, reading.budget);
    return request;
}

} // namespace

std::string_view name_of(Directive directive) {
    constexpr std::array names{"new",    "extend", "release", "reacquire",
                               "cancel", "drain",  "undrain"};
    return names[static_cast<std::size_t>(directive)];
}

AllocRequest parse_request(pmix_alloc_directive_t directive, Infos attributes, uid_t caller) {
    try {
        return read_request(directive_of(directive), attributes, caller);
    } catch (const InputError& error) {
        throw Refusal(PMIX_ERR_BAD_PARAM, error.what());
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

std::vector<std::string_view> supported_attributes() {
    std::vector<std::string_view> keys;
    std::ranges::transform(attribute_table(), std::back_inserter(keys), &Attribute::key);
    return keys;
}

} // namespace allot

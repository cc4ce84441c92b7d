#pragma once

#include "attrs/context.hpp"
#include "attrs/directive.hpp"
#include "attrs/info.hpp"
#include "attrs/prerequisite.hpp"
#include "attrs/refusal.hpp"
#include "matcher/jobspec/jobspec.hpp"

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace allot {

/// The part of an allocation that a release names. A number that was not given is 0.
///
/// `nodes` says where to look, and the rest what to give back there. At most one of `node_count`,
/// `cpu_count`, `cpus_on_node`, `cpu_lists` and the slots is given; with none, it is those nodes.
struct Selection {
    std::vector<std::string> nodes; ///< distinct; if empty, all of the allocation's
    std::int64_t node_count = 0;
    std::int64_t cpu_count = 0; ///< in all
    /// These two have an entry for each of `nodes`. If `nodes` is empty they follow the order of
    /// the allocation's node list, and a single entry serves every node.
    std::vector<std::int64_t> cpus_on_node;
    std::vector<IdSet> cpu_lists;
    std::string label;           ///< slots with this label: all, or `slot_count` of them
    std::int64_t slot_count = 0; ///< of any label, if `label` is empty

    /// Nothing is named, which means the whole allocation.
    bool is_everything() const { return *this == Selection{}; }
    bool operator==(const Selection&) const = default;
};

/// All that a caller's attributes say. Text that was not given is empty, and times are seconds.
struct AllocRequest {
    Directive directive = Directive::create;
    std::string request_id;
    std::string allocation_id; ///< as given: "17", or "17." and its suffix
    std::string operator_key;
    std::int64_t serial = 0;   ///< if not 0, its caller will send it again after a restart
    std::int64_t received = 0; ///< the serial of an earlier request, whose answer has arrived

    /// Always there for `create`. For `extend` it is absent if no resources are asked for.
    std::optional<Jobspec> jobspec;
    /// The nodes that it names, in the order written.
    std::vector<std::string> named_nodes;
    /// Whether CPUs are hardware threads, here and in the answer; absent if the caller did not say.
    std::optional<bool> hwthreads;

    // These two come from an attribute or from allot.jobspec, and `jobspec` repeats them.
    double duration = 0; ///< for `extend`, the time to add; 0 if not given
    std::string queue;

    bool immediate = false;
    double timeout = 0;            ///< 0 is no limit
    std::optional<double> warning; ///< how long before expiry to warn; 0 is not at all
    bool ephemeral = false;
    bool outlasts_steps = false; ///< if ephemeral, it ends only once no job step runs on it

    double begin = 0; ///< not before this, in seconds since 1970
    std::vector<Prerequisite> after;
    std::optional<std::int64_t> priority;
    bool no_wait = false; ///< answer at once, and wait on without the caller
    bool watch = false;
    bool preemptible = false;
    /// `jobspec` is then one request for a range of nodes. An extension only sets that range.
    bool elastic = false;
    std::string target;               ///< the namespace that is to own it, if not the caller's
    bool share = false;               ///< its owner's other namespaces may use and change it
    std::vector<std::string> ignored; ///< the keys that were passed over

    // For a job step. Its slots are `part.label` and `part.slot_count`.
    std::string command;
    std::uint64_t step = 0;
    IdSet ranks; ///< if empty, all
    std::int64_t exit_code = 0;

    /// For `release` and `reacquire`. For the directives on nodes it has `nodes`, and nothing else.
    Selection part;
    double lend = 0;                     ///< if not 0, the release is a loan for this long
    std::string reason;                  ///< for `drain` and `end_step`
    std::vector<std::string> properties; ///< for `set_properties`
    BlockChange block;                   ///< for `change_block`

    bool operator==(const AllocRequest&) const = default;
};

/// Throws Refusal: PMIX_ERR_BAD_PARAM; PMIX_ERR_NOT_FOUND for an unknown resource block; or
/// PMIX_ERR_NOT_SUPPORTED for an unknown directive, or a key that cannot be passed over.
AllocRequest parse_request(pmix_alloc_directive_t directive, Infos attributes,
                           const RequestContext& context);

/// The PMIX_ALLOC_REQ_ID under which to remember a Refusal, or nothing if there is no usable one.
std::string request_id_of(Infos attributes);

} // namespace allot

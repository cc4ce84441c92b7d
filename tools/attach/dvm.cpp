#include "tools/attach/dvm.hpp"

#include "attrs/keys.hpp"
#include "attrs/refusal.hpp"
#include "attrs/replies.hpp"
#include "include/allot.h"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace allot::attach {
namespace {

using pmix::Reply;

constexpr std::chrono::seconds between_checks{1};
/// What PRRTE gets, out of the grace period, to end a session's processes.
constexpr std::chrono::seconds time_to_terminate{5};

/// PRRTE loses a node that it is granted while its old daemon is still leaving, and it does not
/// tell its scheduler when that is over.
constexpr std::chrono::seconds time_to_shrink{1};

std::optional<SessionId> session_of(const DvmAllocation& allocation) {
    return allocation.session != 0 ? find_session(allocation.id, allocation.session) : std::nullopt;
}

bool is_set(const Reply& infos, const char* key) {
    const pmix_info_t* flag = infos.find(key);
    return flag != nullptr && read_flag(*flag);
}

bool has_any(const Reply& infos, std::initializer_list<const char*> keys) {
    return std::ranges::any_of(keys, [&](const char* key) { return infos.find(key) != nullptr; });
}

/// Refuses what would leave PRRTE with other nodes than allot has on its books.
void check_supported(pmix_alloc_directive_t directive, const Reply& request) {
    const auto refuse_if = [](bool condition, const char* reason) {
        if (condition)
            throw Refusal(PMIX_ERR_NOT_SUPPORTED, reason);
    };
    refuse_if(directive == PMIX_ALLOC_REAQUIRE || request.find(key_lend),
              "PRRTE cannot take lent nodes up again");
    if (directive != PMIX_ALLOC_RELEASE)
        return refuse_if(is_set(request, key_not_waiting),
                         "PRRTE would never learn of a later grant");
    refuse_if(has_any(request, {PMIX_ALLOC_NUM_CPUS, PMIX_ALLOC_NUM_CPU_LIST, PMIX_ALLOC_CPU_LIST,
                                PMIX_NUM_SLOTS, ALLOT_LABEL, key_block}),
              "PRRTE can give up only whole nodes");
    refuse_if(
        request.find(PMIX_ALLOC_ID) && has_any(request, {PMIX_ALLOC_NUM_NODES, PMIX_ALLOC_NODE_LIST,
                                                         PMIX_HOST, PMIX_HOSTFILE}),
        "PRRTE would give up the whole allocation; to release some nodes, leave out PMIX_ALLOC_ID");
}

/// 0 if the request leaves it to the default.
std::uint8_t inheritance_in(const Reply& request) {
    const pmix_info_t* given = request.find(key_inheritance);
    return given != nullptr ? read_integer(*given) : is_set(request, ALLOT_EPHEMERAL);
}

InfoArray texts_in(const Reply& infos, std::initializer_list<const char*> keys) {
    InfoArray found;
    for (const char* key : keys)
        if (infos.find(key))
            found.add(key, infos.text(key));
    return found;
}

} // namespace

void Dvm::allocate(const Request& request, const Then& then) {
    check_supported(request.directive, request.attributes);
    pmix_alloc_directive_t directive = request.directive;
    InfoArray attributes = request.attributes.infos;
    std::int64_t number = number_in(request.attributes);
    if (directive == PMIX_ALLOC_EXTEND || directive == PMIX_ALLOC_RELEASE) {
        const auto meant = allocations_.meant_by(request.attributes, request.rank);
        if (!meant && (directive == PMIX_ALLOC_RELEASE || number != 0))
            throw Refusal(PMIX_ERR_NOT_FOUND, "PRRTE holds no such allocation");
        if (!meant) // PRRTE's clients extend the DVM itself, with no allocation of their own
            directive = PMIX_ALLOC_NEW;
        else if (!request.attributes.find(PMIX_ALLOC_ID))
            attributes.add(PMIX_ALLOC_ID, meant->id);
        number = meant ? meant->number : 0;
    }
    // A client cancels what another asked for, which the plugin lets only the asker do.
    const std::string name = request.attributes.text(PMIX_ALLOC_REQ_ID);
    const auto asker = directive == ALLOT_CANCEL ? askers_.find(name) : askers_.end();
    const pmix_proc_t rank = asker != askers_.end() ? asker->second : request.rank;
    if (directive <= PMIX_ALLOC_EXTEND && !name.empty())
        askers_.insert_or_assign(name, rank);
    send_(rank, directive, attributes, [=, this](const Reply& answer) {
        if (directive <= PMIX_ALLOC_EXTEND)
            askers_.erase(name);
        if (!answer.ok() || directive > PMIX_ALLOC_RELEASE)
            return then(answer);
        const Then reply = [then](const Reply& rewritten) {
            on_progress_thread([=] { then(rewritten); });
        };
        loop_.run_after({}, [=, this] {
            if (directive == PMIX_ALLOC_RELEASE)
                shrink(request, number, answer, reply);
            else
                reply(grow(request, answer));
        });
    });
}

/// The reply lists only what PRRTE lacks, and repeats the terms that PRRTE reads from it.
Reply Dvm::grow(const Request& request, const Reply& grant) {
    const std::int64_t number = number_in(grant);
    DvmAllocation allocation = allocations_.find(number).value_or(DvmAllocation{
        number, grant.text(PMIX_ALLOC_ID), grant.text(PMIX_ALLOC_REQ_ID), request.rank});
    const bool is_shared =
        allocation.nodes.empty() ? is_set(request.attributes, key_share) : allocation.session == 0;
    if (!is_shared) {
        allocation.session = request.directive == PMIX_ALLOC_NEW
                                 ? ++sessions_made_
                                 : ensure_session(allocation, request.requestor);
    }
    NodeSlots added = nodes_in(grant);
    const NodeSlots before = std::exchange(allocation.nodes, added);
    std::erase_if(added, [&](const auto& node) {
        return before.contains(node.first) && before.at(node.first) == node.second;
    });
    allocations_.store(allocation);

    InfoArray reply = texts_in(request.attributes, {PMIX_ALLOC_REQ_ID, key_target});
    reply.add(PMIX_ALLOC_ID, allocation.id).add(key_share, is_shared);
    if (!added.empty())
        reply.add(PMIX_ALLOC_NODE_LIST, with_slots(added));
    if (const std::uint8_t inheritance = inheritance_in(request.attributes)) {
        reply.add(key_inheritance, pmix_value_t{PMIX_UINT8, {.uint8 = inheritance}});
        if (inheritance <= 2 && !is_shared)
            watch_session(number);
    }
    return {.infos = std::move(reply)};
}

/// PRRTE gives up the session of the request's id if it has one, or else the nodes of the reply.
void Dvm::shrink(const Request& request, std::int64_t number, const Reply& answer,
                 const Then& reply) {
    const InfoArray name = texts_in(request.attributes, {PMIX_ALLOC_REQ_ID});
    std::optional<DvmAllocation> allocation = allocations_.find(number);
    const NodeSlots kept = nodes_in(answer);
    const NodeSlots freed = allocations_.shrink(number, kept);
    const bool is_by_id = allocation && request.attributes.find(PMIX_ALLOC_ID);
    if (is_by_id) {
        allocation->session = ensure_session(*allocation, request.requestor);
        reply({.infos = InfoArray{{PMIX_ALLOC_ID, allocation->id}}.append(name)});
    } else {
        // PRRTE would turn a success with no nodes into an error.
        reply(
            freed.empty()
                ? Reply{PMIX_OPERATION_SUCCEEDED}
                : Reply{.infos = InfoArray{{PMIX_ALLOC_NODE_LIST, names_of(freed)}}.append(name)});
    }
    std::this_thread::sleep_for(time_to_shrink);
    // The session is left if it was emptied node by node, or if PRRTE refused the requestor.
    if (const auto left = allocation && kept.empty() ? session_of(*allocation) : std::nullopt)
        terminate_session(*left);
    // PRRTE reports the end of every change but this one.
    if (is_by_id)
        notify_through_dvm(dvm_is_ready, request.requestor, name);
}

/// PRRTE accepts a change only if it has a session for the id, and it dissolves a session when its
/// owner ends.
SessionId Dvm::ensure_session(const DvmAllocation& allocation, const pmix_proc_t& owner) try {
    const std::optional<SessionId> found = session_of(allocation);
    return found ? *found : create_session(allocation.id, owner, allocation.nodes);
} catch (const std::runtime_error& error) {
    warn_(error.what());
    return allocation.session;
}

void Dvm::follow_event(pmix_status_t event, const pmix_proc_t& requestor, const Reply& details) {
    notify_through_dvm(event, requestor, details.infos);
    const std::int64_t number = number_in(details);
    if (event == ALLOT_EVENT_EXPIRED || event == ALLOT_EVENT_PREEMPTED) {
        const events::Seconds left{details.seconds_left().value_or(0)};
        loop_.run_after(left - time_to_terminate, [=, this] { take_back(number, {}); });
    } else if (event == ALLOT_EVENT_NODES_LOST) {
        loop_.run_after({}, [=, this] {
            NodeSlots kept = allocations_.find(number).value_or(DvmAllocation{}).nodes;
            for (const std::string& node : expand_hostlist(details.text(PMIX_ALLOC_NODE_LIST)))
                kept.erase(node);
            take_back(number, kept);
        });
    }
}

void Dvm::follow_release(const Reply& request, const Reply& answer) {
    if (const std::int64_t number = number_in(request); allocations_.find(number))
        loop_.run_after({}, [this, number, kept = nodes_in(answer)] { take_back(number, kept); });
}

/// Has PRRTE give up the allocation's nodes, except for `kept`.
void Dvm::take_back(std::int64_t number, const NodeSlots& kept) {
    const std::optional<DvmAllocation> allocation = allocations_.find(number);
    const NodeSlots freed = allocations_.shrink(number, kept);
    if (!allocation)
        return;
    if (const auto session = kept.empty() ? session_of(*allocation) : std::nullopt)
        terminate_session(*session);
    else
        remove_nodes(freed);
    std::this_thread::sleep_for(time_to_shrink);
}

/// PRRTE gives up the nodes of an ephemeral allocation when its owner ends, and tells nobody.
void Dvm::watch_session(std::int64_t number) {
    loop_.run_after(between_checks, [=, this] {
        const std::optional<DvmAllocation> allocation = allocations_.find(number);
        if (!allocation)
            return;
        if (session_of(*allocation))
            return watch_session(number);
        allocations_.shrink(number, {});
        on_progress_thread([=, this] {
            send_(allocation->rank, PMIX_ALLOC_RELEASE, InfoArray{{PMIX_ALLOC_ID, allocation->id}},
                  [](const Reply&) {});
        });
    });
}

} // namespace allot::attach

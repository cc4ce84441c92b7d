#include "plugin/serve/outbox.hpp"

#include "attrs/answer.hpp"
#include "matcher/text/words.hpp"
#include "plugin/query/listings.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace allot::plugin {
namespace {

constexpr const char* key_outcome = "pmix.alloc.status"; // PMIX_ALLOC_STATUS

pmix_proc_t proc_of(const Requester& requester) {
    return proc_named(requester.nspace, requester.rank);
}

InfoArray ids_of(const PendingRequest& pending) {
    InfoArray data;
    if (pending.number != 0 && pending.directive() != Directive::release)
        data.add(PMIX_ALLOC_ID, std::to_string(pending.number) +
                                    (pending.secret.empty() ? "" : '.' + pending.secret));
    if (!pending.secret.empty())
        data.add(PMIX_SESSION_ID, static_cast<std::uint32_t>(pending.number));
    if (!pending.request.request_id.empty())
        data.add(PMIX_ALLOC_REQ_ID, pending.request.request_id);
    return data;
}

InfoArray grant_of(const Answer& answer) {
    const PendingRequest& pending = answer.pending;
    const Terms& terms = answer.allocation->terms;
    std::string id = std::to_string(pending.number);
    if (pending.may_know_secret)
        id += '.' + terms.secret;
    const Holding& holding = answer.allocation->holding;
    return grant_answer(Granted{answer.cluster, holding.hosts(), holding.slot_count(), id,
                                pending.request.request_id, pending.counts_threads(terms)});
}

InfoArray data_of(const Answer& answer) {
    const AllocRequest& request = answer.pending.request;
    InfoArray data = answer.allocation ? grant_of(answer) : ids_of(answer.pending);
    if (answer.step != 0)
        data.add(ALLOT_STEP, answer.step);
    if (!answer.slots.empty())
        data.add(ALLOT_QUERY_SLOTS, slots_json(answer.cluster, answer.slots));
    if (!request.ignored.empty())
        data.add(ALLOT_IGNORED, joined(request.ignored, ","));
    return data;
}

InfoArray data_of(const Notice& notice) {
    InfoArray data{{PMIX_ALLOC_ID, std::to_string(notice.number)}};
    if (notice.seconds_left != never)
        data.add(PMIX_TIME_REMAINING, static_cast<std::uint32_t>(std::min<double>(
                                          std::round(notice.seconds_left), UINT32_MAX)));
    if (!notice.name.empty())
        data.add(PMIX_ALLOC_REQ_ID, notice.name);
    if (!notice.reason.empty())
        data.add(ALLOT_REASON, notice.reason);
    if (notice.node_count != 0)
        data.add(PMIX_ALLOC_NUM_NODES, static_cast<std::uint64_t>(notice.node_count));
    if (!notice.nodes.empty())
        data.add(PMIX_ALLOC_NODE_LIST, notice.nodes);
    if (notice.step != 0)
        data.add(ALLOT_STEP, notice.step).add(ALLOT_RANKS, notice.ranks.text());
    if (notice.outcome)
        data.add(key_outcome, *notice.outcome);
    return data;
}

} // namespace

Ticket Outbox::expect(std::shared_ptr<Call> call) {
    calls_.emplace(++last_ticket_, std::move(call));
    return last_ticket_;
}

void Outbox::answer_bare(Ticket ticket, pmix_status_t status) {
    if (const auto entry = calls_.extract(ticket))
        close_part(*entry.mapped(), status);
}

void Outbox::close_part(Call& call, pmix_status_t status) {
    QueuedReply& reply = call.reply;
    if (reply.status == PMIX_SUCCESS)
        reply.status = status;
    if (--call.open_parts > 0)
        return;
    if (!reply.data.empty())
        reply.status = PMIX_SUCCESS;
    send(std::move(reply));
}

void Outbox::answer(const Answer& answer) {
    const PendingRequest& pending = answer.pending;
    const auto found = calls_.find(pending.call());
    if (found == calls_.end())
        return;
    Call& call = *found->second;
    if (pending.dry_run)
        call.reply.data.add(ALLOT_QUERY_EXPLAIN, explanation_json(answer));
    else if (answer.status == PMIX_SUCCESS)
        call.reply.data = data_of(answer);
    else
        call.reply.data = refusal_answer(answer.reason.text(), pending.request.request_id);

    // Who runs a step is not saved. Ranks that have ended cannot be brought back, so neither is an
    // allocation that ended with them.
    const bool takes_over = pending.directive() == Directive::resume ||
                            (pending.directive() == Directive::start_step && answer.slots.empty());
    const Number to_undo = pending.directive() == Directive::end_step ? 0 : pending.number;
    // A saved waiter that has been refused must not come back.
    const bool needs_disk = answer.status == PMIX_SUCCESS
                                ? !takes_over
                                : pending.is_saved() && answer.status != PMIX_ERR_UNREACH;
    if (pending.dry_run) {
        close_part(call, answer.status);
    } else if (call.reply.status = answer.status; is_durable_ && needs_disk) {
        unsaved_.push_back({std::move(call.reply),
                            {.who = pending.who,
                             .request = {pending.directive(), pending.request.request_id},
                             .number = to_undo}});
    } else {
        send(std::move(call.reply));
    }
    calls_.erase(found);
}

void Outbox::notify(const Notice& notice) {
    messages_.events.push_back({notice.code, proc_of(notice.to), data_of(notice)});
}

void Outbox::expire(const Cluster& cluster, const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    if (!host_.expired)
        return;
    const pmix_proc_t holder = proc_of(terms.owner);
    const std::vector<std::string> nodes = allocation.holding.node_names(cluster);
    host_.expired(host_.context, terms.number, &holder, joined(nodes, ",").c_str());
}

void Outbox::log(Severity severity, std::string line) {
    constexpr std::array levels{ALLOT_LOG_ERROR, ALLOT_LOG_WARNING, ALLOT_LOG_INFO};
    if (!host_.log)
        return;
    // Users' text is quoted where it enters a message. This keeps the promise if some is not.
    host_.log(host_.context, levels[static_cast<int>(severity)],
              without_controls(std::move(line)).c_str());
}

} // namespace allot::plugin

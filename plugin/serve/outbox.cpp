#include "plugin/serve/outbox.hpp"

#include "attrs/answer.hpp"
#include "matcher/text/words.hpp"
#include "plugin/query/listings.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace allot::plugin {
namespace {

pmix_proc_t proc_of(const Requester& requester) {
    return proc_named(requester.nspace, requester.rank);
}

InfoArray data_of(const Answer& answer) {
    const PendingRequest& pending = answer.pending;
    const std::string& name = pending.request.request_id;
    std::string id = std::to_string(pending.number);
    if (const Allocation* allocation = answer.allocation) {
        const Terms& terms = allocation->terms;
        if (pending.may_know_secret)
            id += '.' + terms.secret;
        return grant_answer({answer.cluster, allocation->holding.placement(), id, name,
                             terms.node_order,
                             pending.request.hwthreads.value_or(terms.hwthreads)});
    }
    InfoArray data;
    if (pending.number != 0 && pending.directive() != Directive::release)
        data.add(PMIX_ALLOC_ID, std::move(id));
    if (!name.empty())
        data.add(PMIX_ALLOC_REQ_ID, name);
    return data;
}

} // namespace

Ticket Outbox::expect(std::shared_ptr<Call> call) {
    calls_.emplace(++last_ticket_, std::move(call));
    return last_ticket_;
}

void Outbox::abandon(Ticket ticket, pmix_status_t status) {
    if (const auto entry = calls_.extract(ticket))
        close_part(*entry.mapped(), status);
}

void Outbox::close_part(Call& call, pmix_status_t status) {
    Reply& reply = call.reply;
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
    const auto found = calls_.find(pending.ticket);
    if (found == calls_.end())
        return;
    Call& call = *found->second;
    if (pending.dry_run)
        call.reply.data.add(ALLOT_QUERY_EXPLAIN, explanation_json(answer));
    else if (answer.status == PMIX_SUCCESS)
        call.reply.data = data_of(answer);

    if (is_durable_ && !pending.dry_run && answer.status == PMIX_SUCCESS)
        unsaved_.push_back({std::move(call.reply),
                            {.who = pending.who,
                             .request = {pending.directive(), pending.request.request_id},
                             .number = pending.number}});
    else
        close_part(call, answer.status);
    calls_.erase(found);
}

void Outbox::warn(const Allocation& allocation, double seconds_left) {
    notify(ALLOT_EVENT_WARNING, allocation.terms, seconds_left);
}

void Outbox::expire(const Cluster& cluster, const Allocation& allocation, double grace_left) {
    const Terms& terms = allocation.terms;
    notify(ALLOT_EVENT_EXPIRED, terms, grace_left);
    if (!host_.expired)
        return;
    const pmix_proc_t holder = proc_of(terms.owner);
    const std::vector<std::string> nodes =
        nodes_in_order(cluster, allocation.holding.placement(), terms.node_order);
    host_.expired(host_.context, terms.number, &holder,
                  fmt::to_string(fmt::join(nodes, ",")).c_str());
}

void Outbox::notify(pmix_status_t code, const Terms& terms, double seconds_left) {
    InfoArray data{{PMIX_ALLOC_ID, std::to_string(terms.number)},
                   {PMIX_TIME_REMAINING, static_cast<std::uint32_t>(std::llround(seconds_left))}};
    if (!terms.name.empty())
        data.add(PMIX_ALLOC_REQ_ID, terms.name);
    messages_.events.push_back({code, proc_of(terms.owner), std::move(data)});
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

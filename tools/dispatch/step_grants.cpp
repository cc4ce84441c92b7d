#include "tools/dispatch/step_grants.hpp"

#include "include/allot.h"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"
#include "tools/client/credentials.hpp"
#include "tools/client/refusals.hpp"
#include "tools/client/waiting_text.hpp"

#include <fmt/core.h>

namespace allot::dispatch {
namespace {

using pmix::Reply;

std::string reason_in(const Reply& event) {
    if (event.status == ALLOT_EVENT_EXPIRED)
        return wire::time_is_up;
    if (event.status == ALLOT_EVENT_PREEMPTED)
        return "it was preempted by a request of higher priority";
    if (event.status == ALLOT_EVENT_NODES_LOST)
        return fmt::format("it lost {}", event.text(PMIX_ALLOC_NODE_LIST));
    return "";
}

} // namespace

StepGrants::StepGrants(std::unique_ptr<SchedulerLink> link) : link_(std::move(link)) {
    link_->on_event = std::bind_front(&StepGrants::take_event, this);
}

void StepGrants::ask(StepRequest request, std::function<void(HeldStep&)> on_grant,
                     std::function<void(wire::Refused)> on_refusal) {
    InfoArray attributes = std::exchange(request.attributes, {});
    attributes.add(PMIX_ALLOC_REQ_ID, request.name);
    cli::add_operator_key(attributes, link_->key_file());
    if (request.is_new)
        attributes.add(ALLOT_EPHEMERAL, true);
    ++unanswered_;
    link_->allocate(
        request.owner.empty() ? request.nspace : request.owner,
        request.is_new ? PMIX_ALLOC_NEW : ALLOT_START_STEP, std::move(attributes),
        [this, request, on_grant = std::move(on_grant),
         on_refusal = std::move(on_refusal)](const Reply& reply) {
            const std::vector<Reply> stops = take_early_stops(reply.text(ALLOT_STEP));
            if (!reply.ok())
                return explain(request, reply.status, on_refusal);
            if (reply.find(ALLOT_STEP) == nullptr) {
                link_->allocate(request.nspace, PMIX_ALLOC_RELEASE,
                                {{PMIX_ALLOC_ID, reply.text(PMIX_ALLOC_ID)}}, {});
                return on_refusal(
                    {0, PMIX_ERR_BAD_PARAM, "the allocation has no CPUs to run ranks on"});
            }
            HeldStep& step = hold(request.nspace, reply);
            // The ranks are ours to end, and must not count as gone when their owner is.
            if (!request.owner.empty())
                link_->allocate(step.nspace, ALLOT_START_STEP, {{ALLOT_STEP, step.number}}, {});
            on_grant(step);
            for (const Reply& stop : stops)
                take_event(request.nspace, stop);
        });
}

/// A grant's answer waits for the disk, or for a restart, and so an event can pass it.
std::vector<Reply> StepGrants::take_early_stops(const std::string& step) {
    auto stops = early_stops_.extract(step);
    if (--unanswered_ == 0)
        early_stops_.clear();
    return stops ? std::move(stops.mapped()) : std::vector<Reply>{};
}

HeldStep& StepGrants::hold(const std::string& nspace, const Reply& grant) {
    const std::string number = grant.text(ALLOT_STEP);
    return steps_[number] = {nspace, grant.allocation(), number,
                             ranks::ranks_on(grant.text(ALLOT_QUERY_SLOTS))};
}

void StepGrants::explain(const StepRequest& request, pmix_status_t status,
                         std::function<void(wire::Refused)> then) {
    const InfoArray own{{PMIX_ALLOC_REQ_ID, request.name},
                        {PMIX_NSPACE, request.owner.empty() ? request.nspace : request.owner}};
    link_->query(ALLOT_QUERY_LIST, own, [status, then = std::move(then)](const Reply& list) {
        const auto [reason, cause] = client::refusal_in(list.text(ALLOT_QUERY_LIST));
        then({0, status, reason, cause});
    });
}

void StepGrants::cancel(const std::string& nspace, const std::string& name) {
    link_->allocate(nspace, ALLOT_CANCEL, {{PMIX_ALLOC_REQ_ID, name}}, {});
}

void StepGrants::end_ranks(const HeldStep& step, const IdSet& ranks) {
    link_->allocate(step.nspace, ALLOT_END_STEP,
                    {{ALLOT_STEP, step.number}, {ALLOT_RANKS, ranks.text()}}, {});
}

void StepGrants::end(HeldStep& step, int exit_code, std::function<void()> then,
                     const std::string& account) {
    InfoArray request{{ALLOT_STEP, step.number}, {PMIX_EXIT_CODE, exit_code}};
    if (!account.empty())
        request.add(ALLOT_REASON,
                    without_controls(std::string{first_bytes(account, limits::name_bytes)}));
    link_->allocate(step.nspace, ALLOT_END_STEP, std::move(request),
                    then ? [then = std::move(then)](const Reply& /*reply*/) { then(); }
                         : SchedulerLink::Then{});
    steps_.erase(std::string{step.number});
}

void StepGrants::follow(const WorkerNode& node) {
    using enum WorkerNode::State;
    const bool is_in_doubt = node.was_up && node.state != up;
    if (link_->key_file().empty() || is_in_doubt == is_set_aside(node.name))
        return;
    InfoArray request{{PMIX_ALLOC_NODE_LIST, node.name}};
    cli::act_as_operator(request, link_->key_file());
    if (is_in_doubt) {
        set_aside_.insert(key_of_node(node.name));
        request.add(ALLOT_REASON, node.why);
    } else {
        set_aside_.erase(key_of_node(node.name));
    }
    link_->allocate(link_->namespace_for(0), is_in_doubt ? ALLOT_DRAIN : ALLOT_UNDRAIN,
                    std::move(request), {});
}

void StepGrants::take_event(const std::string& nspace, const Reply& event) {
    if (event.status == PMIX_ERR_LOST_CONNECTION) {
        on_server_lost();
    } else if (event.status == ALLOT_EVENT_WAITING) {
        on_waiting(nspace, event.text(PMIX_ALLOC_REQ_ID), client::waiting_text(event));
    } else if (event.status == ALLOT_EVENT_STOP_STEP) {
        if (const auto step = steps_.find(event.text(ALLOT_STEP)); step != steps_.end())
            std::function{step->second.on_stop}(IdSet::parse(event.text(ALLOT_RANKS)),
                                                events::Seconds{event.seconds_left().value_or(0)});
        else if (unanswered_ > 0)
            early_stops_[event.text(ALLOT_STEP)].push_back(event);
    } else if (const std::string reason = reason_in(event); !reason.empty()) {
        const std::string allocation = event.text(PMIX_ALLOC_ID);
        for (auto& [number, step] : steps_)
            if (step.allocation == allocation && step.why.empty())
                step.why = reason;
    }
}

} // namespace allot::dispatch

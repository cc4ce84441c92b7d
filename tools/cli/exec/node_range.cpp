#include "tools/cli/exec/node_range.hpp"

#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/client/credentials.hpp"
#include "tools/client/waiting_text.hpp"
#include "tools/wire/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::cli {
namespace {

using pmix::Reply;

std::vector<std::string> nodes_in(const Reply& reply) {
    return expand_hostlist(reply.text(PMIX_ALLOC_NODE_LIST));
}

Constraint only_on(std::vector<std::string> nodes) {
    return {.op = Constraint::Op::hostlist, .values = std::move(nodes)};
}

} // namespace

NodeRange::NodeRange(ForegroundTask& foreground, const std::string& server,
                     const wire::Submit& task, std::function<void()> on_change)
    : foreground_(foreground), on_change_(std::move(on_change)), task_(task),
      own_job_(batch::reach_of(task.launcher)),
      server_(foreground, server, [this](const Reply& event) { take_event(event); }) {
    const OrderedJson explained = parse_ordered_json(
        server_.query(ALLOT_QUERY_EXPLAIN, request(0)).text(ALLOT_QUERY_EXPLAIN));
    if (!explained.contains("jobspec"))
        throw refusal_of(PMIX_ERR_BAD_PARAM,
                         reason_from_parts(explained.value("refusal", OrderedJson())));
    jobspec_ = parse_jobspec(json_text(explained.at("jobspec")), "the request");
    jobspec_.duration = 0;
    if (jobspec_.resources.size() != 1 || jobspec_.resources.front().type != "node")
        throw InputError("a program that is resized needs a range of nodes, such as -N 2-8");
    least_ = range().min;
}

Jobspec NodeRange::jobspec_for(Count count) const {
    Jobspec jobspec = jobspec_;
    jobspec.resources.front().count = std::move(count);
    if (!job_nodes_.empty())
        jobspec.constraints = both(jobspec.constraints, only_on(job_nodes_));
    return jobspec;
}

/// The user's own range, unless `least` is more than 0.
InfoArray NodeRange::request(std::int64_t least) const {
    std::vector<wire::RequestAttribute> attributes = task_.request;
    std::erase_if(attributes,
                  [](auto& one) { return one.key == ALLOT_COMMAND || one.key == ALLOT_ELASTIC; });
    for (wire::RequestAttribute& one : attributes) {
        if (least == 0)
            break;
        const Count count{least, jobspec_.resources.front().count.max};
        if (one.key == PMIX_ALLOC_NUM_NODES)
            one.value = count.text();
        if (one.key == ALLOT_JOBSPEC) {
            Jobspec own = parse_jobspec(std::get<std::string>(one.value), "the jobspec");
            own.resources.front().count = count;
            one.value = to_json(own);
        }
    }
    return wire::infos_of(attributes).add(ALLOT_EPHEMERAL, true).add(PMIX_ALLOC_REQ_ID, task_.name);
}

InfoArray NodeRange::on_own_job(InfoArray request) const {
    return own_job_.empty() ? request : request.add(ALLOT_REQUIRES, to_text(only_on(own_job_)));
}

/// What no node of the cluster may serve comes as one further job.
InfoArray NodeRange::beyond_the_cluster(const InfoArray& request, const Reply& inventory) const {
    std::vector<std::string> hosts;
    for (const OrderedJson& kind : parse_ordered_json(inventory.text(ALLOT_QUERY_INVENTORY)))
        hosts.push_back(kind.at("hosts"));
    return wire::excluding(wire::attributes_of(request), joined(hosts, ","));
}

void NodeRange::settle() {
    // A step must not start on nodes that are not known here yet, or are on their way out.
    do {
        while (is_changing())
            foreground_.wait();
        if (const std::optional<Reply> larger = std::exchange(larger_, std::nullopt))
            adopt(*larger, nodes_in(*larger));
        else if (!can_run_without_leaving())
            acquire();
        else if (!leaving_.empty())
            release_leaving();
        else if (job_nodes_ != own_job_ && count() <= std::ssize(own_job_))
            return_to_own_job();
    } while (is_changing() || !leaving_.empty() || larger_);
    has_lost_ = false;
    announce_range();
}

void NodeRange::acquire() {
    if (!id_.empty())
        server_.allocate(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, std::exchange(id_, "")}});
    Reply grant = server_.allocate(PMIX_ALLOC_NEW, on_own_job(request(least_)));
    if (grant.ok())
        return adopt(grant, own_job_);
    if (!own_job_.empty() && grant.status == PMIX_ERR_OUT_OF_RESOURCE)
        grant = server_.allocate(
            PMIX_ALLOC_NEW,
            beyond_the_cluster(request(least_), server_.query(ALLOT_QUERY_INVENTORY, {})));
    if (!grant.ok())
        server_.throw_refusal(grant.status, task_.name);
    adopt(grant, nodes_in(grant));
}

/// Those nodes are paid for anyway.
void NodeRange::return_to_own_job() {
    const Reply grant =
        server_.allocate(PMIX_ALLOC_NEW, on_own_job(request(count())).add(PMIX_IMMEDIATE, true));
    if (grant.ok())
        adopt(grant, own_job_);
}

void NodeRange::adopt(const Reply& grant, std::vector<std::string> job_nodes) {
    if (const std::string old = std::exchange(id_, grant.text(PMIX_ALLOC_ID)); !old.empty())
        server_.allocate(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, old}}, {});
    job_nodes_ = std::move(job_nodes);
    nodes_.clear();
    leaving_.clear();
    add_nodes(grant);
}

void NodeRange::add_nodes(const Reply& grant) {
    const std::set<std::string> known(nodes_.begin(), nodes_.end());
    std::ranges::copy_if(nodes_in(grant), std::back_inserter(nodes_),
                         [&](const std::string& node) { return !known.contains(node); });
    choose_to_leave(staying() - range().max);
}

/// The last to come are the most likely to be borrowed, and to have been spawned on.
void NodeRange::choose_to_leave(std::int64_t nodes) {
    for (auto node = nodes_.rbegin(); node != nodes_.rend() && nodes > 0; ++node)
        nodes -= leaving_.insert(*node).second ? 1 : 0;
}

void NodeRange::note_leaving(const std::string& node) {
    if (std::ranges::count(nodes_, node) == 0)
        return;
    has_lost_ = true;
    leaving_.insert(node);
    on_change_();
}

void NodeRange::release(const std::set<std::string>& nodes) {
    // One at a time, since a release fails whole if one of its nodes has just been lost.
    for (const std::string& node : nodes) {
        std::erase(nodes_, node);
        leaving_.erase(node);
        change(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, id_}, {PMIX_ALLOC_NODE_LIST, node}});
    }
    has_lost_ = has_lost_ && !leaving_.empty();
}

void NodeRange::want(std::int64_t least, std::int64_t most) {
    const Count wanted{least, most};
    if (std::exchange(range(), wanted) == wanted)
        return;
    least_ = std::min(least_, least);
    choose_to_leave(staying() - most);
    if (awaits_larger_)
        server_.allocate(ALLOT_CANCEL, {{PMIX_ALLOC_REQ_ID, task_.name}}, {});
    announce_range();
}

void NodeRange::announce_range() {
    server_.allocate(PMIX_ALLOC_EXTEND,
                     {{PMIX_ALLOC_ID, id_},
                      {ALLOT_JOBSPEC, to_json(jobspec_for(range()))},
                      {ALLOT_ELASTIC, true}},
                     [this](const Reply& /*reply*/) { ask_for_larger(); });
}

void NodeRange::ask_for_larger() {
    const std::int64_t more = range().max - std::ssize(job_nodes_);
    if (job_nodes_.empty() || more <= 0 || larger_ || std::exchange(awaits_larger_, true))
        return;
    const auto take = [this](const Reply& grant) {
        awaits_larger_ = false;
        if (grant.status == PMIX_ERR_JOB_CANCELED)
            ask_for_larger();
        if (!grant.ok())
            return;
        larger_ = grant;
        on_change_();
    };
    const auto ask = [this, take](const Reply& inventory) {
        const std::int64_t least = std::ssize(job_nodes_) + 1;
        if (!inventory.ok() || least > range().max)
            return take({PMIX_ERROR});
        server_.allocate(PMIX_ALLOC_NEW, beyond_the_cluster(request(least), inventory), take);
    };
    server_.query(PMIX_TIME_REMAINING, {{PMIX_ALLOC_ID, id_}}, [=, this](const Reply& time_left) {
        if (repays(more, time_left))
            server_.query(ALLOT_QUERY_INVENTORY, {}, ask);
        else
            awaits_larger_ = false;
    });
}

void NodeRange::take_event(const Reply& event) {
    if (event.status == ALLOT_EVENT_WAITING && id_.empty())
        fmt::print(stderr, "{}\n", without_controls(client::waiting_text(event)));
    if (id_.empty() || event.allocation() != number_of(id_))
        return;
    const std::vector<std::string> named = nodes_in(event);
    const std::int64_t number = event.integer(PMIX_ALLOC_NUM_NODES).value_or(0);
    if (event.status == ALLOT_EVENT_OFFER) {
        consider_offer(number);
    } else if (event.status == ALLOT_EVENT_SHRINK) {
        std::ranges::copy_if(named, std::inserter(leaving_, leaving_.end()),
                             [this](auto& node) { return std::ranges::count(nodes_, node) > 0; });
        choose_to_leave(named.empty() ? number - std::ssize(leaving_) : 0);
        on_change_();
    } else if (event.status == ALLOT_EVENT_NODES_LOST) {
        for (const std::string& node : named) {
            has_lost_ |= std::erase(nodes_, node) > 0;
            leaving_.erase(node);
        }
    }
}

/// The nodes are taken before the program is told, so that it never stops in vain.
void NodeRange::consider_offer(std::int64_t nodes) {
    ++changes_;
    server_.query(PMIX_TIME_REMAINING, {{PMIX_ALLOC_ID, id_}}, [=, this](const Reply& time_left) {
        --changes_;
        foreground_.wake();
        if (const std::int64_t room = range().max - count(); room > 0 && repays(nodes, time_left))
            change(PMIX_ALLOC_EXTEND, {{PMIX_ALLOC_ID, id_},
                                       {ALLOT_JOBSPEC, to_json(jobspec_for({1, room}))},
                                       {PMIX_IMMEDIATE, true}});
        else
            on_change_();
    });
}

/// It assumes that the program's speed follows its nodes, and that it needs all its time.
bool NodeRange::repays(std::int64_t more, const Reply& time_left) {
    const double left = time_left.seconds_left().value_or(0);
    const auto now = static_cast<double>(count());
    return count() < range().min ||
           (left - cost_.count()) * (now + static_cast<double>(more)) > left * now;
}

void NodeRange::change(pmix_alloc_directive_t directive, InfoArray request) {
    ++changes_;
    server_.allocate(directive, std::move(request), [this, directive](const Reply& reply) {
        --changes_;
        foreground_.wake();
        if (directive == PMIX_ALLOC_EXTEND && reply.ok())
            add_nodes(reply);
        on_change_();
    });
}

} // namespace allot::cli

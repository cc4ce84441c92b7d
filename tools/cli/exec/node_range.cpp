#include "tools/cli/exec/node_range.hpp"

#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/client/waiting_text.hpp"
#include "tools/wire/attributes.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace allot::cli {
namespace {

using host::Reply;
using Json = nlohmann::json;

bool needs_one_job(const wire::Submit& task) {
    const batch::System* system =
        task.launcher.empty() ? nullptr : batch::system_of_launcher(task.launcher.front());
    return system != nullptr && !system->launches_across_jobs();
}

std::vector<std::string> nodes_in(const Reply& reply) {
    return expand_hostlist(reply.text(PMIX_ALLOC_NODE_LIST));
}

std::int64_t count_in(const Reply& event) {
    return to_integer(event.text(PMIX_ALLOC_NUM_NODES)).value_or(0);
}

} // namespace

NodeRange::NodeRange(ForegroundTask& foreground, const std::string& server,
                     const wire::Submit& task, std::function<void()> on_change)
    : foreground_(foreground), on_change_(std::move(on_change)), task_(task),
      needs_one_job_(needs_one_job(task)),
      loop_(std::make_shared<process::Loop*>(&foreground.loop())),
      server_(connect(server, on_the_loop([this](const Reply& event) { take_event(event); }))) {
    const Json explained =
        Json::parse(query(ALLOT_QUERY_EXPLAIN, request(0)).text(ALLOT_QUERY_EXPLAIN));
    if (!explained.contains("jobspec"))
        throw refusal_of(PMIX_ERR_BAD_PARAM, ':' + explained.value("reason", ""), false);
    jobspec_ = parse_jobspec(explained.at("jobspec").dump(), "the request");
    jobspec_.duration = 0;
    range_ = jobspec_.resources.front().count;
}

/// The user's own range, unless `least` is more than 0.
InfoArray NodeRange::request(std::int64_t least) const {
    std::vector<wire::RequestAttribute> attributes = task_.request;
    std::erase_if(attributes, [&](const wire::RequestAttribute& one) {
        return one.key == ALLOT_COMMAND || one.key == ALLOT_ELASTIC ||
               (least > 0 && one.key == PMIX_ALLOC_NUM_NODES);
    });
    InfoArray request = wire::infos_of(attributes);
    if (least > 0)
        request.add(PMIX_ALLOC_NUM_NODES, Count{least, range_.max}.text());
    else
        request.add(ALLOT_ELASTIC, true);
    return request.add(ALLOT_EPHEMERAL, true).add(PMIX_ALLOC_REQ_ID, task_.name);
}

/// What no node of the cluster may serve comes as one further job.
InfoArray NodeRange::beyond_the_cluster(const InfoArray& request) {
    std::vector<std::string> hosts;
    for (const Json& kind :
         Json::parse(query(ALLOT_QUERY_INVENTORY, {}).text(ALLOT_QUERY_INVENTORY)))
        hosts.push_back(kind.at("hosts"));
    return wire::excluding(wire::attributes_of(request), fmt::to_string(fmt::join(hosts, ",")));
}

void NodeRange::settle() {
    // A step must not start on half of an extension's nodes.
    while (is_extending_)
        foreground_.wait();
    if (const std::optional<Reply> larger = std::exchange(larger_, std::nullopt)) {
        call(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, id_}});
        adopt(*larger);
    }
    give_back_owed();
    if (id_.empty())
        acquire();
    has_lost_ = false;
    if (needs_one_job_ && !awaits_larger_ && count() < range_.max)
        ask_for_larger();
}

void NodeRange::give_back_owed() {
    std::set<std::string> leaving = std::exchange(leaving_, {});
    std::erase_if(leaving, [this](auto& node) { return std::ranges::count(nodes_, node) == 0; });
    // The last to come are the most likely to be borrowed.
    for (auto node = nodes_.rbegin(); node != nodes_.rend() && owed_ > 0; ++node)
        owed_ -= leaving.insert(*node).second ? 1 : 0;
    owed_ = 0;
    std::erase_if(nodes_, [&](const std::string& node) { return leaving.contains(node); });
    if (!id_.empty() && count() < range_.min)
        call(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, std::exchange(id_, "")}});
    else if (!leaving.empty())
        call(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, id_},
                                  {PMIX_ALLOC_NODE_LIST, fmt::to_string(fmt::join(leaving, ","))}});
}

void NodeRange::acquire() {
    Reply grant = call(PMIX_ALLOC_NEW,
                       needs_one_job_ ? request(range_.min).add(PMIX_IMMEDIATE, true) : request(0));
    if (needs_one_job_ && !grant.ok())
        grant = call(PMIX_ALLOC_NEW, beyond_the_cluster(request(range_.min)));
    if (needs_one_job_ && grant.status == PMIX_ERR_OUT_OF_RESOURCE)
        grant = call(PMIX_ALLOC_NEW, request(range_.min));
    if (!grant.ok())
        throw refusal_of(grant.status,
                         query(PMIX_QUERY_ALLOC_STATUS,
                               {{PMIX_ALLOC_REQ_ID, task_.name}, {PMIX_NSPACE, server_.nspace()}})
                             .text(PMIX_QUERY_ALLOC_STATUS),
                         false);
    adopt(grant);
}

void NodeRange::adopt(const Reply& grant) {
    id_ = grant.text(PMIX_ALLOC_ID);
    nodes_ = nodes_in(grant);
}

void NodeRange::ask_for_larger() {
    if (!repays(range_.max - count(), query(PMIX_TIME_REMAINING, {{PMIX_ALLOC_ID, id_}})))
        return;
    awaits_larger_ = true;
    server_.allocate(PMIX_ALLOC_NEW, beyond_the_cluster(request(count() + 1)),
                     on_the_loop([this](const Reply& grant) {
                         awaits_larger_ = false;
                         if (!grant.ok())
                             return;
                         larger_ = grant;
                         on_change_();
                     }));
}

void NodeRange::take_event(const Reply& event) {
    if (event.status == ALLOT_EVENT_WAITING && id_.empty())
        fmt::print(stderr, "{}\n", without_controls(client::waiting_text(event)));
    if (event.text(PMIX_ALLOC_ID) != id_.substr(0, id_.find('.')))
        return;
    const std::vector<std::string> named = nodes_in(event);
    if (event.status == ALLOT_EVENT_OFFER) {
        consider_offer(count_in(event));
    } else if (event.status == ALLOT_EVENT_SHRINK) {
        leaving_.insert(named.begin(), named.end());
        owed_ += named.empty() ? count_in(event) : 0;
        on_change_();
    } else if (event.status == ALLOT_EVENT_NODES_LOST) {
        std::erase_if(nodes_, [&](auto& node) { return std::ranges::count(named, node) > 0; });
        owed_ = std::max<std::int64_t>(owed_ - std::ssize(named), 0);
        has_lost_ = true;
    }
}

/// The nodes are taken before the program is stopped, so that it never stops in vain.
void NodeRange::consider_offer(std::int64_t nodes) {
    const auto extend = [this, nodes](const Reply& time_left) {
        if (is_extending_ || id_.empty() || !repays(nodes, time_left))
            return;
        Jobspec more = jobspec_;
        more.resources.front().count = {1, std::max<std::int64_t>(range_.max - count(), 1)};
        is_extending_ = true;
        server_.allocate(
            PMIX_ALLOC_EXTEND,
            {{PMIX_ALLOC_ID, id_}, {ALLOT_JOBSPEC, to_json(more)}, {PMIX_IMMEDIATE, true}},
            on_the_loop([this](const Reply& grant) {
                is_extending_ = false;
                foreground_.wake();
                if (!grant.ok())
                    return;
                nodes_ = nodes_in(grant);
                on_change_();
            }));
    };
    server_.query(PMIX_TIME_REMAINING, {{PMIX_ALLOC_ID, id_}}, on_the_loop(extend));
}

/// It assumes that the program's speed follows its nodes, and that it needs all its time.
bool NodeRange::repays(std::int64_t more, const Reply& time_left) const {
    const double left = to_number(time_left.text(PMIX_TIME_REMAINING)).value_or(0);
    const auto now = static_cast<double>(count());
    return (left - cost_.count()) * (now + static_cast<double>(more)) > left * now;
}

host::Connection::Callback NodeRange::on_the_loop(Then then) {
    return
        [loop = std::weak_ptr(loop_), then = std::move(then)](pmix_status_t status, Infos infos) {
            if (const auto alive = loop.lock())
                (*alive)->post([loop, then, reply = Reply{status, host::copy_of(infos)}] {
                    if (!loop.expired())
                        then(reply);
                });
        };
}

Reply NodeRange::call(pmix_alloc_directive_t directive, InfoArray request) {
    return wait_for([&](auto done) { server_.allocate(directive, std::move(request), done); });
}

Reply NodeRange::query(const std::string& key, InfoArray qualifiers) {
    return wait_for([&](auto done) { server_.query(key, std::move(qualifiers), done); });
}

Reply NodeRange::wait_for(const std::function<void(host::Connection::Callback)>& send) {
    const auto reply = std::make_shared<std::optional<Reply>>();
    send(on_the_loop([this, reply](const Reply& answer) {
        *reply = answer;
        foreground_.wake();
    }));
    while (!*reply)
        foreground_.wait();
    if ((*reply)->status == PMIX_ERR_UNREACH)
        throw Failure(exit_no_server, "the server has stopped");
    return **reply;
}

} // namespace allot::cli

#include "tools/dispatch/dispatcher.hpp"

#include "include/allot.h"
#include "tools/dispatch/own_grant.hpp"
#include "tools/wire/attributes.hpp"

namespace allot::dispatch {
namespace {

using namespace std::chrono_literals;

constexpr auto grace_at_close = 10s;

/// The same for calls that can share their processes.
std::string kind_of(wire::Submit order) {
    std::erase_if(order.request,
                  [](const wire::RequestAttribute& one) { return one.key == ALLOT_COMMAND; });
    return wire::encode(
        wire::Submit{.request = std::move(order.request), .programs = std::move(order.programs)});
}

} // namespace

Dispatcher::Dispatcher(Hub& hub, std::unique_ptr<SchedulerLink> scheduler)
    : hub_(hub), grants_(std::move(scheduler)), runs_(hub), log_(hub.loop(), grants_.link()),
      tidy_(hub.loop(), [this] { remove_finished(); }) {
    grants_.on_waiting = std::bind_front(&Dispatcher::tell_of_wait, this);
    grants_.on_server_lost = [this] { close(); };
    log_.on_capacity = [this](const wire::Capacity& capacity) {
        for (const auto& [id, enrolled] : enrolled_)
            if (enrolled.watches_capacity)
                enrolled.submitter.send(capacity);
    };
    hub_.roster().on_change = [this](const WorkerNode& node) {
        grants_.follow(node);
        runs_.note_change(node);
    };
    hub_.roster().is_giving_way = std::bind_front(&RunTable::is_giving_way, &runs_);
    hub_.listener = {std::bind_front(&Dispatcher::take_from_peer, this), [this](wire::PeerId peer) {
                         if (const auto submitter = by_peer_.extract(peer))
                             dismiss(submitter.mapped(), 0s);
                         runs_.note_end(peer);
                     }};
}

Dispatcher::~Dispatcher() {
    hub_.listener = {};
    hub_.roster().on_change = [](const WorkerNode& /*node*/) {};
    hub_.roster().is_giving_way = [](const WorkerNode& /*node*/) { return false; };
}

void Dispatcher::take_from_peer(wire::PeerId peer, wire::Message& message) {
    if (const auto submitter = by_peer_.find(peer); submitter != by_peer_.end())
        take(submitter->second, std::move(message));
    else if (auto* inherited = std::get_if<wire::Enrol>(&message))
        by_peer_[peer] = enrol(
            {.inherited = std::move(*inherited),
             .send = [this, peer](const wire::Message& news) { hub_.router().send(peer, news); }});
    else
        runs_.take(peer, message);
}

std::uint64_t Dispatcher::enrol(Submitter submitter) {
    const std::uint64_t id = submitter.id = ++last_id_;
    submitter.nspace = grants_.link().namespace_for(id);
    enrolled_[id].submitter = std::move(submitter);
    log_.follow_capacity();
    if (is_closed_)
        dismiss(id, 0s);
    return id;
}

void Dispatcher::take(std::uint64_t submitter, wire::Message message) {
    const auto found = enrolled_.find(submitter);
    if (found == enrolled_.end())
        return;
    Enrolled& enrolled = found->second;
    wire::handle(
        message, [&](wire::Submit& order) { submit(enrolled, std::move(order)); },
        [&](wire::Leave& /*leave*/) { dismiss(submitter, 0s); },
        [&](wire::Explain& question) { explain(submitter, question); },
        [&](wire::WatchCapacity& /*order*/) {
            enrolled.watches_capacity = true;
            if (const std::optional<wire::Capacity> capacity = log_.capacity())
                enrolled.submitter.send(*capacity);
        },
        [&](wire::AskHistory& /*question*/) {
            log_.send_all(enrolled.submitter.send);
            dismiss(submitter, 0s);
        },
        [&](auto& order) requires requires { order.task; } {
            if (const auto task = enrolled.tasks.find(order.task); task != enrolled.tasks.end())
                task->second->take(message);
        });
}

void Dispatcher::explain(std::uint64_t submitter, const wire::Explain& question) {
    grants_.link().query(
        ALLOT_QUERY_EXPLAIN, wire::infos_of(question.request),
        [this, submitter](const pmix::Reply& reply) {
            if (const auto asker = enrolled_.find(submitter); asker != enrolled_.end())
                asker->second.submitter.send(wire::Explanation{reply.text(ALLOT_QUERY_EXPLAIN)});
        });
}

void Dispatcher::submit(Enrolled& enrolled, wire::Submit order) {
    const wire::TaskId id = order.task;
    if (enrolled.is_dismissed || enrolled.tasks.contains(id))
        return;
    const bool has_slots = order.node.empty();
    std::shared_ptr<SlotSource> source = source_for(enrolled, order);
    auto& task = enrolled.tasks[id] = std::make_unique<SubmittedTask>(
        runs_, enrolled.submitter, std::move(order), std::move(source),
        [this, &enrolled, id, has_slots](wire::Message last) {
            enrolled.submitter.send(last);
            if (has_slots)
                log_.add(last);
            enrolled.tasks.erase(id);
            if (enrolled.is_dismissed)
                tidy_.set(0s);
        });
    task->begin();
}

std::shared_ptr<SlotSource> Dispatcher::source_for(Enrolled& enrolled, const wire::Submit& order) {
    if (!order.node.empty())
        return named_node();
    if (order.options.mode != wire::Mode::reused_call)
        return own_grant(grants_, enrolled.submitter);
    const std::string kind = kind_of(order);
    std::shared_ptr<CallPool>& pool = enrolled.pools[kind];
    if (!pool)
        pool = std::make_shared<CallPool>(runs_, grants_, enrolled.submitter, order,
                                          [this, &enrolled, kind] {
                                              enrolled.pools.erase(kind);
                                              tidy_.set(0s);
                                          });
    return pool;
}

void Dispatcher::dismiss(std::uint64_t submitter, events::Seconds grace) {
    const auto found = enrolled_.find(submitter);
    if (found == enrolled_.end())
        return;
    Enrolled& enrolled = found->second;
    const char* reason = is_closed_ ? "the server has stopped" : "its submitter has gone";
    enrolled.is_dismissed = true;
    // No waiter may start on what the others are about to release.
    for (const bool running : {false, true}) {
        std::vector<wire::TaskId> ids;
        for (const auto& [id, task] : enrolled.tasks)
            if (task->is_running() == running)
                ids.push_back(id);
        for (const wire::TaskId id : ids)
            take(submitter, wire::StopTask{id, grace.count(), reason});
    }
    for (const auto& [kind, pool] : enrolled.pools)
        pool->close();
    tidy_.set(0s);
}

void Dispatcher::close() {
    tidy_.set(0s);
    if (std::exchange(is_closed_, true))
        return;
    for (auto& [id, enrolled] : enrolled_) {
        enrolled.submitter.send(wire::ServerLost{});
        dismiss(id, grace_at_close);
    }
}

void Dispatcher::tell_of_wait(const std::string& nspace, const std::string& name,
                              const std::string& text) {
    for (const auto& [id, enrolled] : enrolled_)
        if (enrolled.submitter.nspace == nspace)
            for (const auto& [number, task] : enrolled.tasks)
                if (task->order().name == name)
                    enrolled.submitter.send(wire::Waiting{number, text});
}

void Dispatcher::remove_finished() {
    std::erase_if(enrolled_, [this](const auto& entry) {
        const auto& [submitter, tasks, pools, is_dismissed, watches_capacity] = entry.second;
        if (!is_dismissed || !tasks.empty() || !pools.empty())
            return false;
        for (const wire::PeerId worker : submitter.keepers)
            hub_.router().send(worker, wire::Forget{submitter.id});
        grants_.link().depart(submitter.nspace);
        submitter.send(wire::Dismiss{});
        return true;
    });
    if (enrolled_.empty())
        on_idle();
}

void close_and_wait(Hub& hub, std::optional<Dispatcher>& dispatcher) {
    const process::Interrupt idle;
    hub.call([&] {
        dispatcher->on_idle = [&idle] { idle.raise(); };
        dispatcher->close();
    });
    process::wait_for_any(std::array{idle.descriptor()});
    hub.call([&] { dispatcher.reset(); });
}

} // namespace allot::dispatch

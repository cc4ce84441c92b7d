#include "tools/dispatch/call_pool.hpp"

#include "include/allot.h"
#include "matcher/text/json.hpp"
#include "tools/dispatch/own_grant.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::dispatch {
namespace {

using namespace std::chrono_literals;
using events::Seconds;

/// Requests double with the grants, so a pool fills a large job in a few rounds, and a growing job
/// is not asked for a node for each call.
constexpr std::size_t fewest_requests = 16;
constexpr auto between_looks = 250ms;
/// So that two pools which take turns still get work done between the starts of their processes.
constexpr auto shortest_turn = 1s;
/// A borrowed node is paid for while a process idles on it.
constexpr auto longest_idle = 60s;
constexpr auto time_to_exit = 5s;

} // namespace

CallPool::CallPool(RunTable& runs, StepGrants& grants, Submitter& submitter,
                   const wire::Submit& model, std::function<void()> on_empty)
    : runs_(runs), grants_(grants), submitter_(submitter), model_(model),
      on_empty_(std::move(on_empty)), advance_(runs.hub.loop(), [this] { advance(); }),
      look_(runs.hub.loop(), [this] { look_at_queue(); }) {
    model_.options = {.mode = wire::Mode::end_of_calls,
                      .time_limit = Seconds{time_to_exit}.count()};
    model_.name += '.';
}

void CallPool::request(SubmittedTask& task) {
    waiting_.emplace(task.order().task, &task);
    advance_.set(0s);
}

void CallPool::withdraw(SubmittedTask& task) {
    waiting_.erase(task.order().task);
    advance_.set(0s);
    task.refuse({});
}

void CallPool::exchange(SubmittedTask& task, const std::string& node, const std::string& /*why*/) {
    if (!grants_.is_set_aside(node))
        excluded_.insert(node);
    vacate(task).must_end = true;
    request(task);
}

void CallPool::give_back(SubmittedTask& task, wire::Finished outcome) {
    Grant& grant = vacate(task);
    grant.idle_since = Clock::now();
    grant.must_end |= outcome.is_lost;
    advance_.set(0s);
    task.finish(std::move(outcome));
}

void CallPool::close() {
    is_closed_ = true;
    advance_.set(0s);
}

CallPool::Grant& CallPool::vacate(const SubmittedTask& task) {
    Grant& grant = *by_call_.extract(&task).mapped();
    grant.call = nullptr;
    idle_.insert(grant.number);
    return grant;
}

/// It runs from the loop alone, so no callback finds the lists half changed.
void CallPool::advance() {
    for (auto next = idle_.begin(); next != idle_.end();) {
        const std::uint64_t number = *next;
        Grant& grant = held_.at(number);
        if (grant.must_end || (is_closed_ && waiting_.empty())) {
            idle_.erase(next);
            end_process(grant);
        } else if (!waiting_.empty()) {
            idle_.erase(next);
            grant.call = waiting_.extract(waiting_.begin()).mapped();
            by_call_[grant.call] = &grant;
            grant.call->run_on(grant.step->allocation, grant.step->slots);
        }
        next = idle_.upper_bound(number);
    }
    adjust_requests();
    if (is_empty() && waiting_.empty())
        std::function{on_empty_}();
}

void CallPool::adjust_requests() {
    const std::size_t wanted = std::min(waiting_.size(), std::max(held_.size(), fewest_requests));
    while (requests_.size() - cancelled_.size() < wanted)
        ask();
    for (auto newest = requests_.rbegin(); requests_.size() - cancelled_.size() > wanted; ++newest)
        cancel(*newest);
}

void CallPool::cancel(std::uint64_t request) {
    if (cancelled_.insert(request).second)
        grants_.cancel(submitter_.nspace, fmt::format("{}{}", model_.name, request));
}

void CallPool::ask() {
    const std::uint64_t number = ++last_request_;
    requests_.insert(number);
    const auto was_wanted = [this, number] {
        requests_.erase(number);
        advance_.set(0s);
        return cancelled_.erase(number) == 0;
    };
    grants_.ask(
        {submitter_.nspace, fmt::format("{}{}", model_.name, number),
         request_of(model_, excluded_)},
        [this, was_wanted](HeldStep& step) { take_grant(step, was_wanted()); },
        [this, was_wanted](const wire::Refused& refused) {
            if (was_wanted())
                take_refusal(refused);
        });
}

void CallPool::take_grant(HeldStep& step, bool is_wanted) {
    const std::uint64_t number = ++last_grant_;
    Grant& grant = held_[number] = {.number = number, .step = &step, .must_end = !is_wanted};
    idle_.insert(number);
    step.on_stop = [this, &grant](const IdSet& /*ranks*/, Seconds grace) {
        grant.must_end = true;
        advance_.set(0s);
        if (grant.call != nullptr)
            grant.call->stop(grace, grant.step->why_stopped());
    };
    if (!look_.is_set())
        look_.set(between_looks);
}

void CallPool::take_refusal(const wire::Refused& refused) {
    if (!waiting_.empty())
        waiting_.extract(waiting_.begin()).mapped()->refuse(refused);
}

void CallPool::end_process(Grant& grant) {
    const auto done = [this, &grant](const auto&...) { release(grant); };
    grant.ending = std::make_unique<TaskRun>(
        runs_, submitter_, model_, grant.step->allocation, grant.step->slots,
        TaskRun::Callbacks{[](const std::string& /*node*/) { return false; },
                           [](const wire::Started& /*started*/) {}, [](const IdSet& /*ranks*/) {},
                           done, done});
    grant.ending->begin();
}

void CallPool::release(Grant& grant) {
    ++endings_;
    grants_.end(*grant.step, 0, [this] {
        --endings_;
        advance_.set(0s);
    });
    held_.erase(std::uint64_t{grant.number});
}

void CallPool::look_at_queue() {
    if (held_.empty())
        return;
    grants_.link().query(ALLOT_QUERY_LIST, {},
                         [pool = weak_from_this(), asked = Clock::now()](const pmix::Reply& reply) {
                             const auto self = pool.lock();
                             if (!self)
                                 return;
                             if (reply.ok())
                                 self->yield_to(reply.text(ALLOT_QUERY_LIST));
                             // A long queue is slow to list.
                             self->look_.set(
                                 std::max<Seconds>(between_looks, 10 * (Clock::now() - asked)));
                         });
}

void CallPool::yield_to(const std::string& listing) {
    const Json list = parse_json(listing);
    const Clock::time_point now = Clock::now();
    const double next_calls_wait =
        waiting_.empty() ? -1 : Seconds{now - waiting_.begin()->second->submitted()}.count();
    const auto is_ours = [&](const Json& waiter) {
        return waiter["nspace"] == submitter_.nspace &&
               waiter["name"].get<std::string>().starts_with(model_.name);
    };
    // Waiters come in the order of service, so one that is ahead of ours goes first whatever its
    // age.
    bool is_ahead = true;
    const bool must_yield = std::ranges::any_of(list["waiting"], [&](const Json& waiter) {
        is_ahead = is_ahead && !is_ours(waiter);
        const bool wants_resources = waiter["cause"] == "resources" ||
                                     waiter["cause"] == "reserved" || waiter["cause"] == "cap";
        return !is_ours(waiter) && wants_resources &&
               (is_ahead ||
                list["now"].get<double>() - waiter["since"].get<double>() > next_calls_wait);
    });
    for (auto& [number, grant] : held_) {
        const bool is_idle = grant.call == nullptr && waiting_.empty();
        grant.must_end |= (must_yield && (is_idle || now - grant.granted > shortest_turn)) ||
                          (is_idle && now - grant.idle_since > longest_idle);
    }
    // Our requests are older than the calls that they now stand for, and go to the back.
    if (must_yield && !is_ahead)
        for (const std::uint64_t number : requests_)
            cancel(number);
    advance_.set(0s);
}

} // namespace allot::dispatch

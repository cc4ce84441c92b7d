#include "test/queue/trial.hpp"

#include "include/allot.h"
#include "plugin/schedule/scheduler.hpp"
#include "plugin/store/store.hpp"
#include "test/queue/promises.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::referee {
namespace {

constexpr Time first_second = 1000;
constexpr const char* operator_key = "sesame";

const plugin::Configuration& configuration() {
    static const plugin::Configuration parsed = plugin::parse_configuration(R"(
version: 1
nodes: {hosts: "n[0-5]", cores: 4, memory: 8 GB}
queues:
  q1: {requires: "host:n[0-3]"}
  q2: {requires: "host:n[4-5]"}
  q3: {requires: "host:n[2-5]"}
)",
                                                                            "cluster.yaml");
    return parsed;
}

plugin::Settings settings_of(const Config& config) {
    return {.search = {config.packs ? Policy::pack : Policy::low},
            .grace = static_cast<double>(config.grace),
            .operator_key = operator_key,
            .user_max = {.cores = config.user_max_cores},
            .order =
                config.favours_short ? plugin::OrderName::short_first : plugin::OrderName::fifo,
            .depth = static_cast<std::size_t>(config.depth)};
}

Use use_of(const Cluster& cluster, const std::vector<Hold>& holds) {
    Use use;
    for (const Hold& hold : holds) {
        if (!cluster.is_host(hold.location))
            continue;
        Share& share = use.nodes[cluster.location(hold.location).id];
        share.is_used = true;
        share.gibibytes += static_cast<int>(hold.amount / gibibyte);
        for (PartId id = hold.begin; hold.use == allot::Use::whole && id < hold.end; ++id) {
            const Part& part = cluster.part({hold.location, id});
            share.gibibytes += static_cast<int>(part.size / gibibyte);
            if (part.type == cluster.known().core)
                share.cores.set(part.id);
        }
    }
    return use;
}

Possessions possessions_of(const plugin::Allocation& allocation) {
    const Cluster& cluster = *configuration().cluster;
    const plugin::Holding& holding = allocation.holding;
    Possessions has{use_of(cluster, holding.holds()), {}, allocation.terms.free_at};
    for (const plugin::Loan& loan : holding.loans())
        has.loans.push_back({loan.due, use_of(cluster, loan.holds)});
    return has;
}

InfoArray attributes_of(const Action& action) {
    const Shape& shape = action.shape;
    InfoArray infos;
    if (shape.most > 0)
        infos.add(PMIX_ALLOC_NUM_NODES, fmt::format("{}-{}", shape.count, shape.most))
            .add(ALLOT_ELASTIC, true);
    else if (shape.kind == Shape::whole_nodes || shape.kind == Shape::shared_nodes)
        infos.add(PMIX_ALLOC_NUM_NODES, shape.count);
    if (shape.kind == Shape::shared_nodes || shape.kind == Shape::slots)
        infos.add(PMIX_NUM_SLOTS, shape.count).add(PMIX_CPUS_PER_PROC, shape.cores);
    if (shape.gibibytes > 0)
        infos.add(PMIX_ALLOC_MEM_SIZE, shape.gibibytes * 1024);
    if (action.seconds > 0)
        infos.add(PMIX_ALLOC_TIME, action.seconds);
    if (action.kind == Action::create && action.queue != 0)
        infos.add(PMIX_ALLOC_QUEUE, fmt::format("q{}", action.queue));
    return infos;
}

std::string text_of(const Request& request) {
    const Action& action = request.action;
    std::string text = action.shape.text();
    const auto add = [&](const char* what, auto value) {
        text += value == 0 ? "" : fmt::format(", {} {}", what, value);
    };
    add("seconds", action.seconds);
    add("queue", action.queue);
    add("user", action.user);
    add("priority", action.priority);
    add("begin", request.begin);
    add("after", request.after);
    return action.is_preemptible ? text + ", preemptible" : text;
}

template <class Map>
const typename Map::value_type* picked(const Map& map, unsigned pick) {
    return map.empty() ? nullptr : &*std::next(map.begin(), pick % map.size());
}

/// Puts actions to the scheduler, and all that it says to the books.
class Trial final : plugin::Listener {
public:
    explicit Trial(const Config& config) : books_(config), promises_(books_) {
        start(first_second, {});
        books_.advance(first_second);
    }

    Verdict play(const std::vector<Action>& actions) {
        for (const Action& action : actions)
            act(action);
        serve_everyone();
        return {books_.fault(), std::move(transcript_), guarantees_met_, std::move(schedule_)};
    }

private:
    void act(const Action& action) {
        if (!books_.fault().empty())
            return;
        if (action.kind == Action::pass_time)
            return pass(action.seconds);
        if (action.kind == Action::create)
            create(action);
        else if (action.kind == Action::drain || action.kind == Action::undrain)
            drain(static_cast<int>(action.pick % node_count), action.kind == Action::drain);
        else if (action.kind == Action::cancel)
            cancel(action.pick);
        else if (action.kind == Action::look_again)
            scheduler_->look_again();
        else if (action.kind == Action::reload || action.kind == Action::restart)
            interrupt(action.kind == Action::restart);
        else if (const auto* job = picked(books_.jobs(), action.pick))
            change(job->first, job->second, action);
        audit();
    }

    void start(Time now, const plugin::Snapshot& saved) {
        plugin::Listener& listener = *this;
        scheduler_.emplace(configuration(), settings_of(books_.config()), listener, now, saved,
                           true);
    }

    /// A caller that waits does not outlast a restart, and a request to shrink is made anew.
    void interrupt(bool restarts) {
        if (!restarts || !scheduler_->waiters().changes().empty() ||
            std::ranges::any_of(books_.jobs(),
                                [](const auto& job) { return job.second.nodes_owed > 0; })) {
            say("reload");
            return scheduler_->reload(configuration());
        }
        say("restart");
        if (!store_)
            store_.emplace(folder_.path("state"));
        store_->save(scheduler_->saves().begin());
        start(books_.now(), store_->load());
    }

    void create(const Action& action) {
        Request request{action, ++last_ticket_};
        AllocRequest asked = parse_request(PMIX_ALLOC_NEW, attributes_of(action), {0});
        if (action.begins_in > 0)
            asked.begin = request.begin = books_.now() + action.begins_in;
        if (const auto* job = action.depends ? picked(books_.jobs(), action.pick) : nullptr)
            asked.after = {{request.after = job->first}};
        asked.priority = action.priority;
        asked.no_wait = true;
        asked.preemptible = action.is_preemptible;
        say(fmt::format("request {}: {}", request.ticket, text_of(request)));
        books_.submit(request);
        submit(request.ticket, action.user, std::move(asked));
    }

    void change(Id number, const Job& job, Action action) {
        const int user = job.action.user;
        AllocRequest asked{.directive = Directive::release};
        if (action.kind == Action::extend || action.kind == Action::reacquire) {
            if (job.end == never || action.kind == Action::reacquire)
                action.seconds = 0;
            if (job.action.shape.most > 0 && action.shape.kind != Shape::nothing)
                action.shape = {Shape::whole_nodes, 1};
            if (action.kind == Action::extend ? action.seconds + action.shape.count == 0
                                              : job.loans.empty())
                return;
            action.queue = job.action.queue;
            action.user = user;
            action.priority = job.action.priority;
            const bool extends = action.kind == Action::extend;
            asked = extends ? parse_request(PMIX_ALLOC_EXTEND, attributes_of(action), {0})
                            : AllocRequest{.directive = Directive::reacquire};
            const Request request{action, ++last_ticket_, number};
            say(fmt::format("request {}: {} {}", request.ticket,
                            extends ? "extend " + text_of(request) + ", for" : "reacquire",
                            number));
            books_.submit(request);
        } else {
            if (action.kind != Action::release && (job.held.used().none() || job.has_expired))
                return;
            asked.part.node_count = action.kind == Action::release ? 0 : 1;
            asked.lend = action.kind == Action::lend_node ? action.seconds : 0;
            say(fmt::format("release {} of {}{}", asked.part.node_count == 0 ? "all" : "a node",
                            number, asked.lend > 0 ? fmt::format(" for {} s", asked.lend) : ""));
            promises_.note_change(number);
            // Its extensions are refused before the release is answered.
            if (action.kind == Action::release ||
                (action.kind == Action::release_node && job.loans.empty() &&
                 job.held.used().count() == 1))
                books_.release(number);
            ++last_ticket_;
        }
        asked.allocation_id = std::to_string(number);
        submit(last_ticket_, user, std::move(asked));
    }

    void cancel(unsigned pick) {
        const auto* waiter = picked(books_.waiters(), pick);
        if (!waiter)
            return;
        say(fmt::format("cancel request {}", waiter->first));
        const std::string name = std::to_string(waiter->first);
        books_.cancel(waiter->first);
        submit(++last_ticket_, 0, {.directive = Directive::cancel, .request_id = name});
    }

    void drain(int node, bool drains) {
        if (books_.is_drained(node) == drains)
            return;
        say(fmt::format("{} n{}", drains ? "drain" : "undrain", node));
        books_.drain(node, drains);
        if (drains)
            promises_.note_drain(Nodes().set(node));
        AllocRequest asked{.directive = drains ? Directive::drain : Directive::undrain};
        asked.part.nodes = {fmt::format("n{}", node)};
        submit(++last_ticket_, 0, std::move(asked));
    }

    void submit(Id ticket, int user, AllocRequest asked) {
        if (asked.directive != Directive::cancel)
            asked.request_id = std::to_string(ticket);
        asked.operator_key = operator_key;
        scheduler_->submit({ticket, {"job", 0, static_cast<uid_t>(user)}, std::move(asked)});
    }

    /// Stops at the scheduler's deadlines, as its timer would, and at the referee's own.
    void pass(int seconds) {
        const Time until = books_.now() + seconds;
        while (books_.now() < until && books_.fault().empty()) {
            Time next = std::clamp(scheduler_->next_deadline(), books_.now(), until);
            for (const auto& [ticket, start] : guarantees_)
                next = std::min(next, start);
            books_.advance(next);
            scheduler_->tick(next);
            audit();
        }
    }

    /// A steady stream of small jobs must not keep anybody waiting for ever.
    void serve_everyone() {
        constexpr int stride = 5;
        constexpr int longest_stay = 4;
        say("every allocation will end, and small jobs keep coming");
        for (int node = 0; node < node_count; ++node)
            act({Action::undrain, static_cast<unsigned>(node)});
        const Id last_to_serve = last_ticket_;
        const auto is_done = [&] {
            return books_.waiters().empty() || books_.waiters().begin()->first > last_to_serve;
        };
        // Short jobs may pass a waiter for an hour, since no limit here is longer than that.
        if (books_.config().favours_short)
            act({Action::pass_time, 0, 3600});
        std::map<Id, int> strides_stayed;
        for (int strides = 0; strides < 400 && !is_done() && books_.fault().empty(); ++strides) {
            if (strides % 2 == 0)
                act({Action::create, 0, stride * longest_stay, {Shape::whole_nodes, 1}, 0, 3});
            for (unsigned index = books_.jobs().size(); index-- > 0;)
                if (index < books_.jobs().size() &&
                    ++strides_stayed[picked(books_.jobs(), index)->first] >= longest_stay)
                    act({Action::release, index});
            act({Action::pass_time, 0, stride});
        }
        if (!is_done())
            books_.require(
                false, fmt::format("request {} is never served", books_.waiters().begin()->first));
    }

    void audit() {
        while (scheduler_->has_backfill() || scheduler_->next_deadline() <= books_.now()) {
            scheduler_->tick(books_.now());
            scheduler_->backfill();
        }
        Guarantees now;
        for (const auto& [place, ticket] : scheduler_->waiters().all())
            if (const auto& waiter = scheduler_->waiters().at(ticket);
                waiter.standing == plugin::Standing::guaranteed)
                now[std::stoull(waiter.request.request_id)] =
                    scheduler_->wait_status().guaranteed_start(waiter);
        for (const auto& [ticket, start] : now)
            if (!guarantees_.contains(ticket) || guarantees_.at(ticket) != start)
                say(fmt::format("    request {} is guaranteed {}", ticket, start));
        for (const auto& [ticket, start] : guarantees_)
            if (!now.contains(ticket) && books_.waiters().contains(ticket))
                say(fmt::format("    request {} loses its guarantee", ticket));
        guarantees_ = std::move(now);
        if (books_.fault().empty())
            promises_.audit(guarantees_);
    }

    void answer(const plugin::Answer& answer) override {
        const Id ticket = answer.pending.ticket;
        const Id number = answer.pending.number;
        if (!books_.fault().empty())
            return;
        if (!books_.waiters().contains(ticket)) {
            books_.require(answer.status == PMIX_SUCCESS, "refused: " + answer.reason.text());
            if (answer.allocation)
                books_.shrink(number, possessions_of(*answer.allocation));
        } else if (answer.allocation || answer.status != PMIX_SUCCESS) {
            decide(ticket, number, answer.allocation, answer.reason.text());
        }
    }

    /// With no allocation it is refused.
    void decide(Id ticket, Id number, const plugin::Allocation* allocation,
                std::string_view reason) {
        if (!allocation) {
            say(fmt::format("    request {} is refused: {}", ticket, reason));
            schedule_ += fmt::format("{}: {} is refused\n", books_.now(), ticket);
            return books_.refuse(ticket, number);
        }
        const Possessions has = possessions_of(*allocation);
        say(fmt::format("    request {} is granted: {} has {}", ticket, number, has.held.text()));
        schedule_ += fmt::format("{}: {} has {}\n", books_.now(), ticket, has.held.text());
        guarantees_met_ += guarantees_.contains(ticket) ? 1 : 0;
        promises_.note_grant(books_.waiters().at(ticket), has.held);
        books_.grant(ticket, number, has);
    }

    void notify(const plugin::Notice& notice) override {
        const Id number = notice.number;
        const int nodes = static_cast<int>(notice.node_count);
        if (!books_.fault().empty())
            return;
        if (notice.code == ALLOT_EVENT_DECIDED) {
            decide(std::stoull(notice.name), number, scheduler_->ledger().find(number),
                   notice.reason);
        } else if (notice.code == ALLOT_EVENT_EXPIRED) {
            say(fmt::format("    {} expires", number));
            books_.expire(number);
        } else if (notice.code == ALLOT_EVENT_PREEMPTED) {
            say(fmt::format("    {} is preempted", number));
            promises_.note_preemption(number);
            books_.preempt(number);
        } else if (notice.code == ALLOT_EVENT_SHRINK) {
            say(fmt::format("    {} is asked to give back {}", number, nodes));
            books_.ask_back(number, nodes);
        } else if (notice.code == ALLOT_EVENT_OFFER) {
            books_.offer(number, nodes);
        } else if (notice.code == ALLOT_EVENT_NODES_LOST) {
            say(fmt::format("    {} loses {}", number, notice.nodes));
            Nodes lost;
            for (int node = 0; node < node_count; ++node)
                lost[node] = notice.nodes.find(fmt::format("n{}", node)) != std::string::npos;
            promises_.note_change(number);
            books_.take_back(number, lost);
        }
    }

    void expire(const Cluster&, const plugin::Allocation&) override {}
    void log(plugin::Severity, std::string) override {}
    void say(const std::string& line) { transcript_ += fmt::format("{} {}\n", books_.now(), line); }

    Books books_;
    Promises promises_;
    std::string transcript_;
    Guarantees guarantees_;
    Id last_ticket_ = 0;
    int guarantees_met_ = 0;
    std::string schedule_;
    test::ScratchFolder folder_;
    std::optional<plugin::Store> store_;
    std::optional<plugin::Scheduler> scheduler_;
};

} // namespace

Verdict play(const Scenario& scenario) {
    std::vector<Action> undisturbed = scenario.actions;
    for (Action& action : undisturbed)
        if (action.kind == Action::reload || action.kind == Action::restart)
            action.kind = Action::look_again;
    Verdict expected = Trial(scenario.config).play(undisturbed);
    if (!expected.fault.empty())
        return expected;
    Verdict verdict = Trial(scenario.config).play(scenario.actions);
    if (verdict.fault.empty() && verdict.schedule != expected.schedule) {
        verdict.fault = "the schedule would have been another without reloads and restarts";
        verdict.transcript += "Without them:\n" + expected.transcript;
    }
    return verdict;
}

Scenario reduce(Scenario scenario) {
    const auto attempt = [&](const auto& edit) {
        Scenario simpler = scenario;
        edit(simpler);
        if (!play(simpler).fault.empty())
            scenario = std::move(simpler);
    };
    for (std::size_t stretch = scenario.actions.size() / 2; stretch > 0; stretch /= 2)
        for (std::size_t end = scenario.actions.size(); end >= stretch; end -= stretch)
            attempt([&](Scenario& one) {
                const auto last = one.actions.begin() + static_cast<std::ptrdiff_t>(end);
                one.actions.erase(last - static_cast<std::ptrdiff_t>(stretch), last);
            });
    for (int Action::*field : {&Action::user, &Action::priority, &Action::begins_in})
        attempt([&](Scenario& one) {
            for (Action& action : one.actions)
                action.*field = 0;
        });
    for (int Config::*field : {&Config::grace, &Config::user_max_cores})
        attempt([&](Scenario& one) { one.config.*field = 0; });
    attempt([](Scenario& one) { one.config.favours_short = false; });
    return scenario;
}

} // namespace allot::referee

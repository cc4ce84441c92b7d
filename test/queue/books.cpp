#include "test/queue/books.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::referee {
namespace {

Use difference(const Use& after, const Use& before) {
    Use added;
    for (int node = 0; node < node_count; ++node) {
        Share& share = added.nodes[node];
        share.cores = after.nodes[node].cores & ~before.nodes[node].cores;
        share.gibibytes = after.nodes[node].gibibytes - before.nodes[node].gibibytes;
        share.is_used = share.cores.any() || share.gibibytes != 0;
    }
    return added;
}

int count(Nodes nodes) {
    return static_cast<int>(nodes.count());
}

} // namespace

Use Possessions::lent() const {
    Use all;
    for (const Loan& loan : loans)
        all += loan.use;
    return all;
}

Use Possessions::owned() const {
    return lent() += held;
}

void Books::require(bool holds, const std::string& otherwise) {
    if (!holds && fault_.empty())
        fault_ = otherwise;
}

void Books::advance(Time now) {
    for (const auto& [number, end] : unannounced_)
        require(end >= now, fmt::format("the expiry of {} was never announced", number));
    now_ = now;
    std::erase_if(jobs_, [&](const auto& entry) {
        const auto& [number, job] = entry;
        require(job.has_expired || job.end >= now, fmt::format("{} outlasts its limit", number));
        if (job.free_at <= now && !job.has_expired)
            unannounced_[number] = job.end;
        return job.free_at <= now;
    });
}

Use Books::held() const {
    Use all;
    for (const auto& [number, job] : jobs_)
        all += job.held;
    return all;
}

Use Books::owned_after(Time time) const {
    Use all;
    for (const auto& [number, job] : jobs_)
        if (job.free_at > time)
            all += job.owned();
    return all;
}

int Books::cores_of(int user) const {
    int cores = 0;
    for (const auto& [number, job] : jobs_)
        cores += job.action.user == user ? job.owned().cores() : 0;
    return cores;
}

Nodes Books::allowed(const Request& request) const {
    Nodes nodes = nodes_of_queue[request.action.queue] & ~drained_;
    if (jobs_.contains(request.number) && request.action.shape.kind != Shape::slots)
        nodes &= ~jobs_.at(request.number).owned().used();
    return nodes;
}

Time Books::end_of(const Request& request, Time start) const {
    if (request.number != 0)
        return jobs_.at(request.number).end + request.action.seconds;
    return request.action.seconds == 0 ? never : start + request.action.seconds;
}

bool Books::is_free_of_dependencies(const Request& request) const {
    return request.after == 0 || released_.contains(request.after);
}

bool Books::is_recalling(Id lender) const {
    return std::ranges::any_of(waiters_, [&](const auto& entry) {
        return entry.second.action.kind == Action::reacquire && entry.second.number == lender;
    });
}

void Books::grant(Id ticket, Id number, const Possessions& now) {
    const Request request = waiters_.at(ticket);
    const bool is_new = request.number == 0;
    require(is_new != jobs_.contains(number), fmt::format("{} is not there to be granted", number));
    if (!fault_.empty())
        return;
    const Time end =
        request.action.kind == Action::reacquire ? jobs_.at(number).end : end_of(request, now_);
    const Use added = difference(now.held, is_new ? Use{} : jobs_.at(number).held);
    require(!added.collides_with(held()), fmt::format("{} gets what is held already", number));
    if (request.action.kind == Action::reacquire)
        require(now.loans.empty() && added.text() == jobs_.at(number).lent().text(),
                fmt::format("{} does not get back what it lent", number));
    else
        check_placement(request, added);
    waiters_.erase(ticket);

    Job& job = jobs_[number];
    if (request.action.kind == Action::reacquire)
        require(now.free_at == job.free_at, fmt::format("{} has another grace period", number));
    static_cast<Possessions&>(job) = now;
    job.end = end;
    if (is_new)
        job.action = request.action;
    require(config_.user_max_cores == 0 || cores_of(job.action.user) <= config_.user_max_cores,
            fmt::format("{} takes its user past the cap", number));
    check_loans();
    if (request.action.kind != Action::reacquire)
        check_grace_period(number, job);
}

void Books::check_placement(const Request& request, const Use& added) {
    const Shape& shape = request.action.shape;
    const int copies = shape.most > 0 ? count(added.used()) : shape.count;
    int gibibytes = 0;
    for (const Share& share : added.nodes)
        gibibytes += share.gibibytes;
    const int each = shape.kind == Shape::whole_nodes ? gibibytes_in_node : shape.gibibytes;
    require(copies >= shape.count && copies <= std::max(shape.count, shape.most) &&
                added.cores() == copies * shape.cores && gibibytes == copies * each &&
                (shape.kind == Shape::slots || count(added.used()) == copies),
            fmt::format("request {} gets another shape than it asked for", request.ticket));
    require(
        (added.used() & ~allowed(request)).none(),
        fmt::format("request {} gets a node that is drained or not its queue's", request.ticket));
    require(now_ >= request.begin && is_free_of_dependencies(request) && !request.is_cancelled,
            fmt::format("request {} starts before it may", request.ticket));
    if (shape.most > copies && waiters_.size() == 1 && config_.user_max_cores == 0)
        require(!Shape{shape.kind, copies + 1}.fits(owned_after(now_), allowed(request)),
                fmt::format("request {} could have had more nodes", request.ticket));
}

/// When a loan is due, it must fit beside all who may still be there.
void Books::check_loans() {
    for (const auto& [lender_number, lender] : jobs_) {
        for (const Loan& loan : lender.loans) {
            Use staying;
            for (const auto& [other_number, other] : jobs_)
                if (other.end > loan.due && other_number != lender_number)
                    staying += other.held;
            require(!loan.use.collides_with(staying),
                    fmt::format("what {} has lent is held past the time it is due", lender_number));
        }
    }
}

/// A borrower's stops when the loan is due.
void Books::check_grace_period(Id number, const Job& job) {
    const bool is_borrower = std::ranges::any_of(jobs_, [&](const auto& lender) {
        return lender.first != number && (lender.second.lent().used() & job.held.used()).any();
    });
    require(job.free_at == job.end + config_.grace ||
                (job.end <= job.free_at && job.free_at < job.end + config_.grace && is_borrower),
            fmt::format("{} has the wrong grace period", number));
}

bool Books::may_refuse(const Request& request) const {
    const Shape& shape = request.action.shape;
    const auto job = jobs_.find(request.number);
    if (request.is_cancelled || failed_.contains(request.after))
        return true;
    if (request.number == 0)
        return !shape.fits({}, nodes_of_queue[request.action.queue]) ||
               (config_.user_max_cores != 0 && shape.total_cores() > config_.user_max_cores);
    if (job == jobs_.end() || job->second.end <= now_ || released_.contains(request.number))
        return true;
    if (request.action.kind == Action::reacquire)
        return job->second.loans.empty();
    if (shape.kind == Shape::nothing) // Time is refused only for somebody else's sake.
        return waiters_.size() > 1 || owned_after(now_).cores() != held().cores() ||
               std::ranges::any_of(jobs_,
                                   [](const auto& one) { return !one.second.loans.empty(); });

    const Use own = job->second.owned();
    const Nodes nodes = nodes_of_queue[request.action.queue] &
                        (shape.kind == Shape::slots ? all_nodes : ~own.used());
    const bool may_be_deadlocked = std::ranges::any_of(waiters_, [&](const auto& entry) {
        return entry.second.number != 0 && entry.second.number != request.number;
    });
    return !shape.fits(own, nodes) || may_be_deadlocked ||
           (config_.user_max_cores != 0 &&
            own.cores() + shape.total_cores() > config_.user_max_cores);
}

void Books::refuse(Id ticket, Id number) {
    const Request& request = waiters_.at(ticket);
    require(may_refuse(request), fmt::format("request {} is refused for no good reason", ticket));
    if (request.number == 0 && number != 0)
        failed_.insert(number);
    waiters_.erase(ticket);
}

void Books::shrink(Id number, const Possessions& left) {
    Job& job = jobs_.at(number);
    require(difference(left.owned(), job.owned()).cores() == 0,
            fmt::format("{} grows by a release", number));
    job.nodes_owed -= count(job.owned().used()) - count(left.owned().used());
    static_cast<Possessions&>(job) = left;
}

void Books::release(Id number) {
    (jobs_.at(number).has_expired ? failed_ : released_).insert(number);
    jobs_.erase(number);
}

void Books::expire(Id number) {
    failed_.insert(number);
    if (unannounced_.erase(number) != 0)
        return;
    require(jobs_.contains(number) && jobs_.at(number).end == now_,
            fmt::format("{} expires at the wrong time", number));
    if (jobs_.contains(number))
        jobs_.at(number).has_expired = true;
}

void Books::preempt(Id number) {
    Job& job = jobs_.at(number);
    const auto gains = [&](const auto& entry) {
        const Request& waiter = entry.second;
        return waiter.action.priority > job.action.priority && is_free_of_dependencies(waiter) &&
               (allowed(waiter) & job.owned().used()).any();
    };
    require(job.action.is_preemptible && std::ranges::any_of(waiters_, gains),
            fmt::format("{} is preempted, but for nobody who may", number));
    job.end = now_;
    job.free_at = std::min(job.free_at, now_ + config_.grace);
    advance(now_);
}

void Books::ask_back(Id number, int nodes) {
    Job& job = jobs_.at(number);
    require(job.action.shape.most > 0 && !waiters_.empty() && nodes > 0 &&
                count(job.owned().used()) - nodes >= job.action.shape.count,
            fmt::format("{} is asked for {} nodes that it need not give", number, nodes));
    job.nodes_owed = nodes;
    job.owed_by = now_ + config_.grace;
}

void Books::take_back(Id number, Nodes nodes) {
    Job& job = jobs_.at(number);
    require(count(nodes) <= job.nodes_owed && now_ >= job.owed_by,
            fmt::format("{} loses nodes that it was not asked for in time", number));
    job.nodes_owed = 0;
    for (int node = 0; node < node_count; ++node)
        if (nodes[node])
            job.held.nodes[node] = {};
    if (job.owned().used().none())
        release(number);
}

void Books::offer(Id number, int nodes) {
    const Job& job = jobs_.at(number);
    require(Shape{Shape::whole_nodes, nodes}.fits(held(), allowed({job.action, 0, number})) &&
                count(job.owned().used()) + nodes <= job.action.shape.most,
            fmt::format("{} is offered {} nodes that it cannot have", number, nodes));
}

} // namespace allot::referee

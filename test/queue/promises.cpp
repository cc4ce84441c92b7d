#include "test/queue/promises.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::referee {
namespace {

bool is_new(const Request& request) {
    return request.action.kind == Action::create;
}

bool has_begin_time(const Request& request) {
    return request.action.begins_in > 0;
}

bool may_meet(const Request& a, const Request& b) {
    return (nodes_of_queue[a.action.queue] & nodes_of_queue[b.action.queue]).any();
}

/// Whether `a` may go before `b` for a better reason than having come first.
bool may_outrank(const Request& a, const Request& b, const Config& config) {
    if (a.action.priority != b.action.priority)
        return a.action.priority > b.action.priority;
    return config.favours_short && a.ticket != b.ticket && !has_begin_time(a) && !has_begin_time(b);
}

bool may_go_first(const Request& a, const Request& b, const Config& config) {
    return may_outrank(a, b, config) ||
           (a.action.priority == b.action.priority &&
            (a.ticket < b.ticket || (config.favours_short && a.ticket != b.ticket)));
}

Use whole(Nodes nodes) {
    Use use;
    for (int node = 0; node < node_count; ++node)
        if (nodes[node])
            use.nodes[node] = {~0U, gibibytes_in_node, true};
    return use;
}

} // namespace

void Promises::note_grant(const Request& request, const Use& held) {
    granted_.push_back(request);
    note_change(request.number);
    if (const auto promise = promised_.find(request.ticket); promise != promised_.end())
        books_.require(books_.now() <= promise->second || is_excused(request),
                       fmt::format("request {} starts later than guaranteed", request.ticket));
    if (!is_new(request) || promised_.contains(request.ticket) || has_begin_time(request))
        return;

    // Nobody knows which nodes will come free first, so all that would do are kept.
    const Use before = books_.owned_after(books_.now());
    for (const auto& [ticket, waiter] : books_.waiters())
        if (ticket < request.ticket && promised_.contains(ticket) &&
            promised_.at(ticket) == never && is_new(waiter) && !has_begin_time(waiter) &&
            waiter.action.shape.kind == Shape::whole_nodes && !is_excused(waiter))
            if ((held.used() & ~before.used() & books_.allowed(waiter)).any())
                overtaken_[ticket] = request.ticket;
}

bool Promises::is_excused(const Request& waiter) const {
    const Config& config = books_.config();
    const auto displaces = [&](const Request& other) {
        return may_outrank(other, waiter, config) &&
               (may_meet(other, waiter) ||
                (config.user_max_cores != 0 && other.action.user == waiter.action.user));
    };
    return (drained_ & nodes_of_queue[waiter.action.queue]).any() ||
           (waiter.number != 0 && std::ranges::count(changed_, waiter.number) > 0) ||
           std::ranges::any_of(granted_, displaces) ||
           std::ranges::any_of(books_.waiters(),
                               [&](const auto& entry) { return displaces(entry.second); });
}

void Promises::audit(const Guarantees& guarantees) {
    guarantees_ = guarantees;
    for (const auto& [ticket, waiter] : books_.waiters()) {
        check_is_kept(waiter);
        if (waiter.action.kind == Action::reacquire) {
            check_could_not_reacquire(waiter);
        } else if (books_.is_free_of_dependencies(waiter) && !may_be_capped(waiter)) {
            check_has_its_guarantee(waiter);
            check_is_earliest(waiter);
            check_could_not_start(waiter);
            check_preemption(waiter);
        }
    }
    promised_ = guarantees;
    if (!books_.waiters().empty())
        last_ticket_ = std::max(last_ticket_, books_.waiters().rbegin()->first);
    granted_.clear();
    overtaken_.clear();
    changed_.clear();
    preempted_.clear();
    drained_.reset();
}

void Promises::check_is_kept(const Request& waiter) {
    const auto now = guarantees_.find(waiter.ticket);
    // Once its start is known, it need gather no more.
    if (const auto taker = overtaken_.find(waiter.ticket);
        taker != overtaken_.end() && (now == guarantees_.end() || now->second == never))
        books_.require(false, fmt::format("request {} takes a node that request {} is gathering",
                                          taker->second, waiter.ticket));
    if (now != guarantees_.end())
        books_.require(now->second > books_.now(),
                       fmt::format("request {} has missed its guaranteed start", waiter.ticket));
    if (const auto before = promised_.find(waiter.ticket);
        before != promised_.end() && before->second != never && !is_excused(waiter))
        books_.require(now != guarantees_.end() && now->second <= before->second,
                       fmt::format("the guaranteed start of request {} is put off", waiter.ticket));
}

bool Promises::may_be_capped(const Request& waiter) const {
    int cores = books_.cores_of(waiter.action.user);
    for (const auto& [ticket, other] : books_.waiters())
        if (other.action.user == waiter.action.user &&
            (ticket == waiter.ticket || guarantees_.contains(ticket)))
            cores += other.action.shape.total_cores();
    // The cap is kept for one of the user's waiters that goes first.
    int kept = 0;
    for (const auto& [ticket, other] : books_.waiters())
        if (other.action.user == waiter.action.user && is_new(waiter) &&
            !guarantees_.contains(ticket) && !guarantees_.contains(waiter.ticket) &&
            may_go_first(other, waiter, books_.config()))
            kept = std::max(kept, other.action.shape.total_cores());
    return books_.config().user_max_cores != 0 && cores + kept > books_.config().user_max_cores;
}

void Promises::check_has_its_guarantee(const Request& waiter) {
    if (!is_new(waiter) || guarantees_.contains(waiter.ticket) ||
        !waiter.action.shape.fits({}, books_.allowed(waiter)))
        return;
    const auto has_one_ahead = [&](const auto& entry) {
        const Request& other = entry.second;
        return guarantees_.contains(other.ticket) && other.action.queue == waiter.action.queue &&
               !has_begin_time(other) &&
               (may_outrank(other, waiter, books_.config()) ||
                (other.action.priority == waiter.action.priority && other.ticket < waiter.ticket));
    };
    books_.require(!has_begin_time(waiter) &&
                       std::ranges::count_if(books_.waiters(), has_one_ahead) >=
                           books_.config().depth,
                   fmt::format("request {} is due a guarantee, but has none", waiter.ticket));
}

/// Of a new waiter that nobody else's guarantee can be in the way of.
void Promises::check_is_earliest(const Request& waiter) {
    if (!is_new(waiter) || waiter.ticket <= last_ticket_ || !guarantees_.contains(waiter.ticket) ||
        !preempted_.empty() || !changed_.empty())
        return;
    for (const auto& [ticket, other] : books_.waiters())
        if (ticket != waiter.ticket && guarantees_.contains(ticket) && may_meet(other, waiter))
            return;
    Time earliest = never;
    const auto consider = [&](Time time) {
        if (time < earliest && time >= waiter.begin &&
            waiter.action.shape.fits(books_.owned_after(time), books_.allowed(waiter)))
            earliest = time;
    };
    if (has_begin_time(waiter))
        consider(waiter.begin);
    for (const auto& [number, job] : books_.jobs())
        consider(job.free_at);
    books_.require(guarantees_.at(waiter.ticket) == earliest,
                   fmt::format("request {} is guaranteed {}, but first fits at {}", waiter.ticket,
                               guarantees_.at(waiter.ticket), earliest));
}

/// What is held, and the loans that the waiter may not borrow.
Use Promises::closed_to(const Request& waiter) const {
    Use closed = books_.held();
    for (const auto& [number, job] : books_.jobs())
        for (const Loan& loan : job.loans)
            if (loan.due < books_.end_of(waiter, books_.now()) || books_.is_recalling(number) ||
                number == waiter.number)
                closed += loan.use;
    return closed;
}

/// Those whose guarantees it could break by starting now.
std::vector<const Request*> Promises::rivals_of(const Request& waiter) const {
    const Time until = books_.end_of(waiter, books_.now()) + books_.config().grace;
    std::vector<const Request*> rivals;
    for (const auto& [ticket, start] : guarantees_)
        if (const Request& other = books_.waiters().at(ticket);
            ticket != waiter.ticket && (start < until || start == never || !is_new(other)) &&
            other.action.priority >= waiter.action.priority && may_meet(other, waiter))
            rivals.push_back(&other);
    return rivals;
}

/// Whether it fits now on `open`, whichever nodes are kept for the rivals.
bool Promises::fits_beside_any_plans(const Request& waiter, std::vector<const Request*> rivals,
                                     Nodes open) const {
    if (!waiter.action.shape.fits(closed_to(waiter), open))
        return false;
    if (rivals.empty())
        return true;
    const Request& rival = *rivals.back();
    rivals.pop_back();
    const Nodes usable = nodes_of_queue[rival.action.queue] & open;
    const bool may_keep_all = guarantees_.at(rival.ticket) == never || !is_new(rival);
    const std::size_t kept =
        std::min<std::size_t>(usable.count(), may_keep_all ? node_count : rival.action.shape.count);
    return !any_choice(usable, kept, [&](Nodes nodes) {
        return !fits_beside_any_plans(waiter, rivals, open & ~nodes);
    });
}

/// Whether it can have whole nodes now, and its one rival still start on time. This is the test of
/// EASY backfill.
bool Promises::leaves_room_for(const Request& waiter, const Request& rival) const {
    const Time start = guarantees_.at(rival.ticket);
    if (waiter.action.shape.kind != Shape::whole_nodes || !is_new(rival) || start == never)
        return false;
    // Of jobs that end at the same time, a guarantee counts on as few as it can.
    if (std::ranges::count(books_.jobs(), start,
                           [](const auto& job) { return job.second.free_at; }) > 1)
        return false;
    const Nodes idle = books_.allowed(waiter) & ~closed_to(waiter).used();
    return any_choice(idle, waiter.action.shape.count, [&](Nodes nodes) {
        return rival.action.shape.fits(whole(nodes) += books_.owned_after(start),
                                       books_.allowed(rival));
    });
}

void Promises::check_could_not_start(const Request& waiter) {
    // More time may be kept from an allocation by a plan for the nodes that it has already.
    if (waiter.begin > books_.now() || (!is_new(waiter) && waiter.action.seconds > 0))
        return;
    const std::vector<const Request*> rivals = rivals_of(waiter);
    const bool has_one_rival = rivals.size() == 1 && guarantees_.size() == 1;
    books_.require(!fits_beside_any_plans(waiter, rivals, books_.allowed(waiter)) &&
                       !(has_one_rival && leaves_room_for(waiter, *rivals.front())),
                   fmt::format("request {} waits, though it could start", waiter.ticket));
}

void Promises::check_could_not_reacquire(const Request& waiter) {
    Use others;
    for (const auto& [number, job] : books_.jobs())
        others += number == waiter.number ? job.held : job.owned();
    books_.require(books_.jobs().at(waiter.number).lent().collides_with(others),
                   fmt::format("{} waits for loans that nobody has", waiter.number));
}

/// With one waiter it is plain whom a preemption is for, and whether it was needed.
void Promises::check_preemption(const Request& waiter) {
    if (books_.waiters().size() > 1 || !is_new(waiter) || !granted_.empty() ||
        waiter.begin > books_.now())
        return;
    const Shape& shape = waiter.action.shape;
    const Time soon = books_.now() + books_.config().grace;
    for (const auto& [number, job] : preempted_)
        books_.require(job.free_at > soon && !shape.fits(job.owned() += books_.owned_after(soon),
                                                         books_.allowed(waiter)),
                       fmt::format("{} is preempted, though request {} would fit beside it", number,
                                   waiter.ticket));

    Use lasting;
    bool has_candidates = false;
    for (const auto& [number, job] : books_.jobs()) {
        const bool may_go =
            job.action.is_preemptible && job.action.priority < waiter.action.priority;
        lasting += job.lent();
        if (job.free_at > soon && !may_go)
            lasting += job.held;
        has_candidates = has_candidates || (job.free_at > soon && may_go);
        if (job.nodes_owed > 0)
            return;
    }
    books_.require(!has_candidates || !shape.fits(lasting, books_.allowed(waiter)) ||
                       shape.fits(books_.owned_after(soon), books_.allowed(waiter)),
                   fmt::format("nothing is preempted for request {}", waiter.ticket));
}

} // namespace allot::referee

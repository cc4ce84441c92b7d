#include "plugin/growth/growth.hpp"

#include "attrs/refusal.hpp"
#include "matcher/graph/edit.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace allot::plugin {
namespace {

/// A review costs in proportion to the parent's cluster, so a burst of requests shares one.
constexpr Time least_between_reviews = 0.1;
/// Nothing announces that resources have come free, after which fewer nodes may be enough.
constexpr Time most_between_reviews = 1;
/// An ask that cannot be added to later waits until no waiter has come for so long.
constexpr Time end_of_burst = 0.5;
constexpr Time longest_burst = 3;
constexpr Time first_pause_after_decline = 60;
constexpr Time wait_worth_announcing = 10;
/// For the holder of an elastic range, however short the linger.
constexpr Time time_to_take_offer = 5;
/// After the first time whole nodes are asked for, and those correct the offer.
constexpr int most_tries_in_vain = 3;

std::string hostlist_of(const Cluster& cluster, const Hosts& hosts) {
    std::vector<std::string_view> names;
    names.reserve(hosts.size());
    for (const LocationId host : hosts)
        names.emplace_back(cluster.location(host).name);
    return fold_hostlist(names);
}

std::string size_text(const Ask& ask) {
    const std::string nodes = counted(static_cast<std::int64_t>(ask.count), "node");
    return ask.is_part() ? fmt::format("{} on {}", counted(ask.share.cores, "core"), nodes) : nodes;
}

std::string progress_of(const OpenAsk& open) {
    return fmt::format("growing by {}: {}", size_text(open.ask), open.progress);
}

} // namespace

void Growth::set_parent(const allot_parent_t& parent, Cluster offer) {
    if (offer_)
        throw InputError("the instance has a parent already");
    if (!(parent.request || parent.ask) || !parent.withdraw || !parent.give_back)
        throw InputError("a parent needs withdraw, give_back, and request or ask");
    if (!(parent.linger >= 0))
        throw InputError("linger must not be negative");
    offered_.emplace(cluster(), offer);
    offer_ = std::move(offer);
    parent_ = parent;
    set_limits({});
    scheduler_.queue().set_parent(this);
}

void Growth::set_limits(ParentLimits limits) {
    if (!offer_)
        throw InputError("the instance has no parent");
    limits.max_total = std::min(limits.max_total, parent_.max_nodes);
    limits.lends_parts = limits.lends_parts && parent_.ask;
    limits.words = without_controls(std::move(limits.words));
    if (std::exchange(limits_, limits) != limits)
        refuse_those_ruled_out("");
}

void Growth::report(AskId id, std::string text) {
    open_ask(id).progress = without_controls(std::move(text));
}

void Growth::forget_stale_offers() {
    const std::shared_ptr<const Cluster>& current = scheduler_.ledger().shared_cluster();
    if (std::exchange(offered_beside_, current) != current) {
        offered_.reset();
        offered_anew_.reset();
    }
}

template <class Change>
void Growth::change_cluster(Change change) {
    has_changed_cluster_ = true;
    review_soon();
    // The calendar then reports every idle node anew, which must not start its linger again.
    is_changing_cluster_ = true;
    change();
    is_changing_cluster_ = false;
}

void Growth::join(AskId id, const Cluster& nodes, Time deadline) {
    const bool is_again = borrowed_.groups().contains(id);
    const OpenAsk open = is_again ? OpenAsk{} : open_ask(id);
    const auto grown = std::make_shared<const Cluster>(with_hosts(cluster(), nodes, nodes.hosts()));
    Hosts hosts;
    hosts.reserve(nodes.hosts().size());
    for (const LocationId node : nodes.hosts())
        hosts.push_back(grown->find_host(nodes.location(node).name).value());

    if (is_again) {
        borrowed_.add_again(id, hosts, now());
    } else {
        open_.erase(id);
        const Time idle_since = now() + (ranges_.has_asked(id) ? time_to_take_offer : 0);
        ranges_.note_answer(id, true);
        const double linger = parent_.adapts_linger != 0
                                  ? std::min(pace_.linger_after(now() - open.since), parent_.linger)
                                  : parent_.linger;
        borrowed_.add(id, {open.ask, now(), deadline, linger, false, {hosts.begin(), hosts.end()}},
                      idle_since);
        for (auto& [ticket, waiter] : waiters_)
            if (waiter.asks.erase(id) != 0)
                waiter.delivered = hosts;
    }
    listener_.log(Severity::info,
                  hostlist_of(*grown, hosts) +
                      (is_again ? " cannot go back without the rest, and stay" : " joined"));
    change_cluster([&] { scheduler_.join(grown, borrowed_.take_new_departures(now())); });
    if (!is_again)
        learn_from(open, nodes, deadline);
}

/// A whole node stands for all that were offered as its like, and a short stay for all stays.
void Growth::learn_from(const OpenAsk& open, const Cluster& nodes, Time deadline) {
    const Ask& ask = open.ask;
    std::string lesson;
    for (const LocationId node : ask.is_part() ? Hosts{} : nodes.hosts()) {
        const std::optional<LocationId> offered = offer_->find_host(nodes.location(node).name);
        if (!offered || offer_->layout_of(*offered) == nodes.layout_of(node))
            continue;
        // GPUs that were not asked for need not have come.
        const Amount gpus = size_of_node(*offer_, *offered).gpus;
        if (size_of_node(nodes, node).gpus < gpus && ask.share.gpus < gpus)
            continue;
        offer_ = with_hosts_like(*offer_, offer_->location(*offered).kind, nodes, node);
        lesson = fmt::format("{} has come, and nodes of its type have less than was offered",
                             nodes.location(node).name);
    }
    const double stay = deadline - now();
    const double asked =
        ask.seconds > 0
            ? ask.seconds
            : std::min(limits_.max_seconds, scheduler_.ledger().configuration().expiration - now());
    // Some time passes between a job's start and its nodes' report.
    if (constexpr double slack = 120; stay > 0 && stay < asked - std::min(slack, asked / 2)) {
        limits_.max_seconds = stay;
        lesson = "the parent lends nodes for only " + format_duration(stay);
    }
    if (lesson.empty())
        return;
    offered_.reset();
    offered_anew_.reset();
    refuse_those_ruled_out(lesson);
}

void Growth::decline(AskId id, const std::string& reason) {
    const OpenAsk open = open_ask(id);
    const std::string why =
        fmt::format("cannot get {} more: {}", size_text(open.ask), without_controls(reason));
    open_.erase(id);
    ranges_.note_answer(id, false);
    review_soon();
    if (open.limits != limits_)
        return listener_.log(Severity::info, why);

    listener_.log(Severity::warning, why);
    auto declined = std::ranges::find_if(declined_, [&](const Declined& one) {
        return one.ask.count == open.ask.count && one.ask.candidates == open.ask.candidates;
    });
    if (declined == declined_.end())
        declined = declined_.emplace(declined);
    const double pause = std::max(2 * declined->pause, first_pause_after_decline);
    *declined = {open.ask, why, pause, now() + pause};

    std::vector<Ticket> tickets;
    for (auto& [ticket, waiter] : waiters_)
        if (waiter.asks.erase(id) != 0)
            tickets.push_back(ticket);
    refuse_hopeless(tickets, why);
}

/// Whether the cluster as it is could never serve it.
bool Growth::depends_on_growth(const PendingRequest& pending) const {
    Occupancy empty(scheduler_.ledger().shared_cluster());
    empty.take_free_part(scheduler_.queue().rules().lasting_holds(pending));
    for (const LocationId host : borrowed_.hosts())
        if (const std::optional<Departure> departure = borrowed_.departure_of(host, now()))
            empty.set_drained(host, !departure->admits(until_of(pending)));
    const Verdict verdict =
        Matcher(scheduler_.ledger().shared_cluster()).match(*pending.jobspec(), empty).verdict;
    return verdict != Verdict::granted && verdict != Verdict::undecided;
}

/// `why` gives the reason why growth cannot help a waiter, or nothing if it can.
template <class Why>
void Growth::refuse_dependents(const std::vector<Ticket>& tickets, Why why) {
    std::vector<std::pair<Ticket, std::string>> refused;
    // Waiters come in runs of one shape.
    const PendingRequest* last = nullptr;
    std::optional<std::string> reason;
    for (const Ticket ticket : tickets) {
        if (!waiters_.contains(ticket))
            continue;
        const PendingRequest& pending = scheduler_.waiters().at(ticket);
        if (!last || last->extends() || pending.extends() || last->duration != pending.duration ||
            last->who != pending.who || *last->jobspec() != *pending.jobspec())
            reason = depends_on_growth(*(last = &pending)) ? why(pending) : std::nullopt;
        if (reason)
            refused.emplace_back(ticket, *reason);
    }
    for (const auto& [ticket, words] : refused)
        scheduler_.refuse_waiting(ticket, PMIX_ERR_OUT_OF_RESOURCE, words);
}

void Growth::refuse_hopeless(const std::vector<Ticket>& tickets, const std::string& why) {
    refuse_dependents(tickets,
                      [&](const PendingRequest& /*pending*/) { return std::optional(why); });
}

void Growth::refuse_those_ruled_out(const std::string& lesson) {
    review_soon();
    std::vector<Ticket> tickets;
    for (const auto& [place, ticket] : scheduler_.waiters().all())
        tickets.push_back(ticket);
    refuse_dependents(tickets, [&](const PendingRequest& pending) {
        std::optional<std::string> obstacle = obstacle_to(pending);
        if (obstacle)
            obstacle =
                "no nodes can be had that would hold it: " + (lesson.empty() ? *obstacle : lesson);
        return obstacle;
    });
}

void Growth::leave(std::string_view hostlist, const std::string& reason) {
    const Hosts hosts = hosts_in(hostlist);
    if (hosts.empty())
        return;
    const std::string why = without_controls(reason);
    const std::string names = remove(hosts, why);
    if (!why.empty())
        listener_.log(Severity::warning, fmt::format("{} left: {}", names, why));
}

void Growth::set_deadline(std::string_view hostlist, Time deadline) {
    for (const LocationId host : hosts_in(hostlist))
        borrowed_.set_deadline(host, deadline);
    scheduler_.set_departures(borrowed_.take_new_departures(now()));
}

void Growth::set_expiration(Time expiration) {
    if (expiration == scheduler_.ledger().configuration().expiration)
        return;
    listener_.log(Severity::info, expiration == never
                                      ? "the cluster has no time limit any more"
                                      : "the cluster's own time is now up in " +
                                            format_duration(std::max(expiration - now(), 0.0)));
    scheduler_.set_expiration(expiration);
    scheduler_.set_departures(borrowed_.take_new_departures(now()));
}

Time Growth::next_deadline() const {
    const bool has_ranges = offer_ && !scheduler_.ledger().elastic().empty();
    return std::min({next_review_, borrowed_.next_deadline(),
                     has_ranges ? last_review_ + most_between_reviews : never});
}

void Growth::tick() {
    if (now() < next_deadline())
        return;
    last_review_ = now();
    next_review_ = never;
    const BorrowedNodes::HostSet needed = review();
    ranges_.ask_to_leave(borrowed_);
    if (now() >= borrowed_.next_deadline()) {
        const BorrowedNodes::Due due = borrowed_.take_due(now(), needed);
        if (!due.idle.empty() && waiters_.empty())
            pace_.note_letting_go(now());
        give_back(due.idle, "idle");
        give_back(due.expired, "the parent's time limit is reached");
    }
    if (const auto departures = borrowed_.take_new_departures(now()); !departures.empty())
        scheduler_.set_departures(departures);
    if (!waiters_.empty() || !open_.empty())
        next_review_ = std::min(next_review_, now() + most_between_reviews);
}

std::optional<std::string> Growth::obstacle_to(const PendingRequest& pending) {
    const Jobspec& jobspec = *pending.jobspec();
    const std::vector<Hold> lasting = scheduler_.queue().rules().lasting_holds(pending);
    // Borrowed nodes can make way for others, unless it is itself what keeps them.
    Hosts leaving = borrowed_.hosts();
    std::erase_if(leaving, [&](LocationId host) {
        return std::ranges::count(lasting, host, &Hold::location) > 0;
    });
    const std::size_t staying = borrowed_.size() - leaving.size();
    forget_stale_offers();
    std::optional<OfferedCluster> own;
    std::optional<OfferedCluster>& offered = staying == 0 ? offered_anew_ : own;
    if (!offered)
        offered.emplace(without_hosts(cluster(), leaving), offer_.value());
    Trial trial = offered->empty_trial(lasting);

    const Time until = until_of(pending);
    const bool is_too_long =
        until != never && until - std::max(now(), pending.request.begin) > limits_.max_seconds;
    const auto needs = trial.fewest(jobspec, limits_.room_beside(staying, staying > 0 ? 1 : 0));
    if (needs && needs->size() <= limits_.max_granted && !is_too_long)
        return std::nullopt;
    if (!trial.fewest(jobspec, parent_.max_nodes - std::min(staying, parent_.max_nodes)))
        return "";
    return is_too_long ? "the parent lends nodes for only " + format_duration(limits_.max_seconds)
                       : "the parent's limits are " + limits_.words;
}

void Growth::lacks(Ticket ticket) {
    waiters_[ticket];
    last_arrival_ = now();
    if (borrowed_.size() < limits_.max_total)
        review_soon();
    next_review_ = std::min(next_review_, now() + most_between_reviews);
}

void Growth::settled(Ticket ticket) {
    if (waiters_.erase(ticket) != 0 && !open_.empty())
        review_soon();
}

/// A waiter that no ask is for yet waits behind those that are.
std::string Growth::progress(Ticket ticket) const {
    const auto waiter = waiters_.find(ticket);
    if (waiter == waiters_.end() || open_.empty())
        return "";
    std::vector<std::string> lines;
    for (const AskId id : waiter->second.asks)
        if (const auto found = open_.find(id); found != open_.end())
            lines.push_back(progress_of(found->second));
    return lines.empty() ? progress_of(open_.begin()->second)
                         : fmt::to_string(fmt::join(lines, "; "));
}

void Growth::idle(LocationId host) {
    borrowed_.note_idle(host, now(), is_changing_cluster_);
}

/// Returns the locations that the waiters will use.
BorrowedNodes::HostSet Growth::review() {
    const std::vector<PendingRequest> extensions = ranges_.extensions();
    if (waiters_.empty() && open_.empty() && extensions.empty()) {
        borrowed_.close_only({});
        return {};
    }
    forget_stale_offers();
    if (!offered_)
        offered_.emplace(cluster(), offer_.value());
    Review review({scheduler_.ledger(), scheduler_.queue().rules(), *offered_, borrowed_, open_,
                   limits_, now(), pace_.least_seconds()});
    std::vector<Ticket> given_up;
    for (const auto& [place, ticket] : scheduler_.waiters().all()) {
        const auto waiter = waiters_.find(ticket);
        if (waiter == waiters_.end())
            continue;
        review_waiter(review, scheduler_.waiters().at(ticket), waiter->second);
        if (waiter->second.in_vain == most_tries_in_vain && ++waiter->second.in_vain > 0)
            given_up.push_back(ticket);
    }
    review.replace_outgrown();
    Number enlarged = 0;
    for (const PendingRequest& extension : extensions)
        if (review.enlarge({&extension, until_of(extension), !only_counts(*extension.jobspec())}))
            enlarged = extension.number;
    borrowed_.close_only(review.closed());
    std::vector<NewAsk> asks = review.new_asks();
    for (NewAsk& one : enlarged != 0 ? std::span(asks) : std::span<NewAsk>{})
        one = {one.ask, {}, enlarged};
    BorrowedNodes::HostSet used = review.used();
    withdraw_unwanted(review);

    // Refusals change the scheduler, so the review is not used from here on.
    const bool holds_back = std::ranges::any_of(
        asks, [this](const NewAsk& one) { return is_worth_waiting_for_more(one.ask); });
    held_back_since_ = holds_back ? std::min(held_back_since_, now()) : never;
    if (holds_back)
        review_soon();
    else
        std::ranges::for_each(asks, std::bind_front(&Growth::send, this));
    if (!given_up.empty())
        refuse_hopeless(given_up, "the nodes that came for it could not hold it");
    announce_long_wait();
    return used;
}

void Growth::review_waiter(Review& review, const PendingRequest& pending, Waiter& waiter) {
    if (pending.request.begin > now())
        return void(next_review_ = std::min(next_review_, pending.request.begin));
    Want want{&pending, until_of(pending), waiter.in_vain > 0 || !only_counts(*pending.jobspec())};
    Review::Finding finding = review.place(want);
    waiter.asks = std::move(finding.asks);
    const Hosts delivered = std::exchange(waiter.delivered, {});
    if (finding.fits)
        return;
    if (!delivered.empty() && std::ranges::all_of(delivered, [&](LocationId host) {
            return borrowed_.contains(host) && scheduler_.ledger().calendar().is_idle(host) &&
                   !review.used().contains(host);
        }))
        want.needs_whole_nodes = ++waiter.in_vain > 0;
    if (waiter.in_vain < most_tries_in_vain && review.provide_for(want, waiter.has_waited_for_room))
        waiter.has_waited_for_room = true;
}

/// An ask keeps its place in the parent's queue while most of its nodes are still wanted.
/// Otherwise the next review asks for fewer.
void Growth::withdraw_unwanted(const Review& review) {
    std::vector<AskId> unwanted;
    for (auto& [id, open] : open_) {
        open.unwanted_since = review.is_wanted(id) ? never : std::min(open.unwanted_since, now());
        if (review.in_the_way().contains(id)) {
            unwanted.push_back(id);
        } else if (open.unwanted_since + pace_.patience() <= now()) {
            unwanted.push_back(id);
            pace_.note_letting_go(now());
        }
    }
    for (const AskId id : unwanted) {
        listener_.log(Severity::info, "withdrawing the request for " + size_text(open_[id].ask));
        open_.erase(id);
        ranges_.note_answer(id, false);
        parent_.withdraw(parent_.context, id);
        review_soon();
    }
}

bool Growth::is_worth_waiting_for_more(const Ask& ask) const {
    return (ask.is_part() || limits_.max_granted < limits_.max_total) &&
           now() < last_arrival_ + end_of_burst &&
           now() < std::min(held_back_since_, now()) + longest_burst;
}

void Growth::send(const NewAsk& asked) {
    const Ask& ask = asked.ask;
    for (const Declined& declined : declined_)
        if (now() < declined.until && declined.ask.count == ask.count &&
            declined.ask.candidates == ask.candidates)
            return refuse_hopeless(asked.tickets, std::string(declined.why));

    const AskId id = ++last_ask_;
    open_[id] = {ask, limits_, now(), never, "the parent has been asked"};
    for (const Ticket ticket : asked.tickets)
        if (const auto waiter = waiters_.find(ticket); waiter != waiters_.end())
            waiter->second.asks.insert(id);
    if (asked.elastic != 0)
        ranges_.note_ask(id, asked.elastic);
    pace_.note_ask(now());
    for (const auto& [other, group] : borrowed_.groups())
        if (group.ask.seconds > 0 && group.deadline < now() + ask.seconds &&
            now() > (group.since + group.deadline) / 2)
            pace_.note_too_short(group.ask.seconds);

    const std::string candidates = fold_hostlist(ask.candidates);
    listener_.log(Severity::info, fmt::format("asking the parent for {} among {}", size_text(ask),
                                              printable(candidates)));
    if (!parent_.ask)
        return parent_.request(parent_.context, id, ask.count - ask.optional, candidates.c_str());
    const allot_need_t need{sizeof need,
                            ask.count,
                            candidates.c_str(),
                            std::uint64_t(ask.share.cores),
                            std::uint64_t((ask.share.memory + mebibyte - 1) / mebibyte),
                            std::uint64_t(ask.share.gpus),
                            std::ceil(ask.seconds),
                            ask.count - ask.optional};
    parent_.ask(parent_.context, id, &need);
}

/// Once for each reason, whichever jobs and times it names.
void Growth::announce_long_wait() {
    if (open_.empty() || now() < open_.begin()->second.since + wait_worth_announcing)
        return;
    const auto& [id, oldest] = *open_.begin();
    std::string reason = oldest.progress.substr(0, oldest.progress.find(','));
    std::erase_if(reason, is_digit);
    if (std::exchange(announced_, reason) == reason)
        return;
    listener_.log(Severity::warning, progress_of(oldest));
    for (const auto& [ticket, waiter] : waiters_)
        if (!waiter.asks.empty())
            scheduler_.queue().tell_watcher(ticket);
}

void Growth::give_back(const Hosts& hosts, const std::string& reason) {
    if (hosts.empty())
        return;
    const std::string names = remove(hosts, reason);
    listener_.log(Severity::info, fmt::format("giving back {}: {}", names, reason));
    parent_.give_back(parent_.context, names.c_str());
}

/// Returns their host list.
std::string Growth::remove(const Hosts& hosts, const std::string& reason) {
    std::string names = hostlist_of(cluster(), hosts);
    const auto shrunk = std::make_shared<const Cluster>(without_hosts(cluster(), hosts));
    for (const LocationId host : hosts)
        borrowed_.remove(host);
    change_cluster([&] { scheduler_.leave(shrunk, hosts, reason); });
    return names;
}

Hosts Growth::hosts_in(std::string_view hostlist) const {
    std::set<LocationId> hosts;
    for (const std::string& name : expand_hostlist(hostlist))
        if (const std::optional<LocationId> host = cluster().resolve_host(name))
            hosts.insert(*host);
    return {hosts.begin(), hosts.end()};
}

OpenAsk& Growth::open_ask(AskId id) {
    const auto found = open_.find(id);
    if (found == open_.end())
        throw Refusal(PMIX_ERR_NOT_FOUND, fmt::format("request {} to the parent is not open", id));
    return found->second;
}

Time Growth::until_of(const PendingRequest& pending) const {
    const Time begin = std::max(now(), pending.request.begin);
    return scheduler_.queue().rules().end_of(pending, begin) + scheduler_.settings().grace;
}

void Growth::review_soon() {
    next_review_ = std::min(next_review_, last_review_ + least_between_reviews);
}

} // namespace allot::plugin

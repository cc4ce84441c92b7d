#include "tools/cli/match/session.hpp"

#include "matcher/graph/edit.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "matcher/write/json.hpp"
#include "matcher/write/rv1.hpp"
#include "matcher/write/text.hpp"
#include "matcher/write/tree.hpp"
#include "plugin/calendar/first_fit.hpp"
#include "plugin/holding/holding.hpp"
#include "plugin/ledger/property_edits.hpp"
#include "plugin/queue/demand.hpp"
#include "tools/cli/match/find.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <set>
#include <system_error>
#include <utility>

namespace allot::cli {
namespace {

/// Answers are kept until the next wait for input, or until they are this long.
constexpr std::size_t flush_bytes = std::size_t{64} << 10;

/// A grant as the calendar has it. Keeping every placement would slow down matching.
plugin::Holding holding_of(const plugin::Calendar& calendar,
                           const plugin::BookingIndex::Record& record) {
    const Cluster& cluster = calendar.held_now().cluster();
    Placement placement;
    LocationId past_whole = 0;
    for (const LocationId location : record.locations)
        for (const auto& [owner, hold, from] : calendar.index().on(location)) {
            if (owner != &record || location < past_whole)
                continue;
            placement.matches.push_back(
                {top_level, 0, hold.use, 0, location, hold.begin, hold.end, hold.amount});
            if (hold.use == Use::whole && hold.begin == 0)
                past_whole = cluster.location(location).end;
        }
    return {cluster, placement};
}

} // namespace

MatchSession::MatchSession(const std::shared_ptr<const Cluster>& cluster, SearchOptions options,
                           MatchFormat format, bool will_draw)
    : calendar_(cluster), matcher_(std::in_place, cluster), options_(std::move(options)),
      format_(format), will_draw_(will_draw) {}

Verdict MatchSession::allocate(const std::string& path, bool or_reserve) {
    using plugin::BookingKind;
    const std::int64_t id = ++last_id_;
    Outcome outcome = match_file(path, false);
    const plugin::Time start =
        or_reserve && outcome.verdict == Verdict::busy ? reserve(outcome) : 0;
    if (outcome.verdict != Verdict::granted) {
        answer({id, name_of(outcome.verdict), outcome});
        return outcome.verdict;
    }
    std::vector<Hold> holds = holds_of(cluster(), outcome.placement);
    answer({id, start > 0 ? "reserved" : "granted", outcome, holds, start});
    bookings_[id] = calendar_.book({start > 0 ? BookingKind::reservation : BookingKind::allocation,
                                    static_cast<plugin::Number>(id), start, start + length()},
                                   std::move(holds));
    if (will_draw_ && start == 0)
        grants_[id] = {id, path.substr(path.rfind('/') + 1), std::move(outcome.placement)};
    return Verdict::granted;
}

/// If the job fits later, the outcome becomes that grant, and this returns its start.
plugin::Time MatchSession::reserve(Outcome& outcome) {
    SearchOptions options = options_;
    options.on_refusal = OnRefusal::nothing;
    const auto place = [&](const Occupancy& occupancy) -> std::optional<Placement> {
        Outcome tried = matcher_->match(jobspec_, occupancy, options);
        if (tried.verdict != Verdict::granted)
            return std::nullopt;
        return std::move(tried.placement);
    };
    std::optional<plugin::Fit> fit = first_fit(
        calendar_, {.length = length(),
                    .need = plugin::demand_of(jobspec_, calendar_.held_now().cluster_index()).total,
                    .view = 1,
                    .place = place});
    if (!fit)
        return 0;
    outcome = {Verdict::granted, std::move(fit->placement)};
    return fit->window.from.time;
}

void MatchSession::check_satisfiable(const std::string& path) {
    const Outcome outcome = match_file(path, true);
    const bool fits = outcome.verdict == Verdict::granted;
    answer({std::nullopt, fits ? "satisfiable" : name_of(outcome.verdict), outcome});
}

void MatchSession::refuse(const std::string& reason) {
    answer({std::nullopt, name_of(Verdict::invalid), {.reason = reason}});
}

bool MatchSession::cancel(std::int64_t id) {
    grants_.erase(id);
    const auto booking = bookings_.extract(id);
    if (booking)
        calendar_.cancel(booking.mapped());
    calendar_.forget_freed();
    return !booking.empty();
}

void MatchSession::cancel_on(std::int64_t id, const std::vector<std::string>& hosts) {
    const auto booking = bookings_.find(id);
    const auto* record =
        booking != bookings_.end() ? calendar_.index().find(booking->second) : nullptr;
    if (record == nullptr || !record->booking.is_held())
        throw InputError(fmt::format("id {} holds nothing now", id));
    if (hosts.empty())
        return;
    const std::set distinct(hosts.begin(), hosts.end());
    const plugin::Holding left =
        holding_of(calendar_, *record)
            .released(cluster(), {.nodes = {distinct.begin(), distinct.end()}}, false);
    if (left.size().nodes == 0) {
        cancel(id);
        return;
    }
    const plugin::Booking terms = record->booking;
    calendar_.cancel(booking->second);
    booking->second = calendar_.book(terms, left.holds());
    calendar_.forget_freed();
    if (const auto grant = grants_.find(id); grant != grants_.end())
        grant->second.placement = left.placement();
}

Vertex MatchSession::vertex_at(std::string_view path) const {
    if (const std::optional<Vertex> vertex = cluster().find_path(path))
        return *vertex;
    throw InputError("the cluster has nothing at " + quote(path));
}

void MatchSession::set_down(std::string_view path, bool is_down) {
    const Vertex vertex = vertex_at(path);
    if (const auto before = down_.extract(vertex))
        calendar_.cancel(before.mapped());
    const Placement all{
        {{top_level, 0, Use::whole, 0, vertex.location, vertex.part, cluster().part(vertex).end}}};
    // This kind of booking may lie over what jobs hold, and they keep it.
    if (is_down)
        down_[vertex] = calendar_.book({plugin::BookingKind::gathered}, holds_of(cluster(), all));
}

void MatchSession::set_property(std::string_view path, const std::string& property) {
    const Vertex vertex = vertex_at(path);
    if (vertex.part != 0)
        throw InputError("only nodes, and what contains them, can be given properties");
    check_plain_property(property);
    const auto edited = std::make_shared<const Cluster>(with_properties(
        cluster(),
        {{vertex.location, plugin::overlaid(cluster().properties(vertex), {&property, 1})}}));
    calendar_.set_cluster(edited);
    calendar_.forget_freed();
    matcher_.emplace(edited);
}

void MatchSession::list_properties(std::string_view path) {
    answer_list("properties", cluster().properties(vertex_at(path)));
}

void MatchSession::find(const Constraint& criteria) {
    std::vector<std::string> paths;
    for (const Vertex vertex : find_vertices(calendar_, criteria))
        paths.push_back(cluster().path(vertex));
    answer_list("paths", paths);
}

void MatchSession::answer_list(const std::string& key, const std::vector<std::string>& entries) {
    answers_ += format_ == MatchFormat::text
                    ? without_controls(fmt::format("{}: {}", key, joined(entries, " ")))
                    : json_text(Json{{key, entries}});
    answers_ += '\n';
}

void MatchSession::flush() {
    if (std::fwrite(answers_.data(), 1, answers_.size(), stdout) != answers_.size() ||
        std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "standard output");
    answers_.clear();
}

std::vector<ShownGrant> MatchSession::grants() const {
    std::vector<ShownGrant> held;
    held.reserve(grants_.size());
    for (const auto& [id, grant] : grants_)
        held.push_back(grant);
    return held;
}

Outcome MatchSession::match_file(const std::string& path, bool on_empty_machine) {
    try {
        jobspec_ = read_jobspec(path);
        return on_empty_machine
                   ? matcher_->match_empty(jobspec_, options_)
                   : matcher_->match(jobspec_, calendar_.during({plugin::present, length()}),
                                     options_);
    } catch (const InputError& error) {
        return {.verdict = Verdict::invalid, .reason = error.what()};
    }
}

void MatchSession::answer(const Result& result) {
    if (format_ == MatchFormat::text)
        append_lines(result);
    else
        append_json(result);
    if (answers_.size() >= flush_bytes)
        flush();
}

void MatchSession::append_json(const Result& result) {
    const auto& [id, status, outcome, holds, start] = result;
    answers_ += '{';
    if (id) {
        answers_ += R"("id":)";
        append_number(answers_, *id);
        answers_ += ',';
    }
    answers_ += R"("status":)";
    append_quoted(answers_, status);
    if (start > 0)
        answers_ += fmt::format(R"(,"start":{})", start);
    if (outcome.verdict != Verdict::granted) {
        answers_ += R"(,"reason":)";
        append_quoted(answers_, outcome.reason);
    } else if (id && format_ == MatchFormat::rv1) {
        answers_ += R"(,"R":)";
        append_rv1(answers_, cluster(), outcome.placement, holds,
                   start > 0
                       ? Validity{start, jobspec_.duration > 0 ? start + jobspec_.duration : 0}
                       : Validity{});
    } else if (id) {
        answers_ += R"(,"resources":)";
        append_tree(answers_, cluster(), jobspec_, outcome.placement);
    }
    answers_ += "}\n";
}

void MatchSession::append_lines(const Result& result) {
    const auto& [id, status, outcome, holds, start] = result;
    if (id)
        answers_ += std::to_string(*id) + " ";
    answers_ += status;
    if (start > 0)
        answers_ += fmt::format(" from second {}", start);
    if (outcome.verdict != Verdict::granted)
        answers_ += ": " + outcome.reason;
    answers_ += '\n';
    if (id && outcome.verdict == Verdict::granted)
        append_text(answers_, cluster(), outcome.placement);
}

} // namespace allot::cli

#include "plugin/growth/asks.hpp"

#include "attrs/refusal.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace allot::plugin {
namespace {

constexpr Time first_pause_after_decline = 60;
constexpr Time wait_worth_announcing = 10;

std::string size_text(const Ask& ask) {
    const std::string nodes = counted(static_cast<std::int64_t>(ask.count), "node");
    return ask.is_part() ? fmt::format("{} on {}", counted(ask.share.cores, "core"), nodes) : nodes;
}

std::string progress_of(const OpenAsk& open) {
    return fmt::format("growing by {}: {}", size_text(open.ask), open.progress);
}

bool are_alike(const Ask& a, const Ask& b) {
    return a.count == b.count && a.candidates == b.candidates;
}

} // namespace

OpenAsk& Asks::at(AskId id) {
    const auto found = open_.find(id);
    if (found == open_.end())
        throw Refusal(PMIX_ERR_NOT_FOUND, fmt::format("request {} to the parent is not open", id));
    return found->second;
}

AskId Asks::send(const NewAsk& asked, const ParentLimits& limits, Time now) {
    const Ask& ask = asked.ask;
    const AskId id = ++last_id_;
    open_[id] = {ask, limits, now, never, "the parent has been asked"};
    if (asked.elastic != 0)
        ranges_.note_ask(id, asked.elastic);
    pace_.note_ask(now);

    const std::string candidates = fold_hostlist(ask.candidates);
    listener_.log(Severity::info, fmt::format("asking the parent for {} among {}", size_text(ask),
                                              printable(candidates)));
    const allot_need_t need{sizeof need,
                            ask.count,
                            candidates.c_str(),
                            std::uint64_t(ask.share.cores),
                            std::uint64_t((ask.share.memory + mebibyte - 1) / mebibyte),
                            std::uint64_t(ask.share.gpus),
                            std::ceil(ask.seconds),
                            ask.count - ask.optional};
    parent_.ask(parent_.context, id, &need);
    return id;
}

/// An ask keeps its place in the parent's queue while most of its nodes are still wanted.
/// Otherwise the next review asks for fewer.
bool Asks::withdraw_unwanted(const Review& review, Time now) {
    std::vector<AskId> unwanted;
    for (auto& [id, open] : open_) {
        open.unwanted_since = review.is_wanted(id) ? never : std::min(open.unwanted_since, now);
        if (review.in_the_way().contains(id)) {
            unwanted.push_back(id);
        } else if (open.unwanted_since + pace_.patience() <= now) {
            unwanted.push_back(id);
            pace_.note_letting_go(now);
        }
    }
    for (const AskId id : unwanted) {
        listener_.log(Severity::info, "withdrawing the request for " + size_text(open_[id].ask));
        close(id, false);
        parent_.withdraw(parent_.context, id);
    }
    return !unwanted.empty();
}

void Asks::close(AskId id, bool is_granted) {
    open_.erase(id);
    ranges_.note_answer(id, is_granted);
}

std::optional<std::string> Asks::decline(AskId id, const std::string& reason,
                                         const ParentLimits& limits, Time now) {
    const OpenAsk open = at(id);
    std::string why =
        fmt::format("cannot get {} more: {}", size_text(open.ask), without_controls(reason));
    close(id, false);
    if (open.limits != limits) {
        listener_.log(Severity::info, why);
        return std::nullopt;
    }

    listener_.log(Severity::warning, why);
    auto declined = std::ranges::find_if(
        declined_, [&](const Declined& one) { return are_alike(one.ask, open.ask); });
    if (declined == declined_.end())
        declined = declined_.emplace(declined);
    const double pause = std::max(2 * declined->pause, first_pause_after_decline);
    *declined = {open.ask, why, pause, now + pause};
    return why;
}

std::optional<std::string> Asks::declined_like(const Ask& ask, Time now) const {
    for (const Declined& declined : declined_)
        if (now < declined.until && are_alike(declined.ask, ask))
            return declined.why;
    return std::nullopt;
}

std::string Asks::progress(const std::set<AskId>& ids) const {
    if (open_.empty())
        return "";
    std::vector<std::string> lines;
    for (const AskId id : ids)
        if (const auto found = open_.find(id); found != open_.end())
            lines.push_back(progress_of(found->second));
    return lines.empty() ? progress_of(open_.begin()->second) : joined(lines, "; ");
}

bool Asks::announce_long_wait(Time now) {
    if (open_.empty() || now < open_.begin()->second.since + wait_worth_announcing)
        return false;
    const auto& [id, oldest] = *open_.begin();
    std::string reason = oldest.progress.substr(0, oldest.progress.find(','));
    std::erase_if(reason, is_digit);
    if (std::exchange(announced_, reason) == reason)
        return false;
    listener_.log(Severity::warning, progress_of(oldest));
    return true;
}

} // namespace allot::plugin

#include "tools/cli/match/session.hpp"

#include "matcher/text/error.hpp"
#include "matcher/write/json.hpp"
#include "matcher/write/rv1.hpp"
#include "matcher/write/text.hpp"
#include "matcher/write/tree.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace allot::cli {
namespace {

/// Answers are kept until the next wait for input, or until they are this long.
constexpr std::size_t flush_bytes = std::size_t{64} << 10;

} // namespace

MatchSession::MatchSession(const std::shared_ptr<const Cluster>& cluster, SearchOptions options,
                           MatchFormat format, bool will_draw)
    : occupancy_(cluster), matcher_(cluster), options_(options), format_(format),
      will_draw_(will_draw) {}

Verdict MatchSession::allocate(const std::string& path) {
    const std::int64_t id = ++last_id_;
    const Outcome outcome = match_file(path, &occupancy_);
    if (outcome.verdict == Verdict::granted) {
        std::vector<Hold>& holds = holds_by_id_[id];
        holds = holds_of(occupancy_.cluster(), outcome.placement);
        occupancy_.take(holds);
        if (will_draw_)
            grants_[id] = {id, path.substr(path.rfind('/') + 1), outcome.placement};
    }
    answer(id, name_of(outcome.verdict), outcome);
    return outcome.verdict;
}

void MatchSession::check_satisfiable(const std::string& path) {
    const Outcome outcome = match_file(path, nullptr);
    const bool fits = outcome.verdict == Verdict::granted;
    answer(std::nullopt, fits ? "satisfiable" : name_of(outcome.verdict), outcome);
}

void MatchSession::refuse(const std::string& reason) {
    answer(std::nullopt, name_of(Verdict::invalid), {.reason = reason});
}

bool MatchSession::cancel(std::int64_t id) {
    grants_.erase(id);
    const auto granted = holds_by_id_.extract(id);
    if (granted)
        occupancy_.give_back(granted.mapped());
    return !granted.empty();
}

void MatchSession::flush() {
    if (std::fwrite(answers_.data(), 1, answers_.size(), stdout) != answers_.size() ||
        std::fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category(), "standard output");
    answers_.clear();
}

std::vector<Grant> MatchSession::grants() const {
    std::vector<Grant> held;
    held.reserve(grants_.size());
    for (const auto& [id, grant] : grants_)
        held.push_back(grant);
    return held;
}

/// With no `now`, on the empty machine.
Outcome MatchSession::match_file(const std::string& path, const Occupancy* now) {
    try {
        jobspec_ = read_jobspec(path);
        return now != nullptr ? matcher_.match(jobspec_, *now, options_)
                              : matcher_.match_empty(jobspec_, options_);
    } catch (const InputError& error) {
        return {.verdict = Verdict::invalid, .reason = error.what()};
    }
}

/// Only an answer with an id shows its placement, since no other holds one.
void MatchSession::answer(std::optional<std::int64_t> id, std::string_view status,
                          const Outcome& outcome) {
    if (format_ == MatchFormat::text)
        append_lines(id, status, outcome);
    else
        append_json(id, status, outcome);
    if (answers_.size() >= flush_bytes)
        flush();
}

void MatchSession::append_json(std::optional<std::int64_t> id, std::string_view status,
                               const Outcome& outcome) {
    answers_ += '{';
    if (id) {
        answers_ += R"("id":)";
        append_number(answers_, *id);
        answers_ += ',';
    }
    answers_ += R"("status":)";
    append_quoted(answers_, status);
    if (outcome.verdict != Verdict::granted) {
        answers_ += R"(,"reason":)";
        append_quoted(answers_, outcome.reason);
    } else if (id && format_ == MatchFormat::rv1) {
        answers_ += R"(,"R":)";
        append_rv1(answers_, occupancy_.cluster(), outcome.placement, holds_by_id_.at(*id), {});
    } else if (id) {
        answers_ += R"(,"resources":)";
        append_tree(answers_, occupancy_.cluster(), jobspec_, outcome.placement);
    }
    answers_ += "}\n";
}

void MatchSession::append_lines(std::optional<std::int64_t> id, std::string_view status,
                                const Outcome& outcome) {
    if (id)
        answers_ += std::to_string(*id) + " ";
    answers_ += status;
    if (outcome.verdict != Verdict::granted)
        answers_ += ": " + outcome.reason;
    answers_ += '\n';
    if (id && outcome.verdict == Verdict::granted)
        append_text(answers_, occupancy_.cluster(), outcome.placement);
}

} // namespace allot::cli

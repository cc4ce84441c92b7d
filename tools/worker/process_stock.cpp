#include "tools/worker/process_stock.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace allot::worker {
namespace {

using namespace std::chrono_literals;
using wire::Mode;

constexpr auto longest_idle = 30s;

std::string kind_of(const wire::StartRanks& start, const wire::RankSlot& slot) {
    if (start.options.mode == Mode::reused_call || start.options.mode == Mode::end_of_calls)
        return fmt::format("grant {} rank {}", start.allocation, slot.rank);
    if (start.options.mode != Mode::forked_call)
        return "";
    const wire::RankProgram& program = start.programs.at(slot.program);
    return fmt::format("{}", std::tie(start.submitter, start.size, start.options.merges_streams,
                                      slot.rank, slot.label, slot.cpuset, slot.cpu_count,
                                      slot.memory_mib, slot.gpu_variables, program.command,
                                      program.variables, program.directory));
}

} // namespace

ProcessStock::ProcessStock(events::Loop& loop, bool has_launcher, std::vector<int> held,
                           RankProcess::Callbacks callbacks)
    : loop_(loop), held_(std::move(held)), callbacks_(std::move(callbacks)),
      environment_(has_launcher), tidy_(loop, [this] { kill_stale(); }) {}

RankProcess* ProcessStock::take(const wire::StartRanks& start, const wire::RankSlot& slot) {
    std::string kind = kind_of(start, slot);
    if (const auto kept = idle_.extract(kind))
        return kept.mapped();
    if (start.options.mode == Mode::end_of_calls)
        return nullptr;
    const wire::RankProgram& program = start.programs.at(slot.program);
    process::Task task{.command = program.command,
                       .environment = environment_.of(start, slot),
                       .directory = program.directory,
                       .cpus = IdSet::parse(slot.cpuset),
                       .memory_mib = slot.memory_mib,
                       .limits = start.inherited.limits,
                       .own_session = true};
    auto process = std::make_unique<RankProcess>(loop_, take_supervisor(), std::move(task),
                                                 start.options, slot.rank, callbacks_);
    RankProcess* started = process.get();
    entries_[started] = {std::move(process), std::move(kind), start.submitter,
                         start.options.mode == Mode::reused_call};
    most_busy_ = std::max(most_busy_, entries_.size() - idle_.size());
    return started;
}

std::unique_ptr<process::Supervisor> ProcessStock::take_supervisor() {
    while (!supervisors_.empty()) {
        std::unique_ptr<process::Supervisor> supervisor = std::move(supervisors_.back());
        supervisors_.pop_back();
        if (supervisor->is_alive())
            return supervisor;
    }
    return std::make_unique<process::Supervisor>(held_);
}

void ProcessStock::keep(RankProcess& process) {
    Entry& entry = entries_.at(&process);
    entry.idle_since = Clock::now();
    // Calls whose slots all differ would leave a program behind each.
    if (!entry.holds_grant && idle_.size() >= 2 * most_busy_ + 8)
        kill_idle_if([](const Entry& other) { return !other.holds_grant; });
    idle_.emplace(entry.kind, &process);
    if (!tidy_.is_set())
        tidy_.set(longest_idle);
}

void ProcessStock::discard(RankProcess& process) {
    const auto entry = entries_.extract(&process);
    const auto [first, last] = idle_.equal_range(entry.mapped().kind);
    if (const auto idle =
            std::find_if(first, last, [&](auto& one) { return one.second == &process; });
        idle != last)
        idle_.erase(idle);
    supervisors_.push_back(process.take_supervisor());
    if (!tidy_.is_set())
        tidy_.set(longest_idle);
}

void ProcessStock::forget(std::uint64_t submitter) {
    kill_idle_if(
        [=](const Entry& entry) { return entry.submitter == submitter && !entry.holds_grant; });
}

void ProcessStock::kill_idle_if(const std::function<bool(const Entry&)>& is_unwanted) {
    std::erase_if(idle_, [&](const auto& idle) {
        const bool is_killed = is_unwanted(entries_.at(idle.second));
        if (is_killed)
            idle.second->send({process::Order::Kind::kill});
        return is_killed;
    });
}

void ProcessStock::kill_stale() {
    kill_idle_if([](const Entry& entry) {
        return !entry.holds_grant && Clock::now() - entry.idle_since > longest_idle;
    });
    if (entries_.empty())
        supervisors_.clear();
    else
        tidy_.set(longest_idle);
}

} // namespace allot::worker

#include "tools/cli/history/sums.hpp"

#include "matcher/text/words.hpp"
#include "tools/journal/record.hpp"

#include <fmt/core.h>

namespace allot::cli {
namespace {

constexpr std::size_t most_named = 5;
constexpr double far_too_much = 4;         ///< times what was used
constexpr double shortest_judged = 1;      ///< seconds
constexpr std::int64_t least_judged = 256; ///< MiB

} // namespace

void HistorySums::Waste::add(double amount, std::string line) {
    ++count;
    worst.emplace(amount, std::move(line));
    if (worst.size() > most_named)
        worst.erase(std::prev(worst.end()));
}

std::string HistorySums::Waste::text(std::string_view what) const {
    if (count == 0)
        return "";
    std::string text =
        fmt::format("{} asked for over {} times the {} used{}:\n", counted(count, "task"),
                    far_too_much, what, count > std::ssize(worst) ? ", above all" : "");
    for (const auto& [amount, line] : worst)
        text += fmt::format("  {}\n", line);
    return text;
}

void HistorySums::add(const wire::TaskRecord& task) {
    ++by_state_[task.state];
    if (task.slots.empty())
        return;
    const double seconds = task.end - task.start;
    const auto cpus = static_cast<double>(journal::cpus_of(task));
    held_ += cpus * seconds;
    cpu_seconds_ += task.use.cpu_seconds;
    // One that has failed may never have come to need it.
    if (task.state != wire::TaskState::succeeded || seconds < shortest_judged)
        return;
    if (const double used = task.use.cpu_seconds / seconds; cpus > 1 && cpus > far_too_much * used)
        cpus_.add((cpus - used) * seconds,
                  fmt::format("{}: {:.1f} of {} CPUs, for {}", printable(task.name), used, cpus,
                              journal::precise_duration(seconds)));
    const std::int64_t asked = task.slots.front().memory_mib;
    if (const double used = static_cast<double>(task.use.peak_memory_kib) / 1024;
        asked >= least_judged && static_cast<double>(asked) > far_too_much * used)
        memory_.add((static_cast<double>(asked) - used) * seconds,
                    fmt::format("{}: {:.0f} of {} MiB, for {}", printable(task.name), used, asked,
                                journal::precise_duration(seconds)));
}

std::string HistorySums::text(double available) const {
    if (by_state_.empty())
        return "no task has ended yet\n";
    std::vector<std::string> counts;
    for (const auto& [state, count] : by_state_)
        counts.push_back(fmt::format("{} {}", count, journal::name_of(state)));
    std::string text = fmt::format("{}\n", joined(counts, ", "));
    if (held_ > 0 && available > 0)
        text +=
            fmt::format("tasks held {:.0f}% of the {} of core time that there was, and computed "
                        "for {:.0f}% of what they held\n",
                        std::min(100 * held_ / available, 100.0),
                        journal::precise_duration(available), 100 * cpu_seconds_ / held_);
    return text + cpus_.text("CPUs") + memory_.text("memory");
}

std::string HistorySums::json(double available) const {
    return fmt::format(R"("core_seconds":{:.3f},"held_seconds":{:.3f},"cpu_seconds":{:.3f})",
                       available, held_, cpu_seconds_);
}

} // namespace allot::cli

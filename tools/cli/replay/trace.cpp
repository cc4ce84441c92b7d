#include "tools/cli/replay/trace.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/replay/gzip.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace allot::cli {
namespace {

/// The format has 18 fields, numbered from 1. Only these are read, and some logs add more.
enum Field { job = 1, submit = 2, run_time = 4, processors = 5, requested = 8, time_limit = 9 };
constexpr std::size_t field_count = 18;
/// Past this, a number is no longer exact once it is added to a time.
constexpr double largest_number = 1e15;

LoggedJob read_job(std::string_view line) {
    std::array<double, field_count + 1> fields{};
    std::size_t count = 0;
    for (; !line.empty(); ++count) {
        const std::string_view word = take_word(line);
        if (count >= time_limit)
            continue;
        const std::optional<double> number = to_number(word);
        if (!number || std::abs(*number) > largest_number)
            throw InputError(fmt::format("field {} is {}, which is not a number up to 1e15; fields "
                                         "are separated by spaces, and comments start with ';'",
                                         count + 1, quote(word)));
        fields[count + 1] = *number;
    }
    if (count < time_limit)
        throw InputError(fmt::format("it has {}, and the format has {}, of which the first {} are "
                                     "needed",
                                     counted(count, "field"), field_count, int{time_limit}));
    if (fields[submit] < 0)
        throw InputError("field 2, the time of submission, is negative");
    return {std::llround(fields[job]), fields[submit], fields[run_time], fields[time_limit],
            std::llround(std::ceil(fields[fields[requested] > 0 ? requested : processors]))};
}

} // namespace

Trace read_trace(const std::string& path) {
    const std::string text = read_unpacked(path);
    Trace trace;
    std::size_t line_number = 0;
    for (std::string_view rest = text; !rest.empty();) {
        std::string_view line = take_line(rest);
        ++line_number;
        line = take_until(line, ';');
        if (line.empty())
            continue;
        try {
            trace.jobs.push_back(read_job(line));
        } catch (const InputError& error) {
            throw InputError(fmt::format("{}: line {}: {}", path, line_number, error.what()));
        }
    }
    if (trace.jobs.empty())
        throw InputError(fmt::format("{}: it has no jobs", path));
    trace.has_limits =
        std::ranges::any_of(trace.jobs, [](const LoggedJob& job) { return job.limit > 0; });
    for (LoggedJob& job : trace.jobs) {
        job.limit = trace.has_limits ? job.limit : job.run;
        job.run = std::min(job.run, job.limit);
    }
    trace.skipped = static_cast<std::int64_t>(std::erase_if(
        trace.jobs, [](const LoggedJob& job) { return job.cores <= 0 || job.run <= 0; }));
    std::ranges::stable_sort(trace.jobs, {}, &LoggedJob::submit);
    return trace;
}

} // namespace allot::cli

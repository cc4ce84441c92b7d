#include "tools/cli/replay/trace.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace allot::cli {
namespace {

/// The format has 18 fields, numbered from 1. Only these are read.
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
    if (count < time_limit || count > field_count)
        throw InputError(fmt::format("it has {}, and the format has {}, of which the first {} are "
                                     "needed",
                                     counted(count, "field"), field_count, int{time_limit}));
    if (fields[submit] < 0)
        throw InputError("field 2, the time of submission, is negative");
    return {std::llround(fields[job]), fields[submit],
            std::min(fields[run_time], fields[time_limit]), fields[time_limit],
            std::llround(std::ceil(fields[fields[requested] > 0 ? requested : processors]))};
}

} // namespace

Trace read_trace(const std::string& path) {
    const std::string text = read_file(path);
    Trace trace;
    std::size_t line_number = 0;
    for (std::string_view rest = text; !rest.empty();) {
        std::string_view line = take_line(rest);
        ++line_number;
        line = take_until(line, ';');
        if (line.empty())
            continue;
        try {
            if (const LoggedJob job = read_job(line); job.cores > 0 && job.run > 0)
                trace.jobs.push_back(job);
            else
                ++trace.skipped;
        } catch (const InputError& error) {
            throw InputError(fmt::format("{}: line {}: {}", path, line_number, error.what()));
        }
    }
    if (trace.jobs.empty() && trace.skipped == 0)
        throw InputError(fmt::format("{}: it has no jobs", path));
    std::ranges::stable_sort(trace.jobs, {}, &LoggedJob::submit);
    return trace;
}

} // namespace allot::cli

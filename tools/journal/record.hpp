#pragma once

#include "matcher/text/json.hpp"
#include "tools/wire/messages.hpp"

// Records as JSON, which journals store and `allot history --json` prints, and in words.

namespace allot::journal {

/// In seconds since 1970.
double now();

/// A JSON string. Bytes that are no UTF-8 are replaced.
std::string json_string(std::string_view text);

std::string_view name_of(wire::TaskState state);
/// An object that begins with the member "state".
std::string to_json(const wire::TaskRecord& record);
std::string to_json(const wire::Capacity& capacity);
/// Throws std::exception.
wire::TaskRecord record_in(const Json& object);
/// The TaskRecord or the Capacity in a line of a journal. Nothing if the line is damaged.
std::optional<wire::Message> entry_in(std::string_view line);

/// Each once.
std::vector<std::string> nodes_of(const wire::TaskRecord& record);
std::int64_t cpus_of(const wire::TaskRecord& record);
std::int64_t gpus_of(const wire::TaskRecord& record);

/// "exit code 3 after 1.2s on n0, CPUs 0-1; 0.8s of CPU time, at most 12 MiB"
std::string account_of(const wire::TaskRecord& record);
/// As format_duration, but with fractions of a second if it is short.
std::string precise_duration(double seconds);

} // namespace allot::journal

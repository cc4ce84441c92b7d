#pragma once

#include "tools/journal/key.hpp"

#include <functional>

// A journal is lines of JSON: its version, and then records. It is only ever appended to, and each
// line stands by itself, so what a crash leaves torn or full of zeros costs only those lines.

namespace allot::journal {

inline constexpr std::string_view first_line = R"({"allot_journal":1})";

/// Calls back with each line after the first, and where it begins. Throws InputError unless the
/// file is empty, or a journal of a known version.
void read_lines(const std::string& path,
                const std::function<void(std::string_view line, std::int64_t offset)>& take);

/// `record` is JSON, as is the `result` that is stored with it, unless that is empty.
std::string line_for(const TaskKey& key, std::string_view record, std::string_view result);

/// The key in a line that records a success. It reads only the line's start, which is written only
/// after the success, and so is true even if the rest is lost.
std::optional<TaskKey> key_of_success(std::string_view line);

} // namespace allot::journal

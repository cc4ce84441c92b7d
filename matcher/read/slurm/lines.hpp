#pragma once

#include "matcher/text/error.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The syntax that slurm.conf, gres.conf and topology.conf share.

namespace allot::slurm {

/// The KEY=VALUE settings of one line, with its continuations. Keys are in lower case.
struct Line {
    std::string place; ///< "slurm.conf:12"
    std::string kind;  ///< its first key
    std::map<std::string, std::string, std::less<>> settings;

    const std::string& name() const { return settings.at(kind); }
    /// Empty if absent.
    std::string_view text(std::string_view key) const;
    std::optional<std::int64_t> number(std::string_view key, std::int64_t max) const;
    /// The names in a host list.
    std::vector<std::string> names(std::string_view key) const;

    /// Refuses any key that is neither the first nor among the others given.
    void allow_keys(std::span<const std::string_view> used,
                    std::span<const std::string_view> unused) const;
    /// Throws InputError with "place: problem".
    [[noreturn]] void refuse(std::string_view problem) const;
};

/// Whether the first line that says anything is a setting or an Include.
bool looks_like_configuration(std::string_view text);

/// With the files that it includes, which are found from the folder of `origin`.
std::vector<Line> parse_lines(std::string_view text, const std::string& origin);

/// The lines of one kind, each completed from the lines named DEFAULT that came before it.
std::vector<Line> lines_of_kind(std::span<const Line> lines, std::string_view kind);

/// The last value of a key that stands for the whole file, or nothing.
std::string_view global_setting(std::span<const Line> lines, std::string_view key);

} // namespace allot::slurm

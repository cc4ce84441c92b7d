#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace allot {

/// An allocation that must have ended before a request starts, and how. The words are Slurm's.
struct Prerequisite {
    enum class Scheme : std::uint8_t { afterok, afterany, afternotok };

    std::uint64_t number = 0;
    Scheme scheme = Scheme::afterok;

    /// In any letter case.
    static std::optional<Scheme> scheme_named(std::string_view name);
    /// From a number or a whole id. Throws InputError, which never shows the id's secret.
    static Prerequisite on(std::string_view id, Scheme scheme = Scheme::afterok);

    bool is_met_by(bool success) const {
        return scheme == Scheme::afterany || success == (scheme == Scheme::afterok);
    }
    /// "afterok:17"
    std::string text() const;
    bool operator==(const Prerequisite&) const = default;
};

} // namespace allot

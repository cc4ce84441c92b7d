#pragma once

#include "tools/ranks/rank.hpp"

#include <map>

namespace allot::cli {

/// What `allot exec` runs in the slots of each label.
class Programs {
public:
    /// `by_label` has entries LABEL=COMMAND, and `others` is for all other slots.
    /// Throws InputError.
    Programs(process::Words others, const process::Words& by_label);

    /// For listings.
    std::string summary() const;
    bool use_mpi() const;
    /// Throws InputError if a slot is left with no program.
    void assign_to(std::span<ranks::Rank> ranks) const;

private:
    process::Words others_;
    std::map<std::string, std::string> by_label_;
};

} // namespace allot::cli

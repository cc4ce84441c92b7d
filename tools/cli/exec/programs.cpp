#include "tools/cli/exec/programs.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/exec/mpi_program.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace allot::cli {

Programs::Programs(process::Words others, const process::Words& by_label)
    : others_(std::move(others)) {
    for (const std::string& entry : by_label) {
        std::string_view command = entry;
        const std::string label{take_until(command, '=')};
        if (label.empty() || trim(command).empty())
            throw InputError(fmt::format("--program {}: write LABEL=COMMAND", quote(entry)));
        if (!by_label_.emplace(label, trim(command)).second)
            throw InputError(fmt::format("--program names the label {} twice", quote(label)));
    }
    if (others_.empty() && by_label_.empty())
        throw InputError("name a program, as in: allot exec -n 2 -- hostname");
}

/// Arguments are left out, since they may hold secrets and every user can list steps.
std::string Programs::summary() const {
    std::vector<std::string> names;
    if (!others_.empty())
        names.push_back(printable(others_[0]));
    for (const auto& [label, command] : by_label_) {
        std::string_view rest = command;
        names.push_back(printable(take_word(rest)));
    }
    return fmt::format("{}", fmt::join(names, ", "));
}

bool Programs::use_mpi() const {
    const auto starts_with_mpi_program = [](const auto& entry) {
        std::string_view command = entry.second;
        return is_mpi_program(std::string{take_word(command)});
    };
    return (!others_.empty() && is_mpi_program(others_[0])) ||
           std::ranges::any_of(by_label_, starts_with_mpi_program);
}

void Programs::assign_to(std::span<ranks::Rank> ranks) const {
    for (const auto& [label, command] : by_label_)
        if (std::ranges::count(ranks, label, &ranks::Rank::label) == 0)
            throw InputError(fmt::format("--program: no slot has the label {}", quote(label)));
    for (ranks::Rank& rank : ranks) {
        const auto own = by_label_.find(rank.label);
        rank.command =
            own == by_label_.end() ? others_ : process::Words{"/bin/sh", "-c", own->second};
        if (rank.command.empty())
            throw InputError(
                fmt::format("no program is named for the slots {}", quote(rank.label)));
    }
}

} // namespace allot::cli

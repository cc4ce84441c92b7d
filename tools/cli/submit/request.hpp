#pragma once

#include "attrs/info.hpp"
#include "tools/command/command.hpp"
#include "tools/events/loop.hpp"
#include "tools/mpi/family.hpp"

// What the commands that submit tasks share, in making a task of their options.

namespace allot::cli {

Option launcher_option(std::string& launcher);

/// A request that counts nothing is for one slot.
InfoArray with_default_slot(InfoArray request);

/// mpi::family_of_program for many tasks. It soon forgets, since tasks may build their programs.
class ProgramFamilies {
public:
    explicit ProgramFamilies(events::Loop& loop) : forget_(loop, [this] { known_.clear(); }) {}

    mpi::Family of(const std::string& program);

private:
    std::map<std::string, mpi::Family> known_;
    events::Alarm forget_;
};

} // namespace allot::cli

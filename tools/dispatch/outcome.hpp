#pragma once

#include "tools/wire/messages.hpp"

namespace allot::dispatch {

/// Makes one outcome of what the ranks of a run, and their launcher, have said. It is a success
/// only if every rank has reported one itself.
class OutcomeOfRun {
public:
    /// A rank has ended by itself.
    void add(const process::Exit& exit);
    /// allot has ended a rank for this reason. Its exit counts unless `others_run_on`.
    void add_stopped(const process::Exit& exit, const std::string& reason,
                     bool others_run_on = false);
    void add_lost(const process::Exit& exit, const std::string& reason);
    /// The launcher has ended a rank, or has not started it.
    void add_ended_by_launcher(const process::Exit& exit);
    /// Only if it has ended by itself.
    void add_launcher(const process::Exit& exit);
    void add_use(const process::ResourceUse& use);

    wire::Finished result() const;

private:
    /// What follows the first failure is its consequence.
    bool has_failed() const { return result_.exit.code != 0 && result_.stopped.empty(); }

    wire::Finished result_;
    std::optional<process::Exit> ended_by_launcher_;
    process::Exit launcher_;
    process::ResourceUse use_;
};

} // namespace allot::dispatch

#include "tools/cli/exec/resizer.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::cli {
namespace {

constexpr int most_losses = 3;

} // namespace

Resizer::Resizer(ForegroundTask& foreground, const std::string& server, wire::Submit task,
                 const ResizeMethod::Maker& method)
    : foreground_(foreground), task_(std::move(task)),
      nodes_(foreground, server, task_, [this] { method_->note_change(); }) {
    method_ = method({foreground_, nodes_, step_});
    foreground_.on_message = [this](wire::Message& message) {
        if (const auto* leaving = std::get_if<wire::NodeLeaving>(&message))
            nodes_.note_leaving(leaving->node);
        method_->take(message);
    };
}

int Resizer::run() {
    for (int restarts = 0;; ++restarts) {
        nodes_.settle();
        if (restarts > 0)
            fmt::print(stderr, "allot exec: restarting on {}\n", counted(nodes_.count(), "node"));
        step_ = step(restarts);
        method_->prepare(step_);
        const std::optional<wire::Finished> outcome = foreground_.run_to_end(step_);
        if (!outcome || foreground_.was_signalled() || !is_to_restart(*outcome))
            return foreground_.conclude();
    }
}

wire::Submit Resizer::step(int restarts) const {
    wire::Submit task = task_;
    task.is_new = false;
    task.options.expiry = 0;
    task.options.gives_way = true;
    std::erase_if(task.request, [](auto& attribute) { return attribute.key != ALLOT_COMMAND; });
    task.request.push_back({PMIX_ALLOC_ID, nodes_.id()});
    for (wire::RankProgram& program : task.programs)
        program.variables.push_back(fmt::format("ALLOT_RESTARTS={}", restarts));
    return task;
}

/// After a loss the program goes on from the state that it saved last.
bool Resizer::is_to_restart(const wire::Finished& outcome) {
    using enum ResizeMethod::Ending;
    const ResizeMethod::Ending ending = method_->judge(outcome);
    if (ending == to_be_continued) {
        losses_ = 0;
        return true;
    }
    if (ending == final && !outcome.is_lost &&
        !(nodes_.has_lost_nodes() && outcome.exit_code() != 0))
        return false;
    fmt::print(stderr, "allot exec: stopped, because {}\n",
               !outcome.stopped.empty() ? without_controls(outcome.stopped)
               : ending == mishap       ? "its spawn failed"
                                        : "it lost a node");
    return ++losses_ <= most_losses;
}

} // namespace allot::cli

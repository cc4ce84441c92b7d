#pragma once

#include "tools/cli/exec/node_range.hpp"

namespace allot::cli {

/// How a program is brought to follow its nodes.
class ResizeMethod {
public:
    struct Context {
        ForegroundTask& foreground;
        NodeRange& nodes;
        const wire::Submit& step; ///< of the present run
    };
    using Maker = std::function<std::unique_ptr<ResizeMethod>(Context)>;

    explicit ResizeMethod(Context context)
        : foreground_(context.foreground), nodes_(context.nodes), step_(context.step) {}
    ResizeMethod(const ResizeMethod&) = delete;
    ResizeMethod& operator=(const ResizeMethod&) = delete;
    virtual ~ResizeMethod() = default;

    /// Before each run.
    virtual void prepare(wire::Submit& step) = 0;
    virtual void take(wire::Message& message) = 0;
    /// Nodes may have come, or may have to go.
    virtual void note_change() = 0;

    enum class Ending : std::uint8_t {
        final,
        to_be_continued,
        mishap, ///< the change has failed, through no fault of the program's
    };
    /// After each run.
    virtual Ending judge(const wire::Finished& outcome) = 0;

protected:
    using Clock = std::chrono::steady_clock;

    ForegroundTask& foreground_;
    NodeRange& nodes_;
    const wire::Submit& step_;
};

/// Runs a task on a range of nodes, and starts it again whenever it has stopped to change them.
class Resizer {
public:
    /// `task` asks for a new allocation. Throws Failure.
    Resizer(ForegroundTask& foreground, const std::string& server, wire::Submit task,
            const ResizeMethod::Maker& method);
    Resizer(const Resizer&) = delete;
    Resizer& operator=(const Resizer&) = delete;
    ~Resizer() { foreground_.on_message = {}; }

    /// As ForegroundTask::run, for the program's last run.
    int run();

private:
    wire::Submit step(int restarts) const;
    bool is_to_restart(const wire::Finished& outcome);

    ForegroundTask& foreground_;
    const wire::Submit task_;
    wire::Submit step_;
    std::unique_ptr<ResizeMethod> method_;
    NodeRange nodes_;
    int losses_ = 0; ///< since the program last saved its state
};

} // namespace allot::cli

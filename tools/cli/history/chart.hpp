#pragma once

#include "tools/cli/history/timeline.hpp"

#include <set>

namespace allot::cli {

/// Draws tasks over time, with a row for each core. A few are bars with their names. Many become a
/// shade for how busy each core was, with marks where they did not succeed.
class TaskChart {
public:
    void add(const wire::TaskRecord& task);
    std::string svg(const NodeTimeline& nodes) const;

    /// One task on some neighbouring CPUs of a node.
    struct Bar {
        NodeTimeline::Span span;
        std::int32_t first_cpu = 0;
        std::int32_t last_cpu = 0;
        wire::TaskState state = wire::TaskState::succeeded;
        std::uint32_t task = 0;
    };
    struct Caption {
        std::string name;
        std::string tip;
    };

private:
    std::map<std::string, std::vector<Bar>> bars_; ///< by node
    std::vector<Caption> captions_;                ///< of the first tasks
    std::uint32_t tasks_ = 0;
};

} // namespace allot::cli

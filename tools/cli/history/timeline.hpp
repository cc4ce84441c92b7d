#pragma once

#include "tools/wire/messages.hpp"

namespace allot::cli {

/// Which nodes there were and when, over all the runs of a history. Give it records in their order.
class NodeTimeline {
public:
    struct Span {
        double from = 0;
        double to = 0;
    };
    struct Stay {
        Span span;
        std::int64_t cores = 0;
    };

    /// The time 0 stands for the latest that is known.
    void add(const wire::Capacity& capacity);
    void add(const wire::TaskRecord& task);
    /// Call it last.
    void finish() { add(wire::Capacity{}); }

    const std::map<std::string, std::vector<Stay>>& stays() const { return stays_; }
    /// The times between them, as in a queue, are of no interest.
    const std::vector<Span>& runs() const { return runs_; }
    double core_seconds() const;

private:
    std::map<std::string, std::vector<Stay>> stays_;
    std::map<std::string, std::int64_t> present_; ///< with their cores
    std::vector<Span> runs_;
    double last_ = 0; ///< the latest time that is known
};

} // namespace allot::cli

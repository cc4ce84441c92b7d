#pragma once

#include <string_view>

namespace allot::allotd {

/// Lines on standard error, each with the time in UTC. Any thread may write.
class Log {
public:
    /// Levels are ALLOT_LOG_*. Lines less severe than `level` are dropped.
    explicit Log(int level) : level_(level) {}

    void write(int level, std::string_view line) const noexcept;

private:
    int level_;
};

} // namespace allot::allotd

#pragma once

#include "tools/process/descriptor.hpp"

#include <chrono>

namespace allot::gate {

/// A descriptor that becomes readable at a chosen time.
class Timer {
public:
    Timer();

    int descriptor() const { return descriptor_.get(); }
    /// Replaces the earlier setting. Zero stops the timer.
    void set(std::chrono::milliseconds delay) const;

private:
    process::Descriptor descriptor_;
};

} // namespace allot::gate

#pragma once

#include "tools/process/descriptor.hpp"

#include <chrono>
#include <optional>
#include <span>

// Blocking waits, for code that has no events::Loop: a thread that does one thing after another, a
// process that has forked, and what is preloaded into a launcher, which has its own libevent.

namespace allot::process {

using Timeout = std::optional<std::chrono::milliseconds>;

/// Thrown by a wait whose Interrupt has been raised. It is no failure, and so no std::exception.
struct Interrupted {};

/// Lets one thread end the waits of another.
class Interrupt {
public:
    Interrupt();

    void raise() const;
    void clear() const;
    int descriptor() const { return event_.get(); }

private:
    process::Descriptor event_;
};

/// Waits for a descriptor to become readable or to close, and returns its place in the list.
/// Returns nothing after the timeout. Negative descriptors are passed over.
std::optional<std::size_t> wait_for_any(std::span<const int> descriptors, Timeout timeout = {},
                                        const Interrupt* interrupt = nullptr);

/// For a descriptor that does not block, and is full.
void wait_until_writable(int descriptor);

} // namespace allot::process

#pragma once

#include "tools/process/descriptor.hpp"

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace allot::process {

sigset_t signal_set(std::initializer_list<int> numbers);

// For the calling thread, and those that it starts later.

/// Returns them as a set.
sigset_t block_signals(std::initializer_list<int> numbers);
/// Returns those that were blocked before.
sigset_t block_all_signals();
void block_only(const sigset_t& signals);

/// Becomes readable when one of these signals, which must be blocked, has come. It never blocks.
Descriptor signal_descriptor(const sigset_t& signals);

/// Blocks signals for good, so that they are taken in turn and need no handler. Threads inherit the
/// block: make this before any that could receive them.
class Signals {
public:
    Signals(std::initializer_list<int> numbers) : blocked_(block_signals(numbers)) {}

    siginfo_t wait() const;
    std::optional<siginfo_t> wait_for(std::chrono::milliseconds limit) const;

private:
    sigset_t blocked_;
};

} // namespace allot::process

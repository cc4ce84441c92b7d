#pragma once

#include "tools/process/descriptor.hpp"

#include <string>

namespace allot::allotd {

/// Keeps every other daemon from something for as long as this lasts.
///
/// A lock on PATH.lock tells a live daemon of this host from one that was killed. Locks do not
/// reach other hosts on every shared file system, so the link PATH.host also names this one.
class Claim {
public:
    /// `what` is its name in messages. Throws InputError if it is in use, or cannot be claimed.
    Claim(const std::string& path, const std::string& what);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

private:
    std::string link_;
    process::Descriptor lock_;
};

} // namespace allot::allotd

#pragma once

#include "tools/process/descriptor.hpp"

#include <map>
#include <string>

// A lifeline is a TCP connection between allot and a node of a further job, which carries no data.
// The kernel closes it when the process at either end dies, and gives up on it when the other host
// has been silent for two minutes. So each end learns of the other's end without asking Slurm.

namespace allot::parent {

/// Listens on every interface while it lasts. It reads nothing, so a stranger can do nothing here.
class LifelineListener {
public:
    LifelineListener();

    int port() const;
    /// The connections that have arrived, each by the name of its far end.
    std::map<std::string, process::Descriptor> accept_all() const;

private:
    process::Descriptor socket_;
};

/// The node's end.
class Lifeline {
public:
    /// Takes an IPv4 address. Throws std::system_error.
    Lifeline(const std::string& address, int port);

    /// As accept_all gives it.
    std::string name() const;
    void wait_until_broken() const;

private:
    process::Descriptor socket_;
};

} // namespace allot::parent

#pragma once

#include "tools/process/descriptor.hpp"

#include <optional>
#include <span>
#include <vector>

// Structs of a fixed size, each with a few descriptors, on a local SOCK_SEQPACKET socket.

namespace allot::process {

/// A packet for an end that has gone is dropped; the sender finds out when it next receives.
void send_bytes(int socket, std::span<const std::byte> bytes, std::span<const int> files);
/// Returns the descriptors, or nothing if the other end has gone.
std::optional<std::vector<Descriptor>> receive_bytes(int socket, std::span<std::byte> bytes);

template <class Packet>
void send_packet(int socket, const Packet& packet, std::span<const int> files = {}) {
    send_bytes(socket, std::as_bytes(std::span{&packet, 1}), files);
}

template <class Packet>
std::optional<std::vector<Descriptor>> receive_packet(int socket, Packet& packet) {
    return receive_bytes(socket, std::as_writable_bytes(std::span{&packet, 1}));
}

} // namespace allot::process

#pragma once

#include "attrs/keys.hpp"
#include "test/e2e/support/client.hpp"

#include <string>

namespace allot::test {

/// Two racks with rabbits, two kinds of node in each, storage at every reach, and a queue.
extern const char* const varied_cluster;

/// A daemon that takes the lowest numbers, so that a test can name the very resources.
inline const Words lowest_first{"--policy", "low"};

/// A grant's slots, such as "n0 task 0-1 gpus=0 mem=64 ssd=8; n1 task 0", or else the reason that
/// `client` is given for the refusal. The allocation stays.
std::string slots_granted(Client& client, const InfoArray& attributes);

/// The same, and it is released again.
std::string try_out(Client& client, const InfoArray& attributes);

inline Info slot(InfoArray entries) {
    return {ALLOT_SLOT, std::move(entries)};
}

inline Info group(InfoArray entries) {
    return {ALLOT_NODES, std::move(entries)};
}

} // namespace allot::test

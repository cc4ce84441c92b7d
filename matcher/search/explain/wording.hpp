#pragma once

#include "matcher/search/plan.hpp"

#include <string>
#include <string_view>

// The phrases that reasons are made of.
namespace allot::matching::wording {

inline const char* agree(Amount count, const char* one, const char* several) {
    return count == 1 ? one : several;
}

inline const char* enough_but_not(bool is_busy) {
    return is_busy ? "enough is free, but not" : "the cluster has enough, but not";
}

/// "GPU", "switch"
std::string singular(const Type& type);
/// "GPUs", "switches"; a pool's name as it is.
std::string plural(const Type& type);
/// "1 GPU", "4 cores", "2 TiB of ssd"
std::string quantity(const Type& type, Amount amount);
/// "gpu[4]", "ssd[2 TiB]"
std::string term(const Type& type, Amount amount);
/// "slot[4]", "core[1+]", "memory[4 GB]"
std::string term(const Request& request);
/// "node[2] → core[40]"; what a request contains is shown only while it is a single chain.
std::string chain(const Request& request);
/// The constraint as it would be typed, cut short if it is long.
std::string test(const Constraint& constraint);
/// The request's constraint and ids.
std::string test(const Request& request);

} // namespace allot::matching::wording

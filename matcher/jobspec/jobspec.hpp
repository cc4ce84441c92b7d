#pragma once

#include "matcher/jobspec/constraint.hpp"
#include "matcher/jobspec/count.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

/// One entry of a jobspec's `resources` (Flux RFC 14).
struct Request {
    std::string type; ///< a type of vertex, "slot" or "xor_slot"
    Count count;
    std::vector<Request> with;
    std::optional<bool> exclusive;
    std::string unit; ///< of a pool; empty means the pool's own
    std::string label;
    Constraint constraints; ///< tests the matched vertex; on a slot, the vertex that holds a copy
    IdSet ids;              ///< if not empty, the numbers that the matched vertex may have

    bool is_alternative() const { return type == "xor_slot"; }
    bool is_slot() const { return type == "slot" || is_alternative(); }
    bool operator==(const Request&) const = default;
};

struct Jobspec {
    std::vector<Request> resources;
    Constraint constraints; ///< holds for every node that the job uses
    double duration = 0;    ///< seconds; 0 is no limit
    std::string queue;

    bool operator==(const Jobspec&) const = default;
};

/// Trimmed, and in lower case if it is a well-known type. A site's own types keep their case.
std::string canonical_type(std::string_view type);

/// Reads JSON or YAML. Throws InputError, which names `origin` and the place.
Jobspec parse_jobspec(std::string_view text, std::string_view origin);

/// As parse_jobspec, for the file or pipe at `path`.
Jobspec read_jobspec(const std::string& path);

/// One line of JSON, which parse_jobspec reads back.
std::string to_json(const Jobspec& jobspec);

} // namespace allot

#pragma once

#include "matcher/jobspec/constraint.hpp"
#include "matcher/jobspec/count.hpp"
#include "matcher/text/units.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

/// Shares of a GPU are counted in millionths.
inline constexpr Amount whole_gpu = 1'000'000;

/// "0.25"
std::string share_text(Amount share);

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
    /// If not 0, the request is for so many millionths of one GPU, and `count` is 1.
    Amount share = 0;
    /// `count: all`. The job takes all of this pool on the node, and divides it equally among the
    /// requests there that say so. `count` is 1.
    bool takes_all = false;
    /// Of a shared device in a slot: take those nearest to the slot's GPUs, or else to its CPUs.
    bool nearest = false;
    /// If `count` on each node can never fit, any numbers will do that have the same total and
    /// give each node at least one.
    bool uneven = false;

    /// "4", "1+", "0.25", "all"
    std::string count_text() const;
    bool is_alternative() const { return type == "xor_slot"; }
    bool is_slot() const { return type == "slot" || is_alternative(); }
    bool operator==(const Request&) const = default;
};

/// Flux RFC 26. The matcher has no use for it; the scheduler says what each scheme means.
struct Dependency {
    std::string scheme; ///< such as "afterok"
    std::string value;

    bool operator==(const Dependency&) const = default;
};

struct Jobspec {
    std::vector<Request> resources;
    Constraint constraints; ///< holds for every node that the job uses
    double duration = 0;    ///< seconds; 0 is no limit
    std::string queue;
    // Each of these three is a type, or empty.
    std::string within; ///< the whole job lies in one of them
    std::string spread; ///< each node lies in a different one
    std::string near;   ///< the job uses as few of them as it can now
    std::vector<Dependency> dependencies;
    /// The GPUs that a slot has on a host must all reach each other over links.
    bool gpus_linked = false;
    /// No two of the job's hosts have more switches than this between them.
    std::optional<std::int64_t> max_hops;

    bool operator==(const Jobspec&) const = default;
};

/// Trimmed, and in lower case if it is a well-known type. A site's own types keep their case.
std::string canonical_type(std::string_view type);
/// Such as "core", "memory" or "slot".
bool is_well_known_type(std::string_view type);

/// The Request::share for a fraction of a GPU, rounded down so that three thirds fit one card.
/// Throws InputError unless it is at least a millionth, and less than 1.
Amount share_of_gpu(double fraction);

/// Reads JSON or YAML. Throws InputError, which names `origin` and the place.
Jobspec parse_jobspec(std::string_view text, std::string_view origin);

/// As parse_jobspec, for the file or pipe at `path`.
Jobspec read_jobspec(const std::string& path);

/// One line of JSON, which parse_jobspec reads back.
std::string to_json(const Jobspec& jobspec);

} // namespace allot

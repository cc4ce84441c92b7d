#pragma once

#include "attrs/context.hpp"
#include "attrs/info.hpp"
#include "attrs/prerequisite.hpp"
#include "matcher/jobspec/constraint.hpp"
#include "matcher/jobspec/count.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/units.hpp"

#include <limits>
#include <string>
#include <vector>

// The value of one attribute. Each reader throws InputError, and leaves it to the caller to name
// the attribute.

namespace allot::attrs {

/// A few bytes of list can stand for a million entries, so all the lists of a request share a
/// limit.
class Budget {
public:
    /// Throws InputError once the limit is passed.
    void spend(std::size_t entries);
    void spend(const Constraint& constraint);

private:
    std::size_t left_ = limits::constraint_terms;
};

/// What the readers of one request share.
struct Reading {
    const RequestContext& context;
    Budget budget;
};

/// How far from a slot its storage may be.
enum class Reach : std::uint8_t { node, rack, cluster };

/// The value of the `reach` property on such storage.
std::string_view name_of(Reach reach);

/// Whole GPUs, or a share of one.
struct Gpus {
    std::int64_t count = 0;
    Amount share = 0;
    std::string model; ///< if empty, any

    bool operator==(const Gpus&) const = default;
};

/// As an amount of memory: an equal part of all that the node has.
inline constexpr Amount all_memory = std::numeric_limits<Amount>::max();

/// The values of PMIX_ALLOC_INHERITANCE, which says what happens when the owner's namespace ends.
enum class Inheritance : std::uint8_t { none = 1, child, session, child_then_session };

/// Short text that is not blank.
std::string read_name(const pmix_info_t& info);
/// A name, or a bare number.
std::string read_id(const pmix_info_t& info);
/// A name whose letter case does not matter.
std::string read_word(const pmix_info_t& info);

/// Any text, cut short if it is long.
std::string read_command(const pmix_info_t& info);
/// From "17,18", or Slurm's "afterok:17:18,afterany:19".
std::vector<Prerequisite> read_dependencies(const pmix_info_t& info);

std::int64_t read_priority(const pmix_info_t& info);
std::int64_t read_positive(const pmix_info_t& info);
std::int64_t read_natural(const pmix_info_t& info);
/// A positive number, or a range as text.
Count read_count(const pmix_info_t& info);
/// Bytes, from a number of MiB or from text such as "1.5 GB".
Amount read_size(const pmix_info_t& info);
/// A size, or "all".
Amount read_memory(const pmix_info_t& info);
/// 2, 0.25, or Slurm's "a100:2" and "gpu:a100:2".
Gpus read_gpus(const pmix_info_t& info);
/// A constraint small enough to be copied into every slot.
Constraint read_gpu_constraint(const pmix_info_t& info);
/// A type of vertex, such as "rack".
std::string read_type(const pmix_info_t& info);
/// Mb/s, rounded up.
std::int64_t read_bandwidth(const pmix_info_t& info);
double read_seconds(const pmix_info_t& info);
/// Seconds since 1970, from a number of them or from text such as "noon".
double read_begin_time(const pmix_info_t& info, double now);
/// One number, or some as text: "0-3,8".
IdSet read_ids(const pmix_info_t& info);
Inheritance read_inheritance(const pmix_info_t& info);

/// A PMIX_STORAGE_ACCESSIBILITY_* bit, or its last word.
Reach read_reach(const pmix_info_t& info);
/// PMIX_STORAGE_MEDIUM_* bits, or their last words, as `medium=` properties. None means any.
std::vector<std::string> read_media(const pmix_info_t& info);

} // namespace allot::attrs

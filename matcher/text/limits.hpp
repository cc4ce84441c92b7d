#pragma once

#include <cstddef>
#include <cstdint>

/// Input past any of these is refused before it costs time or memory. docs/limits.md lists them.
namespace allot::limits {

/// Any file that is read whole. JGF spells out every core, so it is by far the largest.
inline constexpr std::size_t file_bytes = std::size_t{1} << 30;
/// A jobspec, a hostfile, or a single host list, id list or constraint.
inline constexpr std::size_t text_bytes = std::size_t{32} << 20;
/// A jobspec that comes through PMIx, where every other caller waits while it is read.
inline constexpr std::size_t sent_jobspec_bytes = std::size_t{2} << 20;
/// YAML of any kind, whose parser needs far more time and memory for each byte than JSON's.
inline constexpr std::size_t yaml_bytes = std::size_t{16} << 20;
/// YAML that must be scanned before any of it can be used: one scalar, or one entry in brackets.
inline constexpr std::size_t yaml_lookahead_bytes = std::size_t{1} << 20;

/// Lists and mappings inside each other, or the parentheses of a constraint.
inline constexpr int nesting = 128;
/// Scalars, lists and mappings in one JSON or YAML document.
inline constexpr std::size_t document_values = 4'000'000;
/// The values that all the aliases of one YAML document stand for.
inline constexpr std::size_t aliased_values = 1'000'000;
/// The text that a document's aliases, a host list, or a jobspec's constraints expand to. Half of
/// `text_bytes`, so that it can be written out with its punctuation and read again.
inline constexpr std::size_t expanded_bytes = text_bytes / 2;

/// Entries that a host list, a hostfile or a list with repeats expands to.
inline constexpr std::size_t list_entries = 1'000'000;
/// A host's name, where DNS allows no more, and a type, label, unit or queue.
inline constexpr std::size_t name_bytes = 255;
/// The largest member of an id set.
inline constexpr std::int64_t id = std::int64_t{1} << 53;

/// A request's count. A petabyte counted in bytes fits, and so does any sum of a thousand counts.
inline constexpr std::int64_t count = std::int64_t{1} << 53;
/// Requests in one jobspec, at all depths together.
inline constexpr std::size_t requests = 250'000;
/// Operators, properties and hosts in all the constraints of one jobspec.
inline constexpr std::size_t constraint_terms = 1'000'000;
/// A length of time: a century.
inline constexpr std::int64_t seconds = std::int64_t{100} * 366 * 24 * 60 * 60;

} // namespace allot::limits

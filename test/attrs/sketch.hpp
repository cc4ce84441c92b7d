#pragma once

#include "attrs/keys.hpp"
#include "attrs/request.hpp"

#include <string>

namespace allot::test {

inline const Info one_node{PMIX_ALLOC_NUM_NODES, 1};
inline const Info two_nodes{PMIX_ALLOC_NUM_NODES, 2};

/// A jobspec on one line: "node[2]{slot:task[1]{core[4] gpu[1]}}". A `*` marks `exclusive: false`
/// and a `!` true; ids follow `#`, and constraints are in parentheses.
std::string sketch(const Jobspec& jobspec);

/// Parses for the user who runs the test.
AllocRequest parse(const InfoArray& attributes, pmix_alloc_directive_t directive = PMIX_ALLOC_NEW);

/// The sketch of the request's jobspec, or else the reason for refusing it.
std::string outcome(const InfoArray& attributes);

/// Asserts that the request is refused with this status, and returns the reason.
std::string refusal(Infos attributes, pmix_alloc_directive_t directive = PMIX_ALLOC_NEW,
                    pmix_status_t status = PMIX_ERR_BAD_PARAM);

inline Info slot(InfoArray entries) {
    return {"allot.slot", std::move(entries)};
}

inline Info group(InfoArray entries) {
    return {"allot.nodes", std::move(entries)};
}

} // namespace allot::test

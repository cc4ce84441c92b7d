#pragma once

#include "matcher/jobspec/constraint.hpp"
#include "plugin/calendar/calendar.hpp"

namespace allot::cli {

/// The highest vertices all of whose leaves pass, in preorder. A leaf has the properties of its own
/// and of its location, and these: status=up|down, sched-now=allocated|free,
/// sched-future=reserved|free and jobid-alloc=ID. Throws InputError for any test but of properties.
std::vector<Vertex> find_vertices(const plugin::Calendar& calendar, const Constraint& criteria);

} // namespace allot::cli

#pragma once

#include "tools/dispatch/submitted_task.hpp"

namespace allot::dispatch {

/// A job step for one task, which ends with it.
std::shared_ptr<SlotSource> own_grant(StepGrants& grants, const Submitter& submitter);

/// No slot, but only the node that the task names.
std::shared_ptr<SlotSource> named_node();

/// The request of a task, kept off the nodes that the scheduler cannot be told to avoid.
InfoArray request_of(const wire::Submit& order, const std::set<std::string>& excluded);

} // namespace allot::dispatch

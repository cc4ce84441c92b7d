#pragma once

#include "plugin/query/question.hpp"

namespace allot::plugin {

/// Each is about the node in PMIX_HOSTNAME: by default the only node, or else this machine.
Info node_memory(const Question& question);
Info devices(const Question& question);
Info device_distances(const Question& question);
Info fabric_devices(const Question& question);
/// One member of an entry of fabric_devices: the first NIC's, or that of PMIX_DEVICE_ID.
Info fabric_device_property(const Question& question);

} // namespace allot::plugin

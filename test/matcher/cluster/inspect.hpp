#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot::test {

/// What lies at `path`, as "n0(core0 core1! memory0=4 GiB)": "!" marks what is down, and hardware
/// threads are left out. Parts come before locations.
std::string outline(const Cluster& cluster, std::string_view path);

/// Separated by spaces.
std::string properties_at(const Cluster& cluster, std::string_view path);

const Part& part_at(const Cluster& cluster, std::string_view path);

/// Vertices of a type in the whole cluster, or the amount in its pools.
Amount total_of(const Cluster& cluster, std::string_view type);

/// Those of the first host, as "0-1:400 S-2:x3": Gb/s or else connections, and S for a switch.
std::string gpu_links_of(const Cluster& cluster);

/// All links of the network and then the feeds, as "n0-s1:200 s1-top power0>n[0-1]", in Gb/s.
std::string links_of(const Cluster& cluster);

/// The message with which parse_cluster refuses `text` in the file "bad".
std::string refusal_of(const std::string& text);

/// hwloc XML of a synthetic topology, on host "h". `devices[i]` is XML to put beside the i-th
/// NUMA node.
std::string synthetic_xml(const std::string& description,
                          const std::vector<std::string>& devices = {});

// Pieces of hwloc XML.

/// `infos` is XML. The types are hwloc's: 0 block, 1 GPU, 2 network, 3 RDMA, 5 coprocessor.
std::string os_device(std::string_view name, int type, std::string_view infos = "");
std::string info(std::string_view name, std::string_view value);
std::string card(int bus, std::string_view pci_class, const std::string& devices,
                 std::string_view vendor = "10de");

std::string replaced(std::string text, std::string_view from, std::string_view to);

} // namespace allot::test

#pragma once

#include "matcher/graph/resource.hpp"
#include "matcher/text/document.hpp"

#include <map>
#include <string>
#include <vector>

namespace allot {

/// A cluster file's `gpu_ids`.
class GpuIdentities {
public:
    void read(const Value& root);

    /// Those that the file gives; or else those in the XML that `hardware` came from, if that
    /// describes this very host and does not merely stand for its like.
    std::vector<GpuIdentity> of_host(const std::string& name, const Resource& hardware) const;

    /// Refuses an entry for a host or a GPU that the cluster lacks.
    void check_against(const Cluster& cluster) const;

private:
    struct Entry {
        Value place;
        std::vector<GpuIdentity> gpus;
    };

    std::multimap<std::string, Entry> by_short_name_;
};

} // namespace allot

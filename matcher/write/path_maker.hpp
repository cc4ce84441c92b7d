#pragma once

#include "matcher/graph/cluster.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace allot {

/// Cluster::path for one vertex after another, most of which share the last one's parent.
class PathMaker {
public:
    explicit PathMaker(const Cluster& cluster) : cluster_(cluster) {}

    /// Valid until the next call.
    std::string_view of(Vertex vertex) {
        const Vertex base{vertex.location, vertex.part == 0 ? 0 : cluster_.part(vertex).parent};
        if (base != base_) {
            base_ = base;
            path_ = cluster_.path(base);
            base_size_ = path_.size();
        }
        path_.resize(base_size_);
        if (vertex != base) {
            path_ += '/';
            path_ += cluster_.name(vertex);
        }
        return path_;
    }

private:
    const Cluster& cluster_;
    std::optional<Vertex> base_; ///< the vertex whose path `path_` starts with
    std::size_t base_size_ = 0;
    std::string path_;
};

} // namespace allot

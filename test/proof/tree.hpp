#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// A cluster with every vertex spelled out. The proof reasons on this alone, so that no fault in
// how allot folds a cluster can hide in both sides of the comparison.

namespace allot::proof {

inline constexpr int max_vertices = 128;
using Set = std::bitset<max_vertices>;

/// The root's parent, and what encloses a top-level request.
inline constexpr int outside = -1;

/// What a GPU's link names, if not another GPU of its host.
inline const std::string gpu_switch = "nvswitch";

struct Link {
    std::string to;
    int bandwidth = 0;
    std::string from; ///< only on the root, which lists the links of switches that are no vertices
};

struct Spot {
    int parent = outside;
    std::string type;
    std::string name;
    int id = 0;
    int rank = -1;
    std::vector<std::string> properties;
    std::string unit; ///< of a pool
    int size = 1;     ///< in `unit`s
    bool down = false;
    std::vector<Link> links;
    std::optional<std::vector<std::string>> feeds; ///< of a pool: its hosts

    bool is_host() const { return type == "node" || type == "storage_node"; }
};

/// The bytes in a unit, or 1 if it is no unit of bytes.
std::int64_t scale_of(const std::string& unit);

class Tree {
public:
    /// The root comes first, and each vertex after its parent.
    explicit Tree(std::vector<Spot> spots);

    int size() const { return static_cast<int>(spots_.size()); }
    const Spot& operator[](int vertex) const { return spots_[vertex]; }

    /// What a vertex strictly contains; everything, for `outside`.
    const Set& below(int vertex) const { return below_[vertex + 1]; }
    Set subtree(int vertex) const { return Set(below(vertex)).set(vertex); }
    Set of_type(const std::string& type) const;
    const Set& hosts() const { return hosts_; }
    std::int64_t capacity(int pool) const {
        return spots_[pool].size * scale_of(spots_[pool].unit);
    }
    /// Whether it, or a vertex around it, is down.
    bool is_down(int vertex) const { return !up_[vertex]; }
    const Set& up() const { return up_; }
    /// The nearest of itself and its ancestors that is a host, contains one, or is the root.
    int location_of(int vertex) const;
    std::string path(int vertex) const;

    bool has_gpu_links() const;
    bool has_links_or_feeds() const;
    const std::vector<Spot>& spots() const { return spots_; }

    Tree without(int vertex) const;
    /// Without links or feeds.
    std::string jgf() const;
    /// One indented line for each vertex.
    std::string outline() const;

private:
    std::vector<Spot> spots_;
    std::vector<Set> below_;
    Set hosts_;
    Set up_;
};

/// Ascending.
std::vector<int> members(const Set& set);

} // namespace allot::proof

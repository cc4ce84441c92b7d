#pragma once

#include "matcher/graph/resource.hpp"
#include "matcher/read/slurm/lines.hpp"

#include <unordered_map>

namespace allot::slurm {

/// The NodeName, DownNodes and NodeSet lines of slurm.conf.
class Nodes {
public:
    struct Node {
        std::string name;
        std::size_t line = 0; ///< an index into lines()
        bool down = false;
    };

    explicit Nodes(std::span<const Line> configuration);

    /// In the order of the file.
    const std::vector<Node>& all() const { return nodes_; }
    const std::vector<Line>& lines() const { return lines_; }
    /// An index into all().
    std::optional<std::size_t> find(const std::string& name) const;

    /// The nodes that a setting lists by name, by NodeSet or as ALL, in ascending order. Refuses
    /// a name that is none of these.
    std::vector<std::size_t> listed_in(const Line& line, std::string_view key) const;

private:
    void add_set(const Line& line);

    std::vector<Line> lines_;
    std::vector<Node> nodes_;
    std::unordered_map<std::string, std::size_t> by_name_;
    std::map<std::string, std::vector<std::size_t>> sets_;
};

/// The sockets, cores, memory, storage and features of a NodeName line, but not its GRES.
Resource hardware_of(const Line& line);

} // namespace allot::slurm

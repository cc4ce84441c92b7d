#include "matcher/read/jgf_subsystems.hpp"

namespace allot {
namespace {

class JgfNetwork {
public:
    JgfNetwork(const SubsystemGraph& graph, const HostHandles& hosts, ClusterBuilder& builder)
        : graph_(graph), hosts_(hosts), builder_(builder), host_of_(graph.ends.size()),
          switch_name_(graph.ends.size()) {
        find_hosts();
        name_switches();
    }

    std::set<std::string> add_links() {
        std::set<std::string> used;
        for (const SubsystemGraph::Edge& edge : graph_.edges)
            if (link(edge.target, edge.source) || link(edge.source, edge.target))
                used.insert(edge.subsystem);
        if (!used.empty())
            link_contained_hosts();
        for (const NetworkLink& link : links_)
            builder_.link(link);
        return used;
    }

private:
    using Handle = ClusterBuilder::Handle;

    /// A NIC stands for the host that contains it, or else for the one that it has an edge to.
    void find_hosts() {
        std::unordered_map<Handle, std::string_view> names;
        for (const auto& [name, handle] : hosts_)
            names.emplace(handle, name);
        for (std::size_t end = 0; end < graph_.ends.size(); ++end)
            for (auto at = graph_.ends[end].handle; at; at = builder_.parent_of(*at))
                if (const auto host = names.find(*at); host != names.end())
                    host_of_[end] = host->second;
        for (const SubsystemGraph::Edge& edge : graph_.edges)
            for (const auto& [nic, host] :
                 {std::pair{edge.source, edge.target}, std::pair{edge.target, edge.source}})
                if (host_of_[nic].empty() && graph_.ends[nic].resource.type == "nic" &&
                    is_host_type(graph_.ends[host].resource.type))
                    host_of_[nic] = host_of_[host];
    }

    /// Each rack may have its own "edgeswitch0", so such names get the vertex's id too.
    void name_switches() {
        std::map<std::string_view, std::vector<std::size_t>> by_name;
        for (std::size_t end = 0; end < graph_.ends.size(); ++end)
            if (const Resource& resource = graph_.ends[end].resource;
                resource.type.ends_with("switch") && host_of_[end].empty())
                by_name[resource.name].push_back(end);
        for (const auto& [name, ends] : by_name)
            for (const std::size_t end : ends)
                switch_name_[end] = std::string(name) +
                                    (ends.size() > 1 ? "@" + as_word(graph_.ends[end].key) : "");
    }

    /// False unless `to` is a switch, and `from` a host or another switch.
    bool link(std::size_t from, std::size_t to) {
        const bool is_from_host = !host_of_[from].empty();
        const std::string name = is_from_host ? std::string(host_of_[from]) : switch_name_[from];
        if (from == to || name.empty() || switch_name_[to].empty())
            return false;
        if (is_from_host || !links_.contains({switch_name_[to], name}))
            links_.insert({name, switch_name_[to], is_from_host});
        return true;
    }

    /// The tree implies these links only for the type "switch", and under the group's own name.
    void link_contained_hosts() {
        std::unordered_map<Handle, std::size_t> groups;
        for (std::size_t end = 0; end < graph_.ends.size(); ++end)
            if (const auto handle = graph_.ends[end].handle; handle && !switch_name_[end].empty())
                groups.emplace(*handle, end);
        for (const auto& [name, host] : hosts_) {
            std::optional<Handle> at = host;
            while (at && !groups.contains(*at))
                at = builder_.parent_of(*at);
            if (!at)
                continue;
            const Resource& group = graph_.ends[groups[*at]].resource;
            if (const std::string& to = switch_name_[groups[*at]];
                group.type != "switch" || group.name != to)
                links_.insert({name, to, true});
        }
    }

    const SubsystemGraph& graph_;
    const HostHandles& hosts_;
    ClusterBuilder& builder_;
    std::vector<std::string_view> host_of_; ///< by end; empty if it is of no host
    std::vector<std::string> switch_name_;  ///< by end; empty if it is no switch
    std::set<NetworkLink> links_;
};

} // namespace

std::set<std::string> add_network(const SubsystemGraph& graph, const HostHandles& hosts,
                                  ClusterBuilder& builder) {
    return JgfNetwork(graph, hosts, builder).add_links();
}

} // namespace allot

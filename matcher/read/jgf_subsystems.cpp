#include "matcher/read/jgf_subsystems.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {

void JgfSubsystems::note(std::string_view subsystem) {
    constexpr std::size_t most_named = 8;
    if (subsystems_.size() < most_named && !subsystems_.contains(subsystem))
        subsystems_.emplace(subsystem);
}

void JgfSubsystems::add_outsider(const std::string& key, Resource resource) {
    outsiders_.emplace(key, std::move(resource));
}

void JgfSubsystems::add_edge(const std::string& source, const std::string& target,
                             std::string subsystem, std::string_view relation) {
    note(subsystem);
    const bool is_reverse =
        relation == "in" || relation.ends_with("_from") || relation.ends_with("_up");
    graph_.edges.push_back(
        {end_named(source), end_named(target), std::move(subsystem), is_reverse});
}

std::size_t JgfSubsystems::end_named(const std::string& key) {
    const auto [known, is_new] = ends_by_key_.try_emplace(key, graph_.ends.size());
    if (is_new)
        graph_.ends.push_back({key});
    return known->second;
}

void JgfSubsystems::find_ends(const JgfHandles& handles, const HostHandles& hosts,
                              ClusterBuilder& builder) {
    for (SubsystemGraph::End& end : graph_.ends) {
        const auto known = handles.find(end.key);
        if (known == handles.end()) {
            unknown_key_ = unknown_key_.value_or(end.key);
            continue;
        }
        const std::optional<ClusterBuilder::Handle> handle = known->second;
        end.resource = handle ? builder.described(*handle) : std::move(outsiders_[end.key]);
        // A file without `paths` says only by its edges what lies outside containment.
        if (handle && !hosts.empty() && !is_host_type(end.resource.type) &&
            !builder.parent_of(*handle) && builder.is_empty(*handle))
            builder.remove(*handle);
        else
            end.handle = handle;
    }
}

void JgfSubsystems::add_to(Description& description, const HostHandles& hosts,
                           ClusterBuilder& builder, const std::string& origin) const {
    std::vector<std::string> warnings;
    if (unknown_key_)
        warnings.push_back(fmt::format("no vertex has the id {}, so its edges are not used",
                                       quote(*unknown_key_)));
    std::set<std::string> used;
    try {
        if (!graph_.edges.empty()) {
            used = add_network(graph_, hosts, builder);
            used.merge(add_feeds(graph_, hosts, description.cluster, builder, warnings));
        }
        if (!used.empty())
            description.cluster = builder.build();
    } catch (const InputError& error) {
        used.clear();
        warnings.push_back(fmt::format("only containment is used, since {}", error.what()));
    }
    std::vector<std::string> unused;
    for (const std::string& subsystem : subsystems_)
        if (!used.contains(subsystem))
            unused.push_back(quote(subsystem));
    if (!unused.empty())
        warnings.push_back(fmt::format("nothing of {} is used", joined(unused, ", ")));
    for (const std::string& warning : warnings)
        description.warnings.push_back(fmt::format("{}: {}", origin, warning));
}

} // namespace allot

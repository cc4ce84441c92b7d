#include "plugin/ledger/property_edits.hpp"

#include "matcher/graph/edit.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

std::string_view name_in(std::string_view edit) {
    return edit.substr(0, edit.find('=')).substr(edit.starts_with('^') ? 1 : 0);
}

} // namespace

std::vector<std::string> overlaid(std::vector<std::string> earlier,
                                  std::span<const std::string> later) {
    for (const std::string& edit : later) {
        std::erase_if(earlier, [&](auto& old) { return name_in(old) == name_in(edit); });
        earlier.push_back(edit);
    }
    std::ranges::sort(earlier);
    return earlier;
}

std::shared_ptr<const Cluster> PropertyOverlay::apply(std::shared_ptr<const Cluster> cluster,
                                                      const PropertyEdits& edits) {
    // One that has left may come back with another description.
    std::erase_if(described_, [&](auto& one) { return cluster->kind_of(one.first).absent; });
    std::map<LocationId, Properties> wanted = described_;
    for (const auto& [name, own] : edits)
        if (const std::optional<LocationId> host = cluster->find_host(name)) {
            const auto described = described_.try_emplace(*host, cluster->properties({*host}));
            Properties& properties = wanted[*host] = overlaid(described.first->second, own);
            std::erase_if(properties, [](auto& edit) { return edit.starts_with('^'); });
        }
    std::erase_if(wanted,
                  [&](auto& one) { return cluster->properties({one.first}) == one.second; });
    return wanted.empty() ? std::move(cluster)
                          : std::make_shared<const Cluster>(with_properties(*cluster, wanted));
}

} // namespace allot::plugin

#include "matcher/read/gpu_identities.hpp"

#include "matcher/text/hostname.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

std::string key_of(std::string_view host) {
    return lower_case(short_host_name(host));
}

/// A UUID goes into a list in a process's environment.
std::string word_at(const Value& entry, std::string_view key) {
    const std::optional<Value> value = entry.find(key);
    const std::string_view word = value ? trim(value->text()) : "";
    if (word.size() > limits::name_bytes ||
        !std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~' && c != ','; }))
        entry.at(key).refuse(fmt::format("expected one word with no comma, not {}", quote(word)));
    return std::string(word);
}

std::vector<GpuIdentity> read_identities(const Value& list) {
    std::vector<GpuIdentity> gpus;
    for (const Value entry : list.one_or_more()) {
        entry.allow_keys({"gpu", "uuid", "bus_id"});
        gpus.push_back(
            {entry.at("gpu").integer(), word_at(entry, "uuid"), word_at(entry, "bus_id")});
    }
    std::ranges::sort(gpus);
    if (const auto twin = std::ranges::adjacent_find(gpus, {}, &GpuIdentity::gpu);
        twin != gpus.end())
        list.refuse(fmt::format("GPU {} is listed twice", twin->gpu));
    return gpus;
}

} // namespace

void GpuIdentities::read(const Value& root) {
    if (const std::optional<Value> all = root.find("gpu_ids"))
        for (const Value host : all->members())
            by_short_name_.emplace(key_of(host.key()), Entry{host, read_identities(host)});
}

std::vector<GpuIdentity> GpuIdentities::of_host(const std::string& name,
                                                const Resource& hardware) const {
    if (by_short_name_.empty() && hardware.gpus.empty())
        return {};
    for (auto [at, end] = by_short_name_.equal_range(key_of(name)); at != end; ++at)
        if (same_host(at->second.place.key(), name))
            return at->second.gpus;
    return same_host(hardware.name, name) ? hardware.gpus : std::vector<GpuIdentity>{};
}

void GpuIdentities::check_against(const Cluster& cluster) const {
    for (const auto& named : by_short_name_) {
        const Value& place = named.second.place;
        const auto host = place.placing_errors([&] { return cluster.resolve_host(place.key()); });
        if (!host)
            place.refuse("no host has this name");
        IdSet present;
        for (const Part& part : cluster.layout_of(*host).parts)
            if (part.type == cluster.known().gpu)
                present.add(part.id);
        for (const GpuIdentity& identity : named.second.gpus)
            if (!present.contains(identity.gpu))
                place.refuse(fmt::format("the host has no GPU {}", identity.gpu));
    }
}

} // namespace allot

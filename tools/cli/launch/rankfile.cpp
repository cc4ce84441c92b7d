#include "tools/cli/launch/rankfile.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <map>

namespace allot::cli {
namespace {

std::string comment_for(const GpuSelection& gpus) {
    std::string text;
    const auto add = [&text](const char* key, const std::string& value) {
        if (!value.empty())
            text += fmt::format(" {}={}", key, value);
    };
    add("gpus", gpus.ids.text());
    add("uuids", joined(gpus.uuids, ","));
    add("vendor", gpus.vendor);
    add("devices", joined(gpus.devices, ","));
    return text.empty() ? "" : " #" + text;
}

std::vector<std::string> names_in(std::string_view list) {
    const std::vector<std::string_view> names = split(list, ',');
    return {names.begin(), names.end()};
}

/// A value may have spaces in it, and ends at the last word before the next equals sign.
std::map<std::string, std::string_view> fields_in(std::string_view comment) {
    std::map<std::string, std::string_view> fields;
    for (std::string_view key = take_until(comment, '='); !key.empty();) {
        const bool is_last = comment.find('=') == std::string_view::npos;
        const std::string_view text = take_until(comment, '=');
        const std::size_t end = is_last ? text.size() : text.find_last_of(white_space) + 1;
        fields[lower_case(key)] = trim(text.substr(0, end));
        key = text.substr(end);
    }
    return fields;
}

GpuSelection gpus_in(std::string_view comment) {
    std::map<std::string, std::string_view> fields = fields_in(comment);
    return {IdSet::parse(fields["gpus"]), names_in(fields["uuids"]), lower_case(fields["vendor"]),
            names_in(lower_case(fields["devices"]))};
}

} // namespace

std::string hostfile_text(std::span<const RankPlace> ranks) {
    std::map<std::string_view, int> slots;
    std::vector<std::string_view> hosts;
    for (const RankPlace& rank : ranks)
        if (slots[rank.node]++ == 0)
            hosts.push_back(rank.node);
    std::string text;
    for (const std::string_view host : hosts)
        text += fmt::format("{} slots={}\n", host, slots[host]);
    return text;
}

std::string rankfile_text(std::span<const RankPlace> ranks) {
    std::string text;
    for (std::size_t rank = 0; const auto& [node, cpus, gpus] : ranks)
        text += fmt::format("rank {}={} slot={}{}\n", rank++, node, cpus, comment_for(gpus));
    return text;
}

GpuSelection gpus_of_rank(std::string_view rankfile, std::int64_t rank) {
    constexpr std::string_view keyword = "rank";
    while (!rankfile.empty()) {
        std::string_view rest = take_line(rankfile);
        const std::string name = lower_case(take_until(rest, '='));
        if (!name.starts_with(keyword) || to_integer(name.substr(keyword.size())) != rank)
            continue;
        take_until(rest, '#');
        return gpus_in(rest);
    }
    throw InputError(fmt::format("there is no line for rank {}", rank));
}

} // namespace allot::cli

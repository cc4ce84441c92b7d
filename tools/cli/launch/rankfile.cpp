#include "tools/cli/launch/rankfile.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <map>

namespace allot::cli {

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
        text += fmt::format("rank {}={} slot={}{}\n", rank++, node, cpus,
                            gpus.empty() ? "" : " # gpus=" + gpus);
    return text;
}

IdSet gpus_of_rank(std::string_view rankfile, std::int64_t rank) {
    constexpr std::string_view keyword = "rank";
    while (!rankfile.empty()) {
        const std::string line = lower_case(take_until(rankfile, '\n'));
        std::string_view rest = line;
        const std::string_view name = take_until(rest, '=');
        if (!name.starts_with(keyword) || to_integer(name.substr(keyword.size())) != rank)
            continue;
        take_until(rest, '#');
        return take_until(rest, '=') == "gpus" ? IdSet::parse(trim(rest)) : IdSet{};
    }
    throw InputError(fmt::format("there is no line for rank {}", rank));
}

} // namespace allot::cli

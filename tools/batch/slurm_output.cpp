#include "tools/batch/slurm_output.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace allot::batch {
namespace {

std::string unless_null(std::string_view text) {
    return std::string(text == "(null)" ? "" : text);
}

std::int64_t count_in(std::string_view text) {
    const std::optional<std::int64_t> count = to_integer(text);
    if (!count || *count < 0)
        throw InputError(fmt::format("Slurm printed {} where a number belongs", quote(text)));
    return *count;
}

/// The value of KEY in a line of "KEY=VALUE" words.
std::string_view value_of(std::string_view line, std::string_view key) {
    while (!line.empty())
        if (std::string_view word = take_word(line); take_until(word, '=') == key)
            return word;
    return {};
}

/// The count of each type of GPU in a list such as "gpu:a100:2(S:0,1),mps:200,gpu:1".
std::map<std::string, std::int64_t> gpus_in(std::string_view list) {
    std::string plain;
    while (!list.empty()) {
        plain += take_until(list, '(');
        take_until(list, ')');
    }
    std::map<std::string, std::int64_t> gpus;
    for (const std::string_view entry : split(plain, ',')) {
        const std::vector<std::string_view> words = split(entry, ':');
        if (words.empty() || words.front() != "gpu")
            continue;
        const std::optional<std::int64_t> count = to_integer(words.back());
        const bool has_type = words.size() > (count ? 2 : 1);
        gpus[std::string(has_type ? words[1] : "")] += count.value_or(1);
    }
    return gpus;
}

} // namespace

std::vector<SlurmJob> parse_jobs(std::string_view output) {
    std::vector<SlurmJob> jobs;
    while (!output.empty()) {
        std::string_view line = take_line(output);
        const auto field = [&line] { return unless_null(take_until(line, '|')); };
        if (field() != "job")
            continue;
        jobs.push_back({field(), field(), field(), expand_hostlist(field()),
                        to_number(field()).value_or(0), to_number(field()).value_or(0), field(),
                        field(), field(), field(), unless_null(trim(line))});
    }
    return jobs;
}

std::map<std::string, SlurmShare> parse_shares(std::string_view output, std::string_view job) {
    std::map<std::string, SlurmShare> shares;
    for (bool is_ours = false; !output.empty();) {
        const std::string_view line = take_line(output);
        if (line.starts_with("JobId="))
            is_ours = value_of(line, "JobId") == job;
        if (!is_ours || !trim(line).starts_with("Nodes="))
            continue;
        const SlurmShare share{IdSet::parse(value_of(line, "CPU_IDs")),
                               count_in(value_of(line, "Mem")),
                               !gpus_in(value_of(line, "GRES")).empty()};
        for (std::string& node : expand_hostlist(value_of(line, "Nodes")))
            shares.emplace(std::move(node), share);
    }
    return shares;
}

std::vector<SlurmNode> parse_nodes(std::string_view output) {
    std::vector<SlurmNode> nodes;
    std::set<std::string> seen;
    while (!output.empty()) {
        std::string_view line = take_line(output);
        const auto text = [&line] { return std::string(take_until(line, '|')); };
        if (text() != "node")
            continue;
        SlurmNode node{text(),           text(),           count_in(text()),
                       count_in(text()), count_in(text()), count_in(text())};
        const std::string features = unless_null(text());
        for (const std::string_view feature : split(features, ','))
            if (!feature.empty())
                node.features.emplace_back(feature);
        const std::map<std::string, std::int64_t> gpus = gpus_in(line);
        for (const auto& [model, count] : gpus)
            node.gpus += count;
        if (gpus.size() == 1)
            node.gpu_model = gpus.begin()->first;
        if (seen.insert(node.name).second)
            nodes.push_back(std::move(node));
    }
    return nodes;
}

std::optional<std::string> job_announced_in(std::string_view line) {
    for (const std::string_view words : {"Pending job allocation ", "Granted job allocation "})
        if (const std::size_t at = line.find(words); at != std::string_view::npos)
            if (const auto id = to_integer(line.substr(at + words.size())))
                return std::to_string(*id);
    return std::nullopt;
}

bool is_transient(std::string_view message) {
    constexpr std::array signs{"Unable to contact slurm controller",
                               "Socket timed out",
                               "Zero Bytes were transmitted",
                               "Communication connection failure",
                               "Connection refused",
                               "Connection reset",
                               "in standby mode",
                               "Rate limit exceeded",
                               "temporarily unavailable"};
    return std::ranges::any_of(
        signs, [&](const char* sign) { return message.find(sign) != std::string_view::npos; });
}

} // namespace allot::batch

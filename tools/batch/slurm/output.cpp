#include "tools/batch/slurm/output.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace allot::batch::slurm {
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

/// scontrol has room for 127 characters.
Share cpus_in(std::string_view list) {
    const bool is_cut = list.size() == 127;
    return {IdSet::parse(is_cut ? list.substr(0, list.rfind(',')) : list), is_cut};
}

/// For each node, if they all have the same.
std::optional<GresList> gres_asked_for(const Record& job, std::int64_t nodes) {
    const auto gres_in = [&](const char* key) {
        std::string list(job.text(key));
        for (const char* prefix : {"gres:", "gres/"})
            boost::erase_all(list, prefix);
        std::ranges::replace(list, '=', ':');
        return GresList::parse(list);
    };
    // An exclusive job has all the GPUs of its nodes, whatever it asked for.
    if (is_exclusive(job)) {
        const auto gpus = job.number(job.text("TRES").empty() ? "AllocTRES" : "TRES", "gres/gpu");
        return gpus && *gpus % nodes == 0 ? std::optional(GresList{{{"gpu", *gpus / nodes}}})
                                          : std::nullopt;
    }
    if (gres_in("TresPerJob").has_gpus() || gres_in("TresPerSocket").has_gpus())
        return std::nullopt;
    GresList gres = gres_in("TresPerTask");
    if (!gres.has_gpus())
        return gres_in("TresPerNode");
    const std::int64_t tasks = job.number("NumTasks").value_or(1);
    for (auto& [name, count] : gres.counts)
        count *= tasks / nodes;
    return tasks % nodes == 0 ? std::optional(gres) : std::nullopt;
}

} // namespace

std::vector<JobRecord> parse_jobs(std::string_view output) {
    std::vector<JobRecord> jobs;
    while (!output.empty()) {
        std::string_view line = take_line(output);
        const auto field = [&line] { return unless_null(take_until(line, '|')); };
        const auto time = [&field] { return to_number(field()).value_or(0); };
        if (field() != "job")
            continue;
        jobs.push_back({field(), field(), field(), field(), expand_hostlist(field()), time(),
                        time(), to_integer(field()).value_or(0), field(), field(), field(), field(),
                        field(), field(), unless_null(trim(line))});
    }
    return jobs;
}

double end_of(std::span<const JobRecord> components) {
    double end = 0;
    for (const JobRecord& component : components)
        if (component.end > 0 && (end == 0 || component.end < end))
            end = component.end;
    return end;
}

Record::Record(std::string_view words) {
    while (!words.empty()) {
        std::string_view value = take_word(words);
        const std::string_view key = take_until(value, '=');
        values_.emplace(key, unless_null(value));
    }
}

Record Record::of_config(std::string_view lines) {
    Record record;
    while (!lines.empty()) {
        std::string_view value = take_line(lines);
        const std::string_view key = take_until(value, '=');
        record.values_.emplace(key, unless_null(trim(value)));
    }
    return record;
}

std::string_view Record::text(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string_view() : found->second;
}

std::optional<std::int64_t> Record::number(std::string_view key) const {
    std::string_view value = text(key);
    return to_integer(take_until(value, '('));
}

std::optional<std::int64_t> Record::number(std::string_view key, std::string_view resource) const {
    for (std::string_view entry : split(text(key), ','))
        if (take_until(entry, '=') == resource)
            return to_integer(take_until(entry, '('));
    return std::nullopt;
}

std::vector<Record> parse_records(std::string_view output, std::string_view first_key) {
    std::vector<std::string> texts;
    while (!output.empty()) {
        const std::string_view line = take_line(output);
        if (line.starts_with(first_key))
            texts.emplace_back();
        if (!texts.empty())
            texts.back().append(line).push_back(' ');
    }
    return {texts.begin(), texts.end()};
}

/// Slurm 26.05 has a field for it, and says OverSubscribe=NO of ordinary jobs too.
bool is_exclusive(const Record& job) {
    return job.text("Exclusive").empty() ? job.text("OverSubscribe") == "NO"
                                         : job.text("Exclusive") == "NODE";
}

GresList GresList::parse(std::string_view list) {
    GresList gres;
    std::map<std::string, std::int64_t> gpus_by_type;
    while (!list.empty()) {
        const std::size_t end = std::min(list.find_first_of("(,"), list.size());
        const std::vector<std::string_view> words = split(list.substr(0, end), ':');
        list.remove_prefix(end);
        std::string_view details = list.starts_with('(') ? take_until(list, ')') : "";
        const bool is_device = take_until(details, ':') == "(IDX";
        take_until(list, ',');
        if (words.empty())
            continue;
        const std::string name(words.front());
        const std::optional<std::int64_t> count = to_integer(words.back());
        if (name == "gpu")
            gpus_by_type[std::string(words.size() > (count ? 2 : 1) ? words[1] : "")] += 1;
        const bool is_gpu = name == "gpu" || name == "shard" || name == "mps";
        if (is_device && is_gpu && details != "N/A")
            gres.gpu_ids.add(IdSet::parse(details));
        if (is_device || is_gpu)
            gres.counts[name] += count.value_or(1);
    }
    std::erase_if(gres.counts, [](const auto& entry) { return entry.second == 0; });
    if (gpus_by_type.size() == 1)
        gres.gpu_type = gpus_by_type.begin()->first;
    return gres;
}

std::int64_t GresList::count(const std::string& name) const {
    const auto found = counts.find(name);
    return found == counts.end() ? 0 : found->second;
}

std::map<std::string, Share> parse_shares(std::string_view output, std::string_view job) {
    std::map<std::string, Share> shares;
    for (bool is_ours = false; !output.empty();) {
        const std::string_view line = take_line(output);
        if (line.starts_with("JobId="))
            is_ours = Record(line).text("JobId") == job;
        if (!is_ours || !trim(line).starts_with("Nodes="))
            continue;
        const Record record(line);
        Share share = cpus_in(record.text("CPU_IDs"));
        share.memory_mib = count_in(record.text("Mem"));
        share.gres = GresList::parse(record.text("GRES"));
        for (std::string& node : expand_hostlist(record.text("Nodes")))
            shares.emplace(std::move(node), share);
    }
    return shares;
}

std::map<std::string, Share> parse_request(std::string_view output, std::string_view job) {
    std::map<std::string, Share> shares;
    for (const Record& record : parse_records(output, "JobId=")) {
        if (record.text("JobId") != job)
            continue;
        const auto mib = [&](const char* key) {
            return record.text(key).empty() ? 0
                                            : parse_bytes(record.text(key), mebibyte) / mebibyte;
        };
        const std::vector<std::string> nodes = expand_hostlist(record.text("NodeList"));
        const Share share{{},
                          true,
                          mib("MinMemoryNode"),
                          mib("MinMemoryCPU"),
                          gres_asked_for(record, std::ssize(nodes))};
        for (const std::string& node : nodes)
            shares.emplace(node, share);
    }
    return shares;
}

std::vector<NodeRecord> parse_nodes(std::string_view output) {
    std::vector<NodeRecord> nodes;
    for (const Record& record : parse_records(output, "NodeName=")) {
        const auto count = [&](const char* key) { return count_in(record.text(key)); };
        NodeRecord& node = nodes.emplace_back(
            NodeRecord{std::string(record.text("NodeName")), std::string(record.text("NodeAddr")),
                       count("Sockets"), count("Sockets") * count("CoresPerSocket")});
        node.threads_per_core = count("ThreadsPerCore");
        node.cpus = record.number("CPUEfctv").value_or(count("CPUTot"));
        node.cores = node.all_cores * node.cpus / std::max<std::int64_t>(count("CPUTot"), 1);
        node.memory_mib = count("RealMemory") - record.number("MemSpecLimit").value_or(0);
        for (const std::string_view feature : split(record.text("ActiveFeatures"), ','))
            node.features.emplace_back(feature);
        node.gres = GresList::parse(record.text("Gres"));
    }
    return nodes;
}

std::vector<NetworkLink> parse_network(std::string_view output) {
    const auto is_plain = [](char c) { return c > ' ' && c < 127 && !std::strchr("/,[]", c); };
    std::vector<NetworkLink> links;
    for (const Record& record : parse_records(output, "SwitchName=")) {
        const std::string name(record.text("SwitchName"));
        if (name.empty() || name.size() > limits::name_bytes ||
            !std::ranges::all_of(name, is_plain))
            throw InputError(fmt::format("the switch {} cannot be in a host list", quote(name)));
        // A higher switch lists all the nodes below it too.
        const bool is_leaf = record.text("Switches").empty();
        for (std::string& below : expand_hostlist(record.text(is_leaf ? "Nodes" : "Switches")))
            links.push_back({std::move(below), name, is_leaf});
        if (links.size() > max_network_links)
            throw InputError(fmt::format("there are more than {} links", max_network_links));
    }
    return links;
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

} // namespace allot::batch::slurm

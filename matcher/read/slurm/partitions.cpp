#include "matcher/read/slurm/partitions.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace allot::slurm {
namespace {

constexpr std::string_view partition_keys[] = {"default", "defaulttime", "maxnodes",     "maxtime",
                                               "nodes",   "priority",    "prioritytier", "state"};
constexpr std::string_view unused_partition_keys[] = {"allocnodes",
                                                      "allowaccounts",
                                                      "allowgroups",
                                                      "allowqos",
                                                      "alternate",
                                                      "cpubind",
                                                      "defcpupergpu",
                                                      "defmempercpu",
                                                      "defmempergpu",
                                                      "defmempernode",
                                                      "denyaccounts",
                                                      "denyqos",
                                                      "disablerootjobs",
                                                      "exclusive",
                                                      "exclusivetopo",
                                                      "exclusiveuser",
                                                      "gracetime",
                                                      "hidden",
                                                      "lln",
                                                      "maxcpuspernode",
                                                      "maxcpuspersocket",
                                                      "maxmempercpu",
                                                      "maxmempernode",
                                                      "minnodes",
                                                      "oversubscribe",
                                                      "overtimelimit",
                                                      "powerdownonidle",
                                                      "preemptmode",
                                                      "priorityjobfactor",
                                                      "qos",
                                                      "reqresv",
                                                      "resumetimeout",
                                                      "rootonly",
                                                      "selecttypeparameters",
                                                      "shared",
                                                      "suspendtime",
                                                      "suspendtimeout",
                                                      "topology",
                                                      "tresbillingweights"};

bool is_unlimited(const Line& line, std::string_view key) {
    const std::string text = lower_case(line.text(key));
    return text.empty() || text == "-1" || text == "infinite" || text == "unlimited" ||
           text == "none";
}

/// Slurm rounds up to whole minutes. 0 is no limit.
std::int64_t seconds_in(const Line& line, std::string_view key) {
    if (is_unlimited(line, key))
        return 0;
    const double seconds = within(fmt::format("{}: {}", line.place, key), [&] {
        return parse_duration_in(BareNumber::minutes, line.text(key));
    });
    return std::llround(std::ceil(seconds / 60)) * 60;
}

bool is_default(const Line& line) {
    const std::string text = lower_case(line.text("default"));
    const std::optional<bool> value = text.empty() ? false : to_boolean(text);
    if (!value)
        line.refuse(
            fmt::format("default: expected YES or NO, not {}", quote(line.text("default"))));
    return *value;
}

bool is_up(const Line& line) {
    const std::string state = lower_case(line.text("state"));
    if (state == "down" || state == "drain" || state == "inactive")
        return false;
    if (!state.empty() && state != "up")
        line.refuse(fmt::format("unknown state {}", quote(line.text("state"))));
    return true;
}

OrderedJson queue_of(const Line& line, const std::vector<std::size_t>& members,
                     const Nodes& nodes) {
    constexpr std::int64_t highest_tier = 65533;
    OrderedJson queue{
        {"priority", line.number("prioritytier", highest_tier)
                         .value_or(line.number("priority", highest_tier).value_or(1))}};
    if (members.size() < nodes.all().size()) {
        std::vector<std::string_view> names;
        names.reserve(members.size());
        for (const std::size_t node : members)
            names.emplace_back(nodes.all()[node].name);
        queue["requires"]["hostlist"].push_back(fold_hostlist(names));
    }
    if (!is_unlimited(line, "maxnodes") && line.number("maxnodes", limits::count) > 0)
        queue["max_nodes"] = line.number("maxnodes", limits::count).value_or(0);
    const std::int64_t longest = seconds_in(line, "maxtime");
    const std::int64_t usual = seconds_in(line, "defaulttime");
    queue["max_time"] = longest;
    queue["default_time"] = longest > 0 ? std::min(usual, longest) : usual;
    return queue;
}

} // namespace

std::string queues_of(std::span<const Line> configuration, const Nodes& nodes,
                      std::vector<std::string>& warnings) {
    for (const Line& line : configuration)
        if (line.kind == "partitionname")
            line.allow_keys(partition_keys, unused_partition_keys);
        else if (line.kind != "nodeset" &&
                 (line.settings.contains("nodes") || line.settings.contains("maxtime")))
            line.refuse("a partition's line must begin with PartitionName; does the line before "
                        "lack a '\\'?");

    OrderedJson queues = OrderedJson::object();
    std::set<std::string> names;
    std::set<std::string_view> passed_over;
    std::string default_name;
    for (const Line& line : lines_of_kind(configuration, "partitionname")) {
        if (line.name().empty() || as_word(line.name()) != line.name())
            line.refuse("a queue's name is letters, digits, '.' and '_', with '-' between them");
        if (!names.insert(line.name()).second)
            line.refuse(fmt::format("an earlier line has {} too", quote(line.name())));
        for (const std::string_view key : unused_partition_keys)
            if (line.settings.contains(key))
                passed_over.insert(key);
        const std::vector<std::size_t> members = nodes.listed_in(line, "nodes");
        if (is_default(line))
            default_name = line.name();
        if (is_up(line) && !members.empty())
            queues[line.name()] = queue_of(line, members, nodes);
        else
            warnings.push_back(fmt::format("{}: the partition {} is left out, since it {}",
                                           line.place, line.name(),
                                           members.empty() ? "has no nodes" : "is not up"));
    }
    if (queues.contains(default_name))
        queues[default_name]["default"] = true;
    if (!passed_over.empty())
        warnings.push_back(fmt::format("these settings of partitions are not used: {}",
                                       joined(passed_over, ", ")));
    return json_text(OrderedJson{{"queues", std::move(queues)}});
}

} // namespace allot::slurm

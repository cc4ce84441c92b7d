#include "plugin/config/configuration.hpp"

#include "matcher/graph/resource.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/document.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace allot::plugin {
namespace {

std::int64_t limit_in(const Value& queue, std::string_view key) {
    const std::optional<Value> value = queue.find(key);
    return value ? value->integer(1, limits::count) : 0;
}

std::int64_t seconds_in(const Value& queue, std::string_view key) {
    const std::optional<Value> value = queue.find(key);
    return value ? std::llround(std::ceil(value->parsed_by(parse_duration))) : 0;
}

std::string read_near(const Value& near, const Cluster& cluster) {
    std::string type = canonical_type(near.text());
    if (!cluster.find_type(type) && !(type == "switch" && cluster.has_switches()))
        near.refuse(fmt::format("the cluster has nothing of the type {}", quote(type)));
    return type;
}

Queue read_queue(const Value& entry, const Cluster& cluster) {
    Queue queue{.name = std::string(entry.key())};
    if (queue.name.empty() || as_word(queue.name) != queue.name)
        entry.refuse("a queue's name is letters, digits, '.' and '_', with '-' between them");
    if (entry.is_null())
        return queue;
    entry.allow_keys({"requires", "max_nodes", "max_cores", "max_gpus", "max_time", "default_time",
                      "default", "priority", "near"});
    if (const std::optional<Value> constraint = entry.find("requires"))
        queue.nodes = read_constraint(*constraint);
    if (const std::optional<Value> is_default = entry.find("default"))
        queue.is_default = is_default->boolean();
    if (const std::optional<Value> priority = entry.find("priority"))
        queue.priority = priority->integer(-limits::count, limits::count);
    if (const std::optional<Value> near = entry.find("near"))
        queue.near = read_near(*near, cluster);
    queue.max_nodes = limit_in(entry, "max_nodes");
    queue.max_cores = limit_in(entry, "max_cores");
    queue.max_gpus = limit_in(entry, "max_gpus");
    queue.max_seconds = seconds_in(entry, "max_time");
    queue.default_seconds = seconds_in(entry, "default_time");
    if (queue.max_seconds > 0 && queue.default_seconds > queue.max_seconds)
        entry.refuse("'default_time' is longer than 'max_time'");
    return queue;
}

std::vector<Queue> read_queues(const Value& root, const Cluster& cluster) {
    std::vector<Queue> queues;
    if (const std::optional<Value> all = root.find("queues"))
        for (const Value entry : all->members()) {
            queues.push_back(read_queue(entry, cluster));
            if (queues.back().is_default &&
                std::ranges::count(queues, true, &Queue::is_default) > 1)
                entry.refuse("an earlier queue is the default too");
        }
    return queues;
}

Configuration configuration_of(Description description) {
    Configuration configuration{.cluster =
                                    std::make_shared<const Cluster>(std::move(description.cluster)),
                                .warnings = std::move(description.warnings),
                                .expiration = description.expiration};
    if (description.policy)
        configuration.queues = read_queues(description.policy->root(), *configuration.cluster);
    return configuration;
}

} // namespace

Configuration read_configuration(const std::string& path) {
    return configuration_of(read_description(path));
}

Configuration parse_configuration(std::string_view text, const std::string& origin) {
    return configuration_of(parse_description(text, origin));
}

} // namespace allot::plugin

#include "tools/journal/record.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>

namespace allot::journal {
namespace {

/// In the order of wire::TaskState.
constexpr std::array<std::string_view, 5> state_names{"succeeded", "failed", "stopped", "lost",
                                                      "refused"};

std::int64_t count_in(const wire::TaskRecord& record, std::string wire::UsedSlot::*list) {
    std::int64_t count = 0;
    for (const wire::UsedSlot& slot : record.slots)
        count += IdSet::parse(slot.*list).size();
    return count;
}

double number_in(const Json& object, const char* key) {
    return object.at(key).is_null() ? 0 : object.at(key).get<double>();
}

/// nlohmann's own conversion would cast any fraction, however large.
std::int64_t integer_in(const Json& object, const char* key) {
    const Json& value = object.at(key);
    if (value.is_number_float())
        throw std::runtime_error(fmt::format("{} is no whole number", key));
    return value.is_null() ? 0 : value.get<std::int64_t>();
}

wire::Capacity capacity_in(const Json& object) {
    wire::Capacity capacity{object.at("time")};
    for (const Json& group : object.at("capacity"))
        capacity.groups.push_back({group.at("hosts"), integer_in(group, "cores")});
    return capacity;
}

} // namespace

double now() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
}

std::string json_string(std::string_view text) {
    return json_text(Json(text));
}

std::string_view name_of(wire::TaskState state) {
    return state_names.at(static_cast<std::size_t>(state));
}

std::vector<std::string> nodes_of(const wire::TaskRecord& record) {
    std::vector<std::string> nodes;
    std::set<std::string_view> seen;
    for (const wire::UsedSlot& slot : record.slots)
        if (seen.insert(slot.node).second)
            nodes.push_back(slot.node);
    return nodes;
}

std::int64_t cpus_of(const wire::TaskRecord& record) {
    return count_in(record, &wire::UsedSlot::cpus);
}

std::int64_t gpus_of(const wire::TaskRecord& record) {
    return count_in(record, &wire::UsedSlot::gpus);
}

std::string to_json(const wire::TaskRecord& record) {
    std::vector<std::string> nodes = nodes_of(record);
    std::ranges::transform(nodes, nodes.begin(), json_string);
    std::vector<std::string> slots;
    slots.reserve(record.slots.size());
    for (const auto& [node, cpus, gpus, memory_mib] : record.slots)
        slots.push_back(fmt::format(R"({{"node":{},"cpus":"{}","gpus":"{}","memory_mib":{}}})",
                                    json_string(node), cpus, gpus, memory_mib));
    const bool is_refused = record.state == wire::TaskState::refused;
    return fmt::format(
        R"({{"state":"{}","name":{},"command":{},"attempt":{},"exit_code":{},"reason":{},)"
        R"("nodes":[{}],"cpus":{},"gpus":{},"slots":[{}],"submitted":{:.3f},"start":{},)"
        R"("end":{:.3f},"cpu_seconds":{:.3f},"peak_memory_mib":{:.1f}}})",
        name_of(record.state), json_string(record.name), json_string(record.command),
        record.attempt, is_refused ? "null" : std::to_string(record.exit_code),
        json_string(record.reason), joined(nodes, ","), cpus_of(record), gpus_of(record),
        joined(slots, ","), record.submitted,
        record.start == 0 ? "null" : fmt::format("{:.3f}", record.start), record.end,
        record.use.cpu_seconds, static_cast<double>(record.use.peak_memory_kib) / 1024);
}

std::string to_json(const wire::Capacity& capacity) {
    Json groups = Json::array();
    for (const auto& [hosts, cores] : capacity.groups)
        groups.push_back({{"hosts", hosts}, {"cores", cores}});
    return fmt::format(R"({{"capacity":{},"time":{:.3f}}})", json_text(groups), capacity.time);
}

wire::TaskRecord record_in(const Json& object) {
    const auto* state = std::ranges::find(state_names, object.at("state").get<std::string>());
    wire::TaskRecord record{.name = object.at("name"),
                            .command = object.at("command"),
                            .attempt = integer_in(object, "attempt"),
                            .state = state == state_names.end()
                                         ? wire::TaskState::failed
                                         : wire::TaskState(state - state_names.begin()),
                            .exit_code = static_cast<int>(integer_in(object, "exit_code")),
                            .reason = object.at("reason"),
                            .submitted = object.at("submitted"),
                            .start = number_in(object, "start"),
                            .end = object.at("end"),
                            .use = {object.at("cpu_seconds"),
                                    std::llround(number_in(object, "peak_memory_mib") * 1024)}};
    for (const Json& slot : object.at("slots"))
        record.slots.push_back({slot.at("node"),
                                IdSet::parse(slot.at("cpus").get<std::string>()).text(),
                                IdSet::parse(slot.at("gpus").get<std::string>()).text(),
                                integer_in(slot, "memory_mib")});
    return record;
}

std::optional<wire::Message> entry_in(std::string_view line) try {
    const Json entry = parse_json(line);
    if (entry.contains("capacity"))
        return capacity_in(entry);
    return record_in(entry);
} catch (const std::exception&) {
    return std::nullopt;
}

std::string precise_duration(double seconds) {
    return seconds < 10 ? fmt::format("{:.2f}s", seconds) : format_duration(seconds);
}

std::string account_of(const wire::TaskRecord& record) {
    if (record.slots.empty())
        return record.reason;
    std::string place = fold_hostlist(nodes_of(record));
    if (const wire::UsedSlot& slot = record.slots.front(); record.slots.size() == 1)
        place +=
            fmt::format(", CPUs {}{}{}", slot.cpus, slot.gpus.empty() ? "" : ", GPUs ", slot.gpus);
    else
        place += fmt::format(", {} CPUs in {} ranks", cpus_of(record), record.slots.size());
    return fmt::format("exit code {}{} after {} on {}; {} of CPU time, at most {} MiB",
                       record.exit_code, record.reason.empty() ? "" : " (" + record.reason + ')',
                       precise_duration(record.end - record.start), place,
                       precise_duration(record.use.cpu_seconds),
                       (record.use.peak_memory_kib + 1023) / 1024);
}

} // namespace allot::journal

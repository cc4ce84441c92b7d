#include "tools/dispatch/task_log.hpp"

#include "include/allot.h"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/journal/record.hpp"

#include <algorithm>

namespace allot::dispatch {
namespace {

constexpr std::size_t most_records = 100'000;
constexpr std::size_t longest_command = 1000;
constexpr double seconds_between_looks = 1;

} // namespace

void TaskLog::add(wire::Message& last) {
    wire::handle(
        last, [&](auto& end) requires requires { end.record; } {
            end.record.command.resize(first_bytes(end.record.command, longest_command).size());
            records_.push_back(std::move(end.record));
        });
    if (records_.size() > most_records)
        records_.pop_front();
}

void TaskLog::follow_capacity() {
    if (!std::exchange(is_following_, true))
        look_at_nodes();
}

std::optional<wire::Capacity> TaskLog::capacity() const {
    if (capacities_.empty())
        return std::nullopt;
    return wire::Capacity{journal::now(), capacities_.back().groups};
}

void TaskLog::send_all(const std::function<void(const wire::Message&)>& send) const {
    // The time before the oldest record that is left would seem unused.
    const double since = records_.size() < most_records ? 0 : records_.front().end;
    for (const wire::Capacity& capacity : capacities_)
        send(wire::Capacity{std::max(capacity.time, since), capacity.groups});
    for (const wire::TaskRecord& record : records_)
        send(record);
    send(wire::Capacity{journal::now()});
}

void TaskLog::look_at_nodes() {
    const double asked = journal::now();
    scheduler_.query(ALLOT_QUERY_INVENTORY, {}, [this, asked](const pmix::Reply& reply) {
        if (reply.ok())
            take_inventory(reply.text(ALLOT_QUERY_INVENTORY), asked);
        // A large cluster is slow to describe.
        look_.set(events::Seconds{
            std::clamp(20 * (journal::now() - asked), seconds_between_looks, 10.0)});
    });
}

void TaskLog::take_inventory(const std::string& json, double time) {
    wire::Capacity capacity{time};
    for (const Json& kind : parse_json(json))
        if (!kind.value("down", false))
            capacity.groups.push_back({kind.at("hosts"), kind.at("each").value("cores", 0)});
    if (capacities_.empty() || capacities_.back().groups != capacity.groups)
        on_capacity(capacities_.emplace_back(std::move(capacity)));
}

} // namespace allot::dispatch

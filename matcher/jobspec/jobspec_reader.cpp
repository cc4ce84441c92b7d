#include "matcher/jobspec/constraint_reader.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/document.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot {
namespace {

using namespace std::string_view_literals;

std::string_view read_name(const Value& value) {
    const std::string_view name = trim(value.text());
    if (name.size() > limits::name_bytes)
        value.refuse(fmt::format("a name is past the limit of {} bytes", limits::name_bytes));
    if (std::ranges::any_of(name, is_control))
        value.refuse(fmt::format("the name {} has a control character", quote(name)));
    return name;
}

constexpr std::array well_known_types{"slot"sv,     "core"sv,     "node"sv,         "gpu"sv,
                                      "memory"sv,   "ssd"sv,      "rack"sv,         "socket"sv,
                                      "numa"sv,     "nic"sv,      "cluster"sv,      "rabbit"sv,
                                      "hwthread"sv, "xor_slot"sv, "storage_node"sv, "bandwidth"sv};

std::string read_type(const Value& value) {
    if (const auto known = std::ranges::find(well_known_types, value.text());
        known != well_known_types.end())
        return std::string(*known);
    const std::string_view type = read_name(value);
    if (type.empty())
        value.refuse("the type is empty");
    return canonical_type(type);
}

Count read_range(const Value& range) {
    range.allow_keys({"min", "max", "operator", "operand"});
    const auto number_or = [&range](std::string_view key, std::int64_t otherwise) {
        const auto value = range.find(key);
        return value ? value->integer(1, limits::count) : otherwise;
    };
    const std::int64_t min = range.at("min").integer(1, limits::count);
    const std::int64_t max = number_or("max", Count::unbounded);
    const std::int64_t operand = number_or("operand", 1);
    const auto step = range.find("operator");
    const std::string_view symbol = step ? trim(step->text()) : "+";
    return range.placing_errors([&] { return Count::range(min, max, symbol, operand); });
}

/// Counts are whole, so 1.5 TB becomes 1536 GiB.
void read_size(const Value& count, Amount unit, Request& request) {
    Amount amount = count.parsed_by([unit](auto text) { return parse_bytes(text, unit); });
    if (amount < 1 || amount > limits::count)
        count.refuse(fmt::format("expected a size from 1 B up to the limit of {}",
                                 format_bytes(limits::count)));
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
    std::size_t power = 0;
    for (; amount % 1024 == 0 && power + 1 < units.size(); amount /= 1024)
        ++power;
    request.count = Count::exactly(amount);
    request.unit = units[power];
}

/// Needs the request's type and unit to have been read.
void read_count(const Value& count, Request& request) {
    if (count.is_map()) {
        request.count = read_range(count);
        return;
    }
    const std::string_view text = count.text();
    if (const auto number = to_integer(text); number && *number >= 1 && *number <= limits::count) {
        request.count.min = request.count.max = *number;
        return;
    }
    if (lower_case(trim(text)) == "all") {
        request.takes_all = true;
        return;
    }
    if (const auto number = to_number(text);
        number && request.type == "gpu" && *number > 0 && *number < 1) {
        request.share = count.placing_errors([&] { return share_of_gpu(*number); });
        return;
    }
    const std::string_view suffix = text.substr(text.find_last_of("0123456789") + 1);
    const auto unit = request.unit.empty() ? std::nullopt : bytes_in_unit(request.unit);
    if (!suffix.empty() && bytes_in_unit(suffix)) {
        if (!request.unit.empty())
            count.refuse("the unit is given twice, here and in 'unit'");
        read_size(count, 1, request);
    } else if (unit && !to_integer(text) && to_number(text)) {
        read_size(count, *unit, request);
    } else if (to_number(text)) {
        request.count = Count::exactly(count.integer(1, limits::count));
    } else {
        request.count = count.parsed_by(Count::parse);
    }
}

IdSet read_ids(const Value& value) {
    IdSet ids = value.parsed_by(IdSet::parse);
    if (ids.empty())
        value.refuse("expected numbers like 0-3,8, but there are none");
    return ids;
}

void check_slot(const Value& value, const Request& slot) {
    if (slot.with.empty())
        value.refuse(fmt::format("'{}' needs a 'with' that says what it holds", slot.type));
    if (!slot.unit.empty() || !slot.ids.empty())
        value.refuse(fmt::format("'{}' is no resource, so it has no unit or id", slot.type));
    if (slot.takes_all)
        value.refuse("only a pool can have the count 'all'; for as many slots as fit, write 1+");
}

/// Further keys belong to the scheme, and no scheme that allot knows has any.
std::vector<Dependency> read_dependencies(const Value& list) {
    std::vector<Dependency> dependencies;
    for (const Value item : list.items())
        dependencies.push_back(
            {lower_case(read_name(item.at("scheme"))), std::string(read_name(item.at("value")))});
    return dependencies;
}

class JobspecReader {
public:
    Jobspec read(const Value& root) {
        if (!root.is_map())
            root.refuse("expected a jobspec: a mapping with a list of 'resources'");
        root.allow_keys({"version", "resources", "attributes", "tasks"});
        Jobspec jobspec;
        const Value resources = root.at("resources");
        jobspec.resources = read_requests(resources);
        if (jobspec.resources.empty())
            resources.refuse("the list is empty");
        if (const auto attributes = root.find("attributes")) {
            attributes->allow_keys({"system", "user"});
            if (const auto system = attributes->find("system"))
                read_system(*system, jobspec);
        }
        return jobspec;
    }

private:
    std::vector<Request> read_requests(const Value& list) {
        const Value::Children items = list.items();
        requests_ += items.size();
        if (requests_ > limits::requests)
            list.refuse(
                fmt::format("the jobspec is past the limit of {} requests", limits::requests));
        std::vector<Request> requests;
        requests.reserve(items.size());
        for (const Value item : items)
            read_request(item, requests.emplace_back());
        return requests;
    }

    void read_request(const Value& value, Request& request) {
        std::optional<Value> count;
        for (const Value member : value.members())
            if (member.key() == "type")
                request.type = read_type(member);
            else if (member.key() == "count")
                count = member;
            else
                read_option(member, request);
        if (request.type.empty() || !count)
            value.refuse(count ? "'type' is missing" : "'count' is missing");
        read_count(*count, request);
        if (request.is_slot())
            check_slot(value, request);
    }

    void read_option(const Value& member, Request& request) {
        static constexpr std::array keys{"type"sv,      "count"sv, "with"sv,        "label"sv,
                                         "exclusive"sv, "unit"sv,  "constraints"sv, "id"sv,
                                         "nearest"sv,   "uneven"sv};
        const std::string_view key = member.key();
        if (member.is_null() && std::ranges::count(keys, key) > 0)
            return;
        if (key == "with")
            request.with = read_requests(member);
        else if (key == "label")
            request.label = read_name(member);
        else if (key == "exclusive")
            request.exclusive = member.boolean();
        else if (key == "unit")
            request.unit = read_name(member);
        else if (key == "constraints")
            request.constraints = constraints_.read(member);
        else if (key == "id")
            request.ids = read_ids(member);
        else if (key == "nearest")
            request.nearest = member.boolean();
        else if (key == "uneven")
            request.uneven = member.boolean();
        else
            member.refuse_key(keys);
    }

    /// Most keys here are a launcher's business, so only a near miss of one of ours is refused.
    void read_system(const Value& system, Jobspec& jobspec) {
        static constexpr std::array keys{"duration"sv,     "constraints"sv, "queue"sv,
                                         "within"sv,       "spread"sv,      "near"sv,
                                         "dependencies"sv, "gpus_linked"sv, "max_hops"sv};
        for (const Value member : system.members()) {
            if (member.is_null())
                continue;
            if (member.key() == "duration")
                jobspec.duration = member.parsed_by(parse_duration);
            else if (member.key() == "constraints")
                jobspec.constraints = constraints_.read(member);
            else if (member.key() == "queue")
                jobspec.queue = read_name(member);
            else if (member.key() == "within")
                jobspec.within = read_type(member);
            else if (member.key() == "spread")
                jobspec.spread = read_type(member);
            else if (member.key() == "near")
                jobspec.near = read_type(member);
            else if (member.key() == "gpus_linked")
                jobspec.gpus_linked = member.boolean();
            else if (member.key() == "max_hops")
                jobspec.max_hops = member.integer(0, limits::count);
            else if (member.key() == "dependencies")
                jobspec.dependencies = read_dependencies(member);
            else if (!suggestion(member.key(), keys).empty())
                member.refuse_key(keys);
        }
    }

    ConstraintReader constraints_;
    std::size_t requests_ = 0;
};

} // namespace

bool is_well_known_type(std::string_view type) {
    return std::ranges::count(well_known_types, type) > 0;
}

std::string canonical_type(std::string_view type) {
    const std::string lower = lower_case(trim(type));
    return is_well_known_type(lower) ? lower : std::string(trim(type));
}

Amount share_of_gpu(double fraction) {
    // The margin keeps 0.29, which binary cannot hold, from becoming 0.289999.
    const double millionths = fraction * whole_gpu + 1e-6;
    if (!(millionths >= 1 && millionths < whole_gpu))
        throw InputError(
            fmt::format("a share of a GPU is at least 0.000001 and less than 1, not {}", fraction));
    return static_cast<Amount>(millionths);
}

Jobspec parse_jobspec(std::string_view text, std::string_view origin) {
    limit_size(text, limits::text_bytes, origin);
    const Document document(text, origin);
    return JobspecReader().read(document.root());
}

Jobspec read_jobspec(const std::string& path) {
    return parse_jobspec(read_file(path, limits::text_bytes), path);
}

} // namespace allot

#include "matcher/text/hostfile.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace allot {
namespace {

constexpr std::array<std::string_view, 3> slot_keys{"slots", "cpu", "count"};
/// These tell a launcher how to reach or to overload a host, which is no part of a request.
constexpr std::array<std::string_view, 5> launcher_keys{"max_slots", "max-slots", "username",
                                                        "user", "port"};

std::int64_t parse_slots(std::string_view text) {
    const auto slots = to_integer(text);
    if (!slots || *slots < 1 || *slots > limits::count)
        throw InputError(fmt::format("expected a number of slots from 1 up, not {}", quote(text)));
    return *slots;
}

struct Line {
    std::string_view hosts;
    std::optional<std::int64_t> slots;
};

Line parse_line(std::string_view rest) {
    Line line{take_word(rest)};
    if (line.hosts.find('=') != std::string_view::npos)
        throw InputError(fmt::format("expected a host name before {}", quote(line.hosts)));
    line.hosts.remove_prefix(line.hosts.find('@') + 1); // "user@host"
    if (std::ranges::count(line.hosts, ':') == 1) {     // more colons make an IPv6 address
        line.slots = parse_slots(line.hosts.substr(line.hosts.find(':') + 1));
        line.hosts = line.hosts.substr(0, line.hosts.find(':'));
    }
    while (!trim(rest).empty()) {
        if (rest.find('=') == std::string_view::npos)
            throw InputError(
                fmt::format("expected slots=N or a new line, not {}", quote(trim(rest))));
        const std::string key = lower_case(take_until(rest, '='));
        const std::string_view value = take_word(rest);
        if (std::ranges::count(slot_keys, key) > 0) {
            if (line.slots)
                throw InputError("the number of slots is given twice");
            line.slots = parse_slots(value);
        } else if (std::ranges::count(launcher_keys, key) == 0) {
            throw InputError(
                fmt::format("unknown key {}{}", quote(key), suggestion(key, slot_keys)));
        }
    }
    return line;
}

class HostTable {
public:
    void add(const Line& line) {
        std::vector<std::string> names = expand_hostlist(line.hosts);
        if (names.empty())
            throw InputError("expected a host name");
        for (std::string& name : names)
            add(std::move(name), line.slots);
    }

    std::vector<HostfileEntry> take() { return std::move(entries_); }

private:
    void add(std::string name, std::optional<std::int64_t> slots) {
        bytes_ += name.size();
        if (++mentions_ > limits::list_entries || bytes_ > limits::expanded_bytes)
            throw InputError(fmt::format("the hostfile is past the limit of {} names or {} bytes",
                                         limits::list_entries, limits::expanded_bytes));
        const auto [known, is_new] = positions_.try_emplace(name, entries_.size());
        if (is_new) {
            entries_.push_back({std::move(name), slots});
            return;
        }
        auto& total = entries_[known->second].slots;
        total = total.value_or(1) + slots.value_or(1);
        if (total > limits::count)
            throw InputError(fmt::format("the slots are past the limit of {}", limits::count));
    }

    std::vector<HostfileEntry> entries_;
    std::unordered_map<std::string, std::size_t> positions_;
    std::size_t mentions_ = 0;
    std::size_t bytes_ = 0;
};

} // namespace

std::vector<HostfileEntry> parse_hostfile(std::string_view text, std::string_view origin) {
    limit_size(text, limits::text_bytes, origin);
    HostTable table;
    std::string_view rest = without_byte_order_mark(text);
    for (std::size_t number = 1; !rest.empty(); ++number) {
        std::string_view line = take_line(rest);
        line = take_until(line, '#');
        try {
            if (!line.empty())
                table.add(parse_line(line));
        } catch (const InputError& error) {
            throw InputError(fmt::format("{}:{}: {}", origin, number, error.what()));
        }
    }
    std::vector<HostfileEntry> entries = table.take();
    if (entries.empty())
        throw InputError(fmt::format("{}: the hostfile names no host", origin));
    return entries;
}

} // namespace allot

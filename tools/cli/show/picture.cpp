#include "tools/cli/show/picture.hpp"

#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::cli {

Amount Gauge::total() const {
    Amount sum = 0;
    for (const auto& [status, share] : shares)
        sum += share;
    return sum;
}

Amount Gauge::amount(State state) const {
    Amount sum = 0;
    for (const auto& [status, share] : shares)
        sum += status.state == state ? share : 0;
    return sum;
}

bool Panel::has_bars() const {
    return !is_table() && std::ranges::any_of(rows, [](const Row& row) {
        const std::optional<Gauge>& gauge = row.fields[0].gauge;
        return gauge && gauge->amount(State::free) < gauge->total();
    });
}

char letter_of(Status status, std::uint32_t letter) {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    constexpr std::string_view by_state = ".+#~!";
    return status.holder >= 0 ? letters[letter % letters.size()]
                              : by_state[static_cast<int>(status.state)];
}

std::string describe(const Cluster& cluster, const Gauge& gauge) {
    const Type& type = cluster.types()[gauge.type];
    const auto amount = [&](Amount value) {
        return type.unit == "Mb/s" ? format_bandwidth(value) : type.measure(value);
    };
    const Amount free = gauge.amount(State::free);
    if (free == gauge.total())
        return amount(free);
    std::string text =
        fmt::format("{} of {} free", free > 0 ? amount(free) : "0", amount(gauge.total()));
    for (const State state : {State::drained, State::down})
        if (const Amount out = gauge.amount(state); out > 0)
            text += fmt::format(", {} {}", amount(out), state == State::down ? "down" : "drained");
    return text;
}

std::size_t width_of(std::string_view text) {
    return text.size() - std::ranges::count_if(text, continues_utf8_character);
}

std::string clipped(std::string_view text, std::size_t width) {
    constexpr std::string_view ellipsis = "...";
    std::string line(text);
    const bool is_text = is_utf8(text); // A file's name need not be.
    std::ranges::replace_if(
        line, [&](char c) { return is_control(c) || (!is_text && (c & 0x80)); }, '?');
    if (width_of(line) <= width)
        return line;
    std::size_t end = 0;
    for (std::size_t kept = 0;
         kept < width - ellipsis.size() || continues_utf8_character(line[end]);)
        kept += !continues_utf8_character(line[end++]);
    return line.replace(end, std::string::npos, ellipsis);
}

std::string_view stem_of(std::string_view name) {
    return name.substr(0, name.find_first_of("0123456789"));
}

std::vector<std::string> words_of(std::string_view caption) {
    std::vector<std::string> words;
    for (const std::string_view word : split(caption, ' '))
        words.push_back(clipped(word, 60));
    return words;
}

} // namespace allot::cli

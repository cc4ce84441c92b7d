#include "attrs/values.hpp"

#include "attrs/begin_time.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace allot::attrs {
namespace {

constexpr std::size_t max_dependencies = 10'000;

struct Bit {
    std::string_view word;
    std::uint64_t mask;
};

/// In the order of Reach.
constexpr std::array reaches{
    Bit{"node", PMIX_STORAGE_ACCESSIBILITY_NODE},
    Bit{"rack", PMIX_STORAGE_ACCESSIBILITY_RACK},
    Bit{"cluster", PMIX_STORAGE_ACCESSIBILITY_CLUSTER},
};

constexpr std::array media{
    Bit{"tape", PMIX_STORAGE_MEDIUM_TAPE}, Bit{"hdd", PMIX_STORAGE_MEDIUM_HDD},
    Bit{"ssd", PMIX_STORAGE_MEDIUM_SSD},   Bit{"nvme", PMIX_STORAGE_MEDIUM_NVME},
    Bit{"pmem", PMIX_STORAGE_MEDIUM_PMEM}, Bit{"ram", PMIX_STORAGE_MEDIUM_RAM},
};

/// Text that is more than a number, and so has a syntax of its own.
bool is_phrase(const pmix_info_t& info) {
    return info.value.type == PMIX_STRING && !to_number(read_text(info));
}

template <class Number>
Number checked(Number number, std::int64_t least, std::int64_t most) {
    if (number < static_cast<Number>(least))
        throw InputError(fmt::format("must be at least {}, not {}", least, number));
    if (number > static_cast<Number>(most))
        throw InputError(fmt::format("must be at most {}, not {}", most, number));
    return number;
}

std::size_t terms_in(const Constraint& constraint) {
    std::size_t terms = 1 + constraint.values.size() + constraint.ranks.ranges().size();
    for (const Constraint& operand : constraint.operands)
        terms += terms_in(operand);
    return terms;
}

Gpus count_gpus(const pmix_info_t& info) {
    if (const double number = read_number(info); number > 0 && number < 1) {
        // A float holds 0.7 as 0.69999999.
        constexpr double float_margin = 1e-7;
        return {1, share_of_gpu(number + (info.value.type == PMIX_FLOAT ? float_margin : 0))};
    }
    return {read_natural(info)};
}

/// A mask, or words with commas. A word that is none of `bits` sets every bit.
std::uint64_t read_mask(const pmix_info_t& info, std::span<const Bit> bits) {
    if (!is_phrase(info))
        return static_cast<std::uint64_t>(read_integer(info));
    std::uint64_t mask = 0;
    for (const std::string_view word : split(read_text(info), ',')) {
        const std::string lower = lower_case(word);
        const auto bit = std::ranges::find(bits, lower, &Bit::word);
        mask |= bit == bits.end() ? ~std::uint64_t{0} : bit->mask;
    }
    return mask;
}

} // namespace

void Budget::spend(std::size_t entries) {
    if (entries > left_) {
        throw InputError(fmt::format("the request's lists expand to more than {} entries in all",
                                     limits::constraint_terms));
    }
    left_ -= entries;
}

void Budget::spend(const Constraint& constraint) {
    spend(terms_in(constraint));
}

std::string_view name_of(Reach reach) {
    return reaches[static_cast<std::size_t>(reach)].word;
}

std::string read_name(const pmix_info_t& info) {
    const std::string_view text = read_text(info);
    if (trim(text).empty())
        throw InputError("is empty");
    if (text.size() > limits::name_bytes)
        throw InputError(fmt::format("is longer than {} bytes", limits::name_bytes));
    return std::string{text};
}

std::string read_id(const pmix_info_t& info) {
    if (info.value.type == PMIX_STRING)
        return std::string{trim(read_name(info))};
    return std::to_string(read_positive(info));
}

std::string read_word(const pmix_info_t& info) {
    return lower_case(trim(read_name(info)));
}

std::string read_command(const pmix_info_t& info) {
    constexpr std::size_t kept_bytes = 1024;
    return std::string{first_bytes(read_text(info), kept_bytes)};
}

std::vector<Prerequisite> read_dependencies(const pmix_info_t& info) {
    if (info.value.type != PMIX_STRING)
        return {Prerequisite::on(read_id(info))};
    std::vector<Prerequisite> all;
    for (const std::string_view entry : split(read_text(info), ',')) {
        std::vector<std::string_view> words = split(entry, ':');
        const auto scheme =
            words.size() > 1 ? Prerequisite::scheme_named(words.front()) : std::nullopt;
        if (scheme)
            words.erase(words.begin());
        for (const std::string_view id : words)
            all.push_back(Prerequisite::on(id, scheme.value_or(Prerequisite::Scheme::afterok)));
        if (all.size() > max_dependencies)
            throw InputError(fmt::format("names more than {} allocations", max_dependencies));
    }
    if (all.empty())
        throw InputError("is empty");
    return all;
}

std::int64_t read_priority(const pmix_info_t& info) {
    using Range = std::numeric_limits<std::int32_t>;
    return checked(read_integer(info), Range::min(), Range::max());
}

std::int64_t read_positive(const pmix_info_t& info) {
    return checked(read_integer(info), 1, limits::count);
}

std::int64_t read_natural(const pmix_info_t& info) {
    return checked(read_integer(info), 0, limits::count);
}

Count read_count(const pmix_info_t& info) {
    if (!is_phrase(info))
        return Count::exactly(read_positive(info));
    Count count = Count::parse(read_text(info));
    checked(count.min, 1, limits::count);
    return count;
}

Amount read_size(const pmix_info_t& info) {
    if (is_phrase(info))
        return checked(parse_bytes(read_text(info), mebibyte), 0, limits::count);
    const double mebibytes = checked(read_number(info), 0, limits::count / mebibyte);
    return static_cast<Amount>(std::ceil(mebibytes * mebibyte));
}

Amount read_memory(const pmix_info_t& info) {
    return is_phrase(info) && lower_case(trim(read_text(info))) == "all" ? all_memory
                                                                         : read_size(info);
}

Gpus read_gpus(const pmix_info_t& info) {
    if (!is_phrase(info))
        return count_gpus(info);
    const std::string text = read_word(info);
    std::vector<std::string_view> fields = split(text, ':');
    if (fields.size() > 1 && fields.front() == "gpu")
        fields.erase(fields.begin());
    if (fields.size() > 2 || fields.front().empty() || !to_number(fields.back()))
        throw InputError(
            fmt::format("expected GPUs such as 2, 0.25 or a100:2, not {}", quote(text)));
    std::string number{fields.back()};
    Gpus gpus = count_gpus({.value = {PMIX_STRING, {.string = number.data()}}});
    gpus.model = fields.size() == 2 ? fields.front() : "";
    return gpus;
}

Constraint read_gpu_constraint(const pmix_info_t& info) {
    constexpr std::size_t max_bytes = 1024;
    constexpr std::size_t max_terms = 100;
    limit_size(read_text(info), max_bytes, "the constraint");
    Constraint constraint = parse_constraint(read_text(info));
    if (terms_in(constraint) > max_terms)
        throw InputError(fmt::format("has more than {} terms", max_terms));
    return constraint;
}

std::string read_type(const pmix_info_t& info) {
    return canonical_type(read_name(info));
}

std::int64_t read_bandwidth(const pmix_info_t& info) {
    return static_cast<std::int64_t>(std::ceil(checked(read_number(info), 0, limits::count)));
}

double read_seconds(const pmix_info_t& info) {
    const bool is_text = info.value.type == PMIX_STRING;
    return checked(is_text ? parse_duration(read_text(info)) : read_number(info), 0,
                   limits::seconds);
}

double read_begin_time(const pmix_info_t& info, double now) {
    const bool is_text = info.value.type == PMIX_STRING;
    const double time = is_text ? parse_begin_time(read_text(info), now) : read_number(info);
    if (time > now + limits::seconds)
        throw InputError("is more than 100 years from now");
    return std::max(time, 0.0);
}

IdSet read_ids(const pmix_info_t& info) {
    const bool is_text = info.value.type == PMIX_STRING;
    IdSet ids = IdSet::parse(is_text ? read_text(info) : std::to_string(read_natural(info)));
    if (ids.empty())
        throw InputError("is empty");
    return ids;
}

Inheritance read_inheritance(const pmix_info_t& info) {
    return static_cast<Inheritance>(
        checked(read_integer(info), 1, static_cast<int>(Inheritance::child_then_session)));
}

Reach read_reach(const pmix_info_t& info) {
    const auto* found = std::ranges::find(reaches, read_mask(info, reaches), &Bit::mask);
    if (found == reaches.end())
        throw InputError("must be one of node, rack and cluster");
    return static_cast<Reach>(found - reaches.begin());
}

std::vector<std::string> read_media(const pmix_info_t& info) {
    std::uint64_t mask = read_mask(info, media);
    if (mask == PMIX_STORAGE_MEDIUM_UNKNOWN)
        return {};
    std::vector<std::string> properties;
    for (const Bit& medium : media) {
        if (mask & medium.mask) {
            properties.push_back(fmt::format("medium={}", medium.word));
            mask &= ~medium.mask;
        }
    }
    if (mask != 0 || properties.empty())
        throw InputError("must be one or more of tape, hdd, ssd, nvme, pmem and ram");
    return properties;
}

} // namespace allot::attrs

#include "tools/client/flags.hpp"

#include "attrs/begin_time.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/client/credentials.hpp"
#include "tools/client/table.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ctime>

namespace allot::cli {
namespace {

using client::Reading;
using client::RequestOption;
using client::table;

/// What a message calls it.
std::string name_of(const RequestOption& option) {
    if (option.reads == Reading::jobspec)
        return "the jobspec";
    std::string_view rest = std::string_view(option.flags).substr(option.flags.find("--"));
    return std::string(take_until(rest, ','));
}

const std::string& key_in_shape(const std::string& name, const std::string& shape) {
    std::vector<std::string_view> names;
    for (const RequestOption& option : table().options) {
        if (option.shape.empty())
            continue;
        if (option.shape == name)
            return option.key;
        names.emplace_back(option.shape);
    }
    throw InputError(fmt::format("--slot {}: {} is not one of {}; write, say, 4,c=1,g=1",
                                 quote(shape), quote(name), fmt::join(names, ", ")));
}

InfoArray shape_of(const std::string& text) {
    InfoArray shape;
    for (std::string_view entry : split(text, ',')) {
        const bool is_count = shape.empty() && entry.find('=') == std::string_view::npos;
        const std::string name = is_count ? "n" : lower_case(take_until(entry, '='));
        shape.add(key_in_shape(name, text), trim(entry));
    }
    return shape;
}

/// It is required, so that the server refuses a misspelt key.
Info named_attribute(const std::string& text) {
    std::string_view value = text;
    const std::string_view key = take_until(value, '=');
    if (key.empty() || key.size() > PMIX_MAX_KEYLEN || text.find('=') == std::string::npos)
        throw InputError(fmt::format("--attribute: expected KEY=VALUE, not {}", quote(text)));
    return Info{key, value}.required();
}

/// Times are read here: a bare -t is minutes, as for Slurm and Flux, and a time of day is the
/// user's.
double seconds_in(const RequestOption& option, const std::string& text) try {
    return option.reads == Reading::date
               ? parse_begin_time(text, static_cast<double>(std::time(nullptr)))
               : parse_duration_in(BareNumber::minutes, text);
} catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name_of(option), error.what()));
}

Info attribute_of(const RequestOption& option, const std::string& text) {
    switch (option.reads) {
    case Reading::time_limit:
    case Reading::date:
        return {option.key, seconds_in(option, text)};
    case Reading::shapes:
        return {option.key, shape_of(text)};
    case Reading::attributes:
        return named_attribute(text);
    case Reading::jobspec:
        return {option.key, read_file(text == "-" ? "/dev/stdin" : text)};
    default:
        return {option.key, text};
    }
}

void warn_of_no_memory(Infos attributes) {
    for (const pmix_info_t& info : attributes) {
        if (key_of(info) == ALLOT_SLOT)
            warn_of_no_memory(read_infos(info));
        if (key_of(info) != PMIX_ALLOC_MEM_SIZE)
            continue;
        const std::string_view size = trim(read_text(info));
        if (to_number(size.substr(0, size.find_first_not_of("0123456789."))) == 0)
            fmt::print(stderr, "warning: --mem 0 holds no memory; for all of it, as in Slurm, "
                               "use --mem all\n");
    }
}

} // namespace

std::vector<Option> RequestFlags::resource_options(const std::string& jobspec) {
    std::vector<Option> options = options_in("resource");
    for (Option& option : options)
        if (option.names == "--jobspec")
            option = {jobspec, jobspec.starts_with('-') ? option.value : "", option.help,
                      option.target};
    return options;
}

std::vector<Option> RequestFlags::options_in(const std::string& set) {
    std::vector<Option> options;
    for (const RequestOption& option : table().options)
        if (const auto help = option.help.find(set); help != option.help.end())
            options.push_back({option.flags, option.value, help->second, target_of(option)});
    return options;
}

Option::Target RequestFlags::target_of(const RequestOption& option) {
    switch (option.reads) {
    case Reading::on_off:
        return &switches_[&option];
    case Reading::shapes:
    case Reading::attributes:
    case Reading::amounts:
        return &lists_[&option];
    case Reading::key_file:
        return &key_file_;
    default:
        return &values_[&option];
    }
}

void RequestFlags::clear() {
    for (auto& [option, value] : values_)
        value.reset();
    for (auto& [option, is_on] : switches_)
        is_on = false;
    for (auto& [option, values] : lists_)
        values.clear();
    key_file_.clear();
}

InfoArray RequestFlags::attributes() const {
    InfoArray attributes;
    for (const auto& [option, value] : values_)
        if (value)
            attributes.add(attribute_of(*option, *value));
    for (const auto& [option, is_on] : switches_)
        if (is_on)
            attributes.add(option->key, true);
    for (const auto& [option, values] : lists_)
        for (const std::string& value : values)
            attributes.add(attribute_of(*option, value));
    warn_of_no_memory(attributes);
    if (!key_file_.empty())
        add_operator_key(attributes, key_file_);
    return attributes;
}

std::string in_terms_of_flags(std::string_view reason) {
    std::string text(reason);
    for (const RequestOption& option : table().options) {
        const std::string& attribute = option.macro.empty() ? option.key : option.macro;
        if (!option.flags.empty() && !attribute.empty())
            boost::replace_all(text, attribute, name_of(option));
    }
    return text;
}

} // namespace allot::cli

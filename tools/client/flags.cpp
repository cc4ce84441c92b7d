#include "tools/client/flags.hpp"

#include "attrs/begin_time.hpp"
#include "attrs/table.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/client/credentials.hpp"

#include <fmt/core.h>

#include <ctime>

namespace allot::cli {
namespace {

using attrs::Attribute;
using attrs::attribute_table;
using attrs::Form;
using attrs::OptionSet;

/// What a message calls it: its first long flag.
std::string_view name_of(const attrs::ClientOption& option) {
    if (option.form == Form::jobspec)
        return "the jobspec";
    const std::vector<std::string_view> flags = split(option.flags, ',');
    return *std::ranges::find_if(flags, [](auto flag) { return flag.starts_with("--"); });
}

/// Inside --slot, an option goes by its first flag, without the dashes.
std::string_view key_in_shape(const std::string& name, const std::string& shape) {
    std::vector<std::string_view> names;
    for (const Attribute& attribute : attribute_table()) {
        if (attribute.option.flags.empty() || !attribute.places.contains(attrs::Place::slot))
            continue;
        const std::string_view flag = split(attribute.option.flags, ',').front();
        if (names.emplace_back(flag.substr(flag.find_first_not_of('-'))) == name)
            return attribute.key;
    }
    throw InputError(fmt::format("--slot {}: {} is not one of {}; write, say, 4,c=1,g=1",
                                 quote(shape), quote(name), joined(names, ", ")));
}

/// What the help says of the command's own way to write a value.
std::string_view hint_for(Form form) {
    switch (form) {
    case Form::time_limit:
        return "; a bare number is minutes";
    case Form::date:
        return ", in your own time zone";
    case Form::shapes:
        return ": 4,c=1,g=1,mem=8G,label=gpu. Repeatable";
    case Form::amounts:
        return ": license=2. Repeatable";
    case Form::jobspec:
        return ", as a file; - is standard input";
    default:
        return "";
    }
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
double seconds_in(const attrs::ClientOption& option, const std::string& text) try {
    return option.form == Form::date
               ? parse_begin_time(text, static_cast<double>(std::time(nullptr)))
               : parse_duration_in(BareNumber::minutes, text);
} catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name_of(option), error.what()));
}

Info info_of(const Attribute& attribute, const std::string& text) {
    switch (attribute.option.form) {
    case Form::time_limit:
    case Form::date:
        return {attribute.key, seconds_in(attribute.option, text)};
    case Form::shapes:
        return {attribute.key, shape_of(text)};
    case Form::jobspec:
        return {attribute.key, read_file(text == "-" ? "/dev/stdin" : text)};
    default:
        return {attribute.key, text};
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
    std::vector<Option> options = options_in(OptionSet::resource);
    for (Option& option : options)
        if (option.names == "--jobspec")
            option = {jobspec, jobspec.starts_with('-') ? option.value : "", option.help,
                      option.target};
    options.push_back({"--attribute", "KEY=VALUE",
                       "Any other attribute, which the server must know. Repeatable", &others_});
    return options;
}

std::vector<Option> RequestFlags::order_options() {
    return options_in(OptionSet::order);
}

std::vector<Option> RequestFlags::yield_options() {
    return options_in(OptionSet::yield);
}

std::vector<Option> RequestFlags::wait_options() {
    return options_in(OptionSet::wait);
}

std::vector<Option> RequestFlags::allocation_options() {
    return options_in(OptionSet::allocation);
}

std::vector<Option> RequestFlags::key_options() {
    return {option_for(*attrs::find_attribute(ALLOT_KEY))};
}

std::vector<Option> RequestFlags::part_options() {
    std::vector<Option> options;
    for (const Attribute& attribute : attribute_table()) {
        if (attribute.option.part_help.empty())
            continue;
        Option& option = options.emplace_back(option_for(attribute));
        option.help = attribute.option.part_help;
        if (!attribute.option.part_flags.empty())
            option.names = attribute.option.part_flags;
    }
    return options;
}

std::vector<Option> RequestFlags::options_in(OptionSet set) {
    std::vector<Option> options;
    for (const Attribute& attribute : attribute_table())
        if (attribute.option.set == set && !attribute.option.flags.empty())
            options.push_back(option_for(attribute));
    return options;
}

Option RequestFlags::option_for(const Attribute& attribute) {
    const attrs::ClientOption& option = attribute.option;
    return {std::string{option.flags}, std::string{option.value},
            fmt::format("{}{}", option.help, hint_for(option.form)), target_of(attribute)};
}

Option::Target RequestFlags::target_of(const Attribute& attribute) {
    const Form form = attribute.option.form;
    if (attribute.option.value.empty())
        return &switches_[&attribute];
    if (form == Form::shapes || form == Form::amounts)
        return &lists_[&attribute];
    if (form == Form::key_file)
        return &key_file_;
    return &values_[&attribute];
}

bool RequestFlags::is_on(std::string_view key) const {
    return switches_.at(attrs::find_attribute(key));
}

void RequestFlags::clear() {
    for (auto& [row, value] : values_)
        value.reset();
    for (auto& [row, given] : switches_)
        given = false;
    for (auto& [row, values] : lists_)
        values.clear();
    others_.clear();
    key_file_.clear();
}

InfoArray RequestFlags::attributes() const {
    InfoArray attributes;
    for (const auto& [row, value] : values_)
        if (value)
            attributes.add(info_of(*row, *value));
    for (const auto& [row, given] : switches_)
        if (given)
            attributes.add(row->key, true);
    for (const auto& [row, values] : lists_)
        for (const std::string& value : values)
            attributes.add(info_of(*row, value));
    for (const std::string& other : others_)
        attributes.add(named_attribute(other));
    warn_of_no_memory(attributes);
    if (!key_file_.empty())
        add_operator_key(attributes, key_file_);
    return attributes;
}

std::string worded_with_flags(const Reason& reason) {
    std::string text;
    for (const Reason::Part& part : reason.parts) {
        const Attribute* attribute = attrs::find_attribute(part.key);
        const bool has_flags = attribute != nullptr && !attribute->option.flags.empty();
        text += has_flags ? name_of(attribute->option) : part.text;
    }
    return text;
}

} // namespace allot::cli

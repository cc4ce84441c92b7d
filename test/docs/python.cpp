// What the Python package takes from the code's tables. It is committed because pip builds nothing.

#include "attrs/table.hpp"
#include "test/docs/sections.hpp"
#include "tools/client/find_server.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace allot::test {
namespace {

using namespace attrs;

/// A form that Python does not send as it is.
struct PythonForm {
    std::string_view name;
    std::string_view annotation;
};

const std::map<Form, PythonForm> python_forms{
    {Form::shapes, {"shapes", "Sequence[Shape]"}},
    {Form::amounts, {"amounts", "Mapping[str, int | str]"}},
    {Form::jobspec, {"jobspec", "str | os.PathLike[str] | Mapping[str, object]"}},
    {Form::key_file, {"key_file", "str | os.PathLike[str]"}},
};

std::string field(const Attribute& attribute, std::string_view annotation, std::string_view help) {
    constexpr std::size_t longest_line = 100;
    std::string arguments = fmt::format(R"("{}")", attribute.key);
    if (const auto form = python_forms.find(attribute.option.form); form != python_forms.end()) {
        arguments += fmt::format(R"(, "{}")", form->second.name);
        annotation = form->second.annotation;
    }
    std::string line =
        fmt::format("    {}: {} | None = _option(", attribute.option.keyword, annotation);
    if (line.size() + arguments.size() >= longest_line)
        line += "\n        ";
    return fmt::format("{}{})\n    \"\"\"{}.\"\"\"\n", line, arguments, help);
}

/// A shape has a count of its own.
bool is_of_each_slot(const Attribute& attribute) {
    return attribute.places.contains(Place::slot) && attribute.key != PMIX_NUM_SLOTS;
}

bool is_only_of_allocations(const Attribute& attribute) {
    return attribute.option.set == OptionSet::allocation;
}

bool is_of_any_request(const Attribute& attribute) {
    return attribute.option.set != OptionSet::none && !is_of_each_slot(attribute) &&
           !is_only_of_allocations(attribute);
}

std::string fields(bool (*belongs)(const Attribute&)) {
    std::string text;
    for (const Attribute& attribute : attribute_table())
        if (!attribute.option.keyword.empty() && belongs(attribute))
            text += field(attribute, attribute.type.annotation, attribute.option.help);
    return text;
}

/// A part is never a range.
std::string fields_of_a_part() {
    std::string text;
    for (const Attribute& attribute : attribute_table()) {
        const ValueType& type = &attribute.type == &types::count ? types::number : attribute.type;
        if (!attribute.option.part_help.empty())
            text += field(attribute, type.annotation, attribute.option.part_help);
        else if (attribute.option.set == OptionSet::wait)
            text += field(attribute, type.annotation, attribute.option.help);
    }
    return text;
}

std::string constants_of_the_server() {
    return fmt::format(R"(SERVER_VARIABLES = ["{}"]
SITE_URI_FILE = Path("{}")
NO_SERVER = "{}"
)",
                       fmt::join(client::server_variables, R"(", ")"), client::site_uri_file,
                       client::no_server_message);
}

} // namespace

std::vector<Section> python_sections() {
    const std::string keywords = "python/allot/_keywords.py";
    return {{keywords, "slot", fields(is_of_each_slot)},
            {keywords, "resources", fields(is_of_any_request)},
            {keywords, "allocation", fields(is_only_of_allocations)},
            {keywords, "part", fields_of_a_part()},
            {"python/allot/_server.py", "server", constants_of_the_server()}};
}

} // namespace allot::test

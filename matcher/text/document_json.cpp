// allot reads and writes JSON with Json, except here: a jobspec is read for every
// request, and simdjson does that in about a quarter of the time. test/matcher/language/
// json_speed.cpp measures it.

#include "matcher/text/document_tree.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <simdjson.h>

#include <array>
#include <charconv>
#include <new>

namespace allot {

struct JsonParser : simdjson::dom::parser {};

namespace {

using Kind = Document::Kind;
using simdjson::dom::element;

template <typename Number>
std::string_view keep_number(Document::Tree& tree, element value) {
    std::array<char, 32> digits;
    const Number number = value.get<Number>().value_unsafe();
    return tree.keep({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

void add_object(Document::Tree& tree, std::string_view key, simdjson::dom::object members);
void add_array(Document::Tree& tree, std::string_view key, simdjson::dom::array items);

void add(Document::Tree& tree, std::string_view key, element value) {
    using Type = simdjson::dom::element_type;
    Kind kind = Kind::scalar;
    std::string_view text;
    switch (value.type()) {
    case Type::OBJECT:
        return add_object(tree, key, value.get_object().value_unsafe());
    case Type::ARRAY:
        return add_array(tree, key, value.get_array().value_unsafe());
    case Type::STRING:
        text = value.get_string().value_unsafe();
        break;
    case Type::BOOL:
        text = value.get_bool().value_unsafe() ? "true" : "false";
        break;
    case Type::INT64:
        text = keep_number<std::int64_t>(tree, value);
        break;
    case Type::UINT64:
        text = keep_number<std::uint64_t>(tree, value);
        break;
    case Type::DOUBLE:
        text = keep_number<double>(tree, value);
        break;
    default:
        kind = Kind::null;
    }
    tree.add(kind, key, text, 0);
}

void add_object(Document::Tree& tree, std::string_view key, simdjson::dom::object members) {
    const std::size_t index = tree.add(Kind::map, key, {}, 0);
    for (const auto member : members)
        add(tree, member.key, member.value);
    tree.finish(index);
}

void add_array(Document::Tree& tree, std::string_view key, simdjson::dom::array items) {
    const std::size_t index = tree.add(Kind::list, key, {}, 0);
    for (const element item : items)
        add(tree, {}, item);
    tree.finish(index);
}

} // namespace

std::optional<std::string_view> fill_from_json(Document::Tree& tree, std::string_view text) {
    simdjson::error_code error = simdjson::SUCCESS;
    if (!tree.json) {
        tree.json = std::make_shared<JsonParser>();
        error = tree.json->allocate(text.size(), limits::nesting + 1);
    }
    element root;
    if (error == simdjson::SUCCESS)
        error = tree.json->parse(text.data(), text.size()).get(root);
    if (error == simdjson::MEMALLOC)
        throw std::bad_alloc();
    if (error == simdjson::DEPTH_ERROR)
        tree.refuse_nesting(0);
    if (error != simdjson::SUCCESS)
        return simdjson::error_message(error);
    add(tree, {}, root);
    return std::nullopt;
}

bool is_utf8(std::string_view text) {
    return simdjson::validate_utf8(text.data(), text.size());
}

} // namespace allot

#include "matcher/text/document_tree.hpp"
#include "matcher/text/limits.hpp"

#include <simdjson.h>

#include <array>
#include <charconv>
#include <new>

namespace allot {
namespace {

using Kind = Document::Kind;
using simdjson::dom::element;

template <typename Number>
std::string_view keep_number(Document::Tree& tree, element value) {
    std::array<char, 32> digits;
    const Number number = value.get<Number>().value_unsafe();
    return tree.keep({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

std::string_view keep_scalar(Document::Tree& tree, element value) {
    if (value.is_string())
        return value.get_string().value_unsafe();
    if (value.is_bool())
        return value.get_bool().value_unsafe() ? "true" : "false";
    if (value.is_int64())
        return keep_number<std::int64_t>(tree, value);
    if (value.is_uint64())
        return keep_number<std::uint64_t>(tree, value);
    return keep_number<double>(tree, value);
}

void add(Document::Tree& tree, std::string_view key, element value) {
    if (value.is_object()) {
        const std::size_t index = tree.add(Kind::map, key, {}, 0);
        const simdjson::dom::object members = value.get_object().value_unsafe();
        for (const auto member : members)
            add(tree, member.key, member.value);
        tree.finish(index);
    } else if (value.is_array()) {
        const std::size_t index = tree.add(Kind::list, key, {}, 0);
        const simdjson::dom::array items = value.get_array().value_unsafe();
        for (const element item : items)
            add(tree, {}, item);
        tree.finish(index);
    } else if (value.is_null()) {
        tree.add(Kind::null, key, {}, 0);
    } else {
        tree.add(Kind::scalar, key, keep_scalar(tree, value), 0);
    }
}

} // namespace

std::optional<std::string_view> fill_from_json(Document::Tree& tree, std::string_view text) {
    simdjson::dom::parser parser;
    const auto parsed = std::make_shared<simdjson::dom::document>();
    element root;
    simdjson::error_code error = parser.allocate(text.size(), limits::nesting + 1);
    if (error == simdjson::SUCCESS)
        error = parser.parse_into_document(*parsed, text.data(), text.size()).get(root);
    if (error == simdjson::MEMALLOC)
        throw std::bad_alloc();
    if (error == simdjson::DEPTH_ERROR)
        tree.refuse_nesting(0);
    if (error != simdjson::SUCCESS)
        return simdjson::error_message(error);
    tree.lender = parsed;
    add(tree, {}, root);
    return std::nullopt;
}

bool is_utf8(std::string_view text) {
    return simdjson::validate_utf8(text.data(), text.size());
}

} // namespace allot

#include "matcher/text/document.hpp"

#include "matcher/text/document_tree.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

/// Allocating a tree and a parser costs as much as reading a jobspec does, so each thread keeps
/// the memory of its last small JSON document for its next.
thread_local std::unique_ptr<Document::Tree> spare_tree;
constexpr std::size_t small_bytes = 16384;

} // namespace

// JSON is YAML too, so what only looks like it (flow style, a comment, a trailing comma) is read
// as YAML, whose parser also knows the line of a mistake.
Document::Document(std::string_view text, std::string_view origin)
    : tree_(spare_tree ? std::move(spare_tree) : std::make_unique<Tree>()) {
    tree_->restart(origin);
    limit_size(text, limits::file_bytes, origin);
    text = without_byte_order_mark(text);
    if (trim(text).starts_with('{') || trim(text).starts_with('[')) {
        const auto fault = fill_from_json(*tree_, text);
        if (!fault) {
            tree_->is_worth_reusing = text.size() <= small_bytes;
            return;
        }
        if (text.size() > limits::yaml_lookahead_bytes)
            tree_->refuse(0, fmt::format("bad JSON: {}", *fault));
    }
    fill_from_yaml(*tree_, text);
}

Document::~Document() {
    if (tree_->is_worth_reusing)
        spare_tree = std::move(tree_);
}

Value Document::root() const {
    return {tree_.get(), tree_->nodes.data()};
}

std::string_view Value::text() const {
    if (!is_scalar())
        refuse_as_not("a single value");
    return node_->text;
}

std::int64_t Value::integer(std::int64_t min, std::int64_t max) const {
    const auto value = to_whole_number(node_->text);
    if (value && *value >= min && *value <= max)
        return *value;
    const auto number = to_number(node_->text);
    if (number && *number >= static_cast<double>(max))
        refuse_as_not(fmt::format("a whole number up to the limit of {}", max));
    refuse_as_not(fmt::format("a whole number from {} up", min));
}

double Value::number() const {
    if (const auto value = to_number(node_->text))
        return *value;
    refuse_as_not("a number");
}

bool Value::boolean() const {
    if (const auto value = to_boolean(node_->text))
        return *value;
    refuse_as_not("true or false");
}

Value::Children Value::items() const {
    return children_of(Document::Kind::list, "a list");
}

Value::Children Value::members() const {
    return children_of(Document::Kind::map, "a mapping");
}

Value::Children Value::one_or_more() const {
    return is_list() || is_null() ? items() : Children{*this, {tree_, node_ + node_->extent}, 1};
}

Value::Children Value::children_of(Document::Kind kind, std::string_view expected) const {
    if (node_->kind != kind && !is_null())
        refuse_as_not(expected);
    return {{tree_, node_ + 1}, {tree_, node_ + node_->extent}, node_->children};
}

std::optional<Value> Value::find(std::string_view name) const {
    for (const Value member : members())
        if (member.key() == name && !member.is_null())
            return member;
    return std::nullopt;
}

Value Value::at(std::string_view name) const {
    if (const auto member = find(name))
        return *member;
    refuse(fmt::format("'{}' is missing", name));
}

void Value::allow_keys(std::initializer_list<std::string_view> names) const {
    for (const Value member : members())
        if (std::ranges::find(names, member.key()) == names.end())
            member.refuse_key(names);
}

void Value::refuse_key(std::span<const std::string_view> names) const {
    const std::string nearest = suggestion(key(), names);
    refuse(fmt::format("unknown key {}{}", quote(key()),
                       nearest.empty() ? fmt::format("; expected one of {}", joined(names, ", "))
                                       : nearest));
}

std::string Value::place() const {
    return tree_->place(node_ - tree_->nodes.data());
}

void Value::refuse(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", place(), problem));
}

void Value::refuse_as_not(std::string_view expected) const {
    if (is_null())
        refuse(fmt::format("expected {}, but there is no value", expected));
    const char* const collection = is_list() ? "a list" : "a mapping";
    refuse(fmt::format("expected {}, not {}", expected, is_scalar() ? quote(text()) : collection));
}

} // namespace allot

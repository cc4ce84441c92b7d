#include "matcher/text/document_tree.hpp"

#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <unordered_set>

namespace allot {
namespace {

std::string with_line(std::string_view origin, std::uint32_t line) {
    return line == 0 ? std::string(origin) : fmt::format("{}:{}", origin, line);
}

/// Most mappings have a few keys, and comparing those is quicker than hashing them.
bool may_repeat_a_key(const Document::Node& map) {
    constexpr std::uint32_t few_keys = 8;
    if (map.children > few_keys)
        return true;
    for (const auto* child = &map + 1; child != &map + map.extent; child += child->extent)
        for (const auto* earlier = &map + 1; earlier != child; earlier += earlier->extent)
            if (earlier->key == child->key)
                return true;
    return false;
}

} // namespace

void Document::Tree::restart(std::string_view origin) {
    nodes.clear();
    is_worth_reusing = false;
    texts_.release();
    origin_ = keep(origin);
}

std::string_view Document::Tree::keep(std::string_view text) {
    if (text.empty())
        return {};
    auto* const copy = static_cast<char*>(texts_.allocate(text.size(), 1));
    return {copy, text.copy(copy, text.size())};
}

void Document::Tree::finish(std::size_t index) {
    Node& node = nodes[index];
    node.extent = nodes.size() - index;
    for (const Node* child = &node + 1; child != &node + node.extent; child += child->extent)
        ++node.children;
    if (node.kind == Kind::map && may_repeat_a_key(node))
        refuse_duplicate_keys(index);
}

void Document::Tree::refuse_duplicate_keys(std::size_t index) const {
    std::unordered_set<std::string_view> keys(nodes[index].children);
    for (std::size_t child = index + 1; child < nodes.size(); child += nodes[child].extent)
        if (!keys.insert(nodes[child].key).second)
            throw InputError(place(child) + ": this key is given twice");
}

std::string Document::Tree::place(std::size_t index) const {
    std::string path;
    for (std::size_t parent = 0; parent != index;) {
        std::size_t child = parent + 1;
        std::size_t position = 0;
        for (; index - child >= nodes[child].extent; child += nodes[child].extent)
            ++position;
        if (nodes[parent].kind == Kind::list)
            path += fmt::format("[{}]", position);
        else
            path += (path.empty() ? "" : ".") + printable(nodes[child].key);
        parent = child;
    }
    return with_line(origin_, nodes[index].line) + (path.empty() ? "" : ": ") + path;
}

void Document::Tree::refuse(std::uint32_t line, std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", with_line(origin_, line), problem));
}

void Document::Tree::refuse_size(std::uint32_t line) const {
    refuse(line, fmt::format("past the limit of {} values", limits::document_values));
}

void Document::Tree::refuse_nesting(std::uint32_t line) const {
    refuse(line, fmt::format("past the limit of {} levels of nesting", limits::nesting));
}

} // namespace allot

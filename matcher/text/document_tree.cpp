#include "matcher/text/document_tree.hpp"

#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace allot {
namespace {

std::string with_line(std::string_view origin, std::uint32_t line) {
    return line == 0 ? std::string(origin) : fmt::format("{}:{}", origin, line);
}

} // namespace

Document::Tree::Tree(std::string_view name) : origin_(keep(name)) {
    constexpr std::size_t usual_jobspec = 64;
    nodes.reserve(usual_jobspec);
}

std::string_view Document::Tree::keep(std::string_view text) {
    if (text.empty())
        return {};
    auto* const copy = static_cast<char*>(texts_.allocate(text.size(), 1));
    return {copy, text.copy(copy, text.size())};
}

std::size_t Document::Tree::add(Kind kind, std::string_view kept_key, std::string_view kept_text,
                                std::uint32_t line) {
    if (nodes.size() >= limits::document_values)
        refuse(line, fmt::format("past the limit of {} values", limits::document_values));
    const bool has_children = kind == Kind::list || kind == Kind::map;
    nodes.push_back({kept_key, kept_text, has_children ? unfinished : 1, 0, line, kind});
    return nodes.size() - 1;
}

void Document::Tree::finish(std::size_t index) {
    Node& node = nodes[index];
    node.extent = nodes.size() - index;
    for (std::size_t child = index + 1; child < nodes.size(); child += nodes[child].extent)
        ++node.children;
    if (node.kind == Kind::map)
        refuse_duplicate_keys(index);
}

void Document::Tree::refuse_duplicate_keys(std::size_t index) const {
    const auto refuse_first = [&](auto is_repeat) {
        for (std::size_t child = index + 1; child < nodes.size(); child += nodes[child].extent)
            if (is_repeat(child))
                throw InputError(place(child) + ": this key is given twice");
    };
    constexpr std::size_t worth_hashing = 16;
    if (nodes[index].children >= worth_hashing) {
        std::unordered_set<std::string_view> keys(nodes[index].children);
        refuse_first([&](std::size_t child) { return !keys.insert(nodes[child].key).second; });
        return;
    }
    refuse_first([&](std::size_t child) {
        std::size_t first = index + 1;
        while (first < child && nodes[first].key != nodes[child].key)
            first += nodes[first].extent;
        return first < child;
    });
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

void Document::Tree::refuse_nesting(std::uint32_t line) const {
    refuse(line, fmt::format("past the limit of {} levels of nesting", limits::nesting));
}

} // namespace allot

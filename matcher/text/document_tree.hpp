#pragma once

#include "matcher/text/document.hpp"
#include "matcher/text/limits.hpp"

#include <array>
#include <cstddef>
#include <limits>
#include <memory_resource>
#include <vector>

namespace allot {

struct JsonParser;

/// What a Document holds, and how the parsers of JSON and YAML fill it, in preorder.
struct Document::Tree {
    /// The extent of a list or mapping whose end has not been reached.
    static constexpr std::uint32_t unfinished = std::numeric_limits<std::uint32_t>::max();

    /// Empties the tree, but keeps its memory.
    void restart(std::string_view origin);

    /// A copy that lasts as long as the tree.
    std::string_view keep(std::string_view text);
    /// Returns the node's index. A list or mapping holds all that is added until its finish().
    std::size_t add(Kind kind, std::string_view kept_key, std::string_view kept_text,
                    std::uint32_t line) {
        const std::size_t index = nodes.size();
        if (index >= limits::document_values)
            refuse_size(line);
        const bool has_children = kind == Kind::list || kind == Kind::map;
        nodes.push_back({kept_key, kept_text, has_children ? unfinished : 1, 0, line, kind});
        return index;
    }
    void finish(std::size_t index);

    std::string place(std::size_t index) const;
    /// Throws InputError with "origin:line: problem"; a line of 0 is left out.
    [[noreturn]] void refuse(std::uint32_t line, std::string_view problem) const;
    [[noreturn]] void refuse_nesting(std::uint32_t line) const;

    std::vector<Node> nodes;
    std::shared_ptr<JsonParser> json; ///< once used; JSON's strings stay in its buffer
    bool is_worth_reusing = false;

private:
    [[noreturn]] void refuse_size(std::uint32_t line) const;
    void refuse_duplicate_keys(std::size_t index) const;

    std::array<std::byte, 256> first_block_; ///< holds a usual jobspec's name and numbers
    std::pmr::monotonic_buffer_resource texts_{first_block_.data(), first_block_.size()};
    std::string_view origin_;
};

/// Returns what makes `text` other than strict JSON, with nothing added to `tree`, or else nothing.
std::optional<std::string_view> fill_from_json(Document::Tree& tree, std::string_view text);

void fill_from_yaml(Document::Tree& tree, std::string_view text);

} // namespace allot

#pragma once

#include "matcher/text/error.hpp"

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace allot {

class Value;

/// A JSON or YAML text as one tree. Every scalar is text, so `4` and `"4"` read alike.
class Document {
public:
    /// Refuses duplicate keys, and expands YAML's aliases and merge keys. Throws InputError, which
    /// names `origin` and the place. Keeps no reference to its arguments.
    Document(std::string_view text, std::string_view origin);
    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;
    ~Document();

    Value root() const;

    enum class Kind : std::uint8_t { null, scalar, list, map };

    /// Nodes lie in preorder, so a subtree is a range.
    struct Node {
        std::string_view key; ///< in the enclosing mapping
        std::string_view text;
        std::uint32_t extent = 1; ///< nodes in the subtree, this one among them
        std::uint32_t children = 0;
        std::uint32_t line = 0; ///< 0 if not known
        Kind kind = Kind::null;
    };

    struct Tree;

private:
    std::unique_ptr<Tree> tree_;
};

/// One place in a Document, which must outlive it and any text taken from it. A getter that finds
/// the wrong kind of value throws an InputError such as "a.yaml:7: racks[2].count: expected ...".
class Value {
public:
    class Children;

    bool is_null() const { return node_->kind == Document::Kind::null; }
    bool is_scalar() const { return node_->kind == Document::Kind::scalar; }
    bool is_list() const { return node_->kind == Document::Kind::list; }
    bool is_map() const { return node_->kind == Document::Kind::map; }

    /// Its key in the enclosing mapping.
    std::string_view key() const { return node_->key; }

    std::string_view text() const;
    std::int64_t integer(std::int64_t min = 0,
                         std::int64_t max = std::numeric_limits<std::int64_t>::max()) const;
    double number() const;
    bool boolean() const;

    /// `action()`, with this place put in front of any InputError that it throws.
    template <typename Action>
    auto placing_errors(Action action) const {
        try {
            return action();
        } catch (const InputError& error) {
            refuse(error.what());
        }
    }

    /// `parse(text())`, with its errors placed likewise.
    template <typename Parse>
    auto parsed_by(Parse parse) const {
        return placing_errors([&parse, scalar = text()] { return parse(scalar); });
    }

    /// The entries of a list, or the members of a mapping, as written. Null has none.
    Children items() const;
    Children members() const;
    /// As items(), but a scalar or a mapping stands for a list of itself.
    Children one_or_more() const;

    /// A mapping's member, found by a linear scan. One whose value is null counts as absent.
    std::optional<Value> find(std::string_view name) const;
    /// As find(), but refuses a mapping that lacks it.
    Value at(std::string_view name) const;
    /// Refuses a mapping with any other key, and suggests the nearest of `names`.
    void allow_keys(std::initializer_list<std::string_view> names) const;
    /// Refuses this member for its key, and suggests the nearest of `names`.
    [[noreturn]] void refuse_key(std::span<const std::string_view> names) const;

    /// "a.yaml:7: racks[2].count". JSON has no line numbers. Takes time linear in the document.
    std::string place() const;
    /// Throws InputError with "place: problem".
    [[noreturn]] void refuse(std::string_view problem) const;

private:
    friend class Document;
    Value(const Document::Tree* tree, const Document::Node* node) : tree_(tree), node_(node) {}

    Children children_of(Document::Kind kind, std::string_view expected) const;
    [[noreturn]] void refuse_as_not(std::string_view expected) const;

    const Document::Tree* tree_;
    const Document::Node* node_;
};

/// A range for `for (const Value item : list.items())`.
class Value::Children {
public:
    struct Iterator {
        Value value;

        Value operator*() const { return value; }
        void operator++() { value.node_ += value.node_->extent; }
        bool operator==(const Iterator& other) const { return value.node_ == other.value.node_; }
    };

    Children(Value first, Value past, std::size_t size) : first_{first}, past_{past}, size_(size) {}

    Iterator begin() const { return first_; }
    Iterator end() const { return past_; }
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

private:
    Iterator first_;
    Iterator past_;
    std::size_t size_;
};

} // namespace allot

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace allot::plugin {

/// An ordered map in which each subtree knows the sum of its values, so that a search can pass over
/// it whole. `Value + Value` must be associative. It is a treap, so calls take logarithmic time.
template <class Key, class Value>
class SummaryTree {
public:
    bool empty() const { return root_ == nullptr; }

    const Value* find(const Key& key) const {
        const Node* node = root_.get();
        while (node && node->key != key)
            node = (key < node->key ? node->left : node->right).get();
        return node ? &node->value : nullptr;
    }

    void set(const Key& key, const Value& value) { set(root_, key, value); }
    void erase(const Key& key) { erase(root_, key); }

    /// Calls `visit(sum)` in order, for a few sums that together cover the keys up to `last`.
    template <class Visit>
    void sum_through(const Key& last, Visit visit) const {
        for (const Node* node = root_.get(); node;) {
            if (last < node->key) {
                node = node->left.get();
                continue;
            }
            if (node->left)
                visit(node->left->sum);
            visit(node->value);
            node = node->right.get();
        }
    }

    /// The first key after `after` whose value passes `test`. Sums are tested too, in order, and
    /// the values of a sum that fails are passed over.
    template <class Test>
    std::optional<Key> first_after(const Key& after, Test test) const {
        const Node* found = first(root_.get(), &after, test);
        return found ? std::optional(found->key) : std::nullopt;
    }

private:
    struct Node;
    using Link = std::unique_ptr<Node>;
    struct Node {
        Key key;
        Value value;
        Value sum;
        std::uint32_t weight; ///< random, and no less than its children's
        Link left, right;

        void resum() {
            sum = left ? left->sum + value : value;
            if (right)
                sum = sum + right->sum;
        }
    };

    /// With no `after`, all of the subtree is in range.
    template <class Test>
    static const Node* first(const Node* node, const Key* after, Test& test) {
        while (node && after && !(*after < node->key))
            node = node->right.get();
        if (!node || (!after && !test(node->sum)))
            return nullptr;
        if (const Node* found = first(node->left.get(), after, test))
            return found;
        return test(node->value) ? node : first(node->right.get(), nullptr, test);
    }

    void set(Link& node, const Key& key, const Value& value) {
        if (!node) {
            random_ = random_ * 6364136223846793005U + 1;
            node.reset(new Node{key, value, value, static_cast<std::uint32_t>(random_ >> 32)});
            return;
        }
        if (key == node->key) {
            node->value = value;
        } else {
            const bool on_left = key < node->key;
            Link& child = on_left ? node->left : node->right;
            set(child, key, value);
            if (child->weight > node->weight)
                raise_child(node, on_left);
        }
        node->resum();
    }

    static void raise_child(Link& node, bool on_left) {
        Link& link = on_left ? node->left : node->right;
        Link child = std::move(link);
        Link& inner = on_left ? child->right : child->left;
        link = std::move(inner);
        node->resum();
        inner = std::exchange(node, std::move(child));
    }

    static void erase(Link& node, const Key& key) {
        if (!node)
            return;
        if (key == node->key) {
            node = joined(std::move(node->left), std::move(node->right));
        } else {
            erase(key < node->key ? node->left : node->right, key);
            node->resum();
        }
    }

    static Link joined(Link left, Link right) {
        if (!left || !right)
            return left ? std::move(left) : std::move(right);
        if (left->weight > right->weight) {
            left->right = joined(std::move(left->right), std::move(right));
            left->resum();
            return left;
        }
        right->left = joined(std::move(left), std::move(right->left));
        right->resum();
        return right;
    }

    Link root_;
    std::uint64_t random_ = 1;
};

} // namespace allot::plugin

#pragma once

#include <mutex>
#include <utility>

namespace allot::parent {

/// The plugin counts a node as gone once it has given it back. The parent may take a while longer,
/// so this counts what is really held or asked for.
class NodeBudget {
public:
    /// What one lease counts, until it is destroyed.
    class Portion {
    public:
        explicit Portion(NodeBudget& budget) : budget_(budget) {}
        Portion(const Portion&) = delete;
        Portion& operator=(const Portion&) = delete;
        ~Portion() { try_to_have(0); }

        /// Fails only if that is more, and there is no room.
        bool try_to_have(std::size_t nodes) {
            const std::scoped_lock lock(budget_.mutex_);
            if (nodes > budget_.left_ + nodes_)
                return false;
            budget_.left_ = budget_.left_ + std::exchange(nodes_, nodes) - nodes;
            return true;
        }

    private:
        NodeBudget& budget_;
        std::size_t nodes_ = 0;
    };

    explicit NodeBudget(std::size_t nodes) : left_(nodes) {}

private:
    std::mutex mutex_;
    std::size_t left_;
};

} // namespace allot::parent

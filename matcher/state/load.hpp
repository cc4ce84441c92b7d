#pragma once

#include "matcher/state/bits.hpp"
#include "matcher/state/cluster_index.hpp"

#include <algorithm>
#include <span>

namespace allot {

/// What is in use on one location, in words that someone else owns; all zero when nothing is.
///
/// A part is *held* if it lies in a vertex that is held whole. It is *used* if it is held, shared,
/// drawn from, or has a used part inside. So one bit tells whether it can be shared, and one
/// whether it can be taken whole. Shares are drawn from a GPU as if it were a pool.
class LoadView {
public:
    LoadView(const LayoutTables& tables, const bits::Word* words)
        : tables_(tables), words_(words) {}

    const LayoutTables& tables() const { return tables_; }
    std::span<const bits::Word> words() const { return {words_, tables_.load_size()}; }
    const bits::Word* held() const { return words_; }
    const bits::Word* used() const { return words_ + tables_.words; }

    bool is_held(PartId part) const { return bits::test(held(), part); }
    bool is_used(PartId part) const { return bits::test(used(), part); }
    Amount drawn(PartId pool) const { return static_cast<Amount>(words_[drawn_at(pool)]); }
    Amount left(PartId pool) const {
        return is_held(pool) ? 0 : tables_.parts[pool].size - drawn(pool);
    }

    /// The sum of what is left in the pools of `mask` in [begin, end).
    Amount left_in(const bits::Word* mask, PartId begin, PartId end) const {
        Amount total = 0;
        bits::for_each(mask, held(), begin, end,
                       [&](PartId pool) { total += tables_.parts[pool].size - drawn(pool); });
        return total;
    }

    /// The first pool of `mask` in [begin, end) that has anything left; else `end`.
    PartId next_with_room(const bits::Word* mask, PartId begin, PartId end) const {
        PartId pool = bits::next(mask, held(), begin, end);
        while (pool < end && drawn(pool) >= tables_.parts[pool].size)
            pool = bits::next(mask, held(), pool + 1, end);
        return pool;
    }

    /// The most that is left of any one part of `mask` that is in use.
    Amount largest_remainder(const bits::Word* mask) const {
        Amount largest = 0;
        bits::for_each(mask, held(), 1, tables_.size(), [&](PartId part) {
            if (is_used(part))
                largest = std::max(largest, left(part));
        });
        return largest;
    }

    /// The unused GPUs of `mask`.
    GpuSet free_gpus(const bits::Word* mask) const {
        const std::span<const PartId> gpus = tables_.gpu_links.parts();
        GpuSet free = 0;
        for (std::size_t nth = 0; nth < gpus.size(); ++nth)
            free |= bits::test(mask, gpus[nth]) && !is_used(gpus[nth]) ? only_gpu(nth) : 0;
        return free;
    }

    /// Unused parts of a type in [begin, end), or what is left in its pools there.
    Amount free_in(TypeId type, PartId begin, PartId end) const {
        const bits::Word* mask = tables_.mask(type);
        if (mask == nullptr)
            return 0;
        return (tables_.pool_types & set_of(type)) != 0 ? left_in(mask, begin, end)
                                                        : bits::count(mask, used(), begin, end);
    }

protected:
    std::uint32_t drawn_at(PartId pool) const {
        return 2 * tables_.words + tables_.parts[pool].pool;
    }

private:
    const LayoutTables& tables_;
    const bits::Word* words_;
};

class Load : public LoadView {
public:
    Load(const LayoutTables& tables, bits::Word* words)
        : LoadView(tables, words), held_(words), used_(words + tables.words) {}

    void hold(PartId begin, PartId end) {
        use(begin);
        bits::set(held_, begin, end);
        bits::set(used_, begin, end);
    }

    void use(PartId part) {
        for (; !is_used(part); part = tables().parts[part].parent)
            bits::set(used_, part);
    }

    void draw(PartId pool, Amount amount) {
        use(pool);
        held_[drawn_at(pool)] += amount;
    }

    // Each of these two is followed by `relax`.
    void let_go(PartId begin, PartId end) {
        bits::clear(held_, begin, end);
        bits::clear(used_, begin, end);
    }
    void refill(PartId pool, Amount amount) { held_[drawn_at(pool)] -= amount; }

    /// Marks `part` and its ancestors unused, up to the first that has a user or a used part.
    template <class HasUser>
    void relax(PartId part, HasUser has_user) {
        while (!bits::any(used_, part + 1, tables().parts[part].end) && !has_user(part)) {
            bits::clear(used_, part);
            if (part == 0)
                return;
            part = tables().parts[part].parent;
        }
    }

private:
    bits::Word* held_;
    bits::Word* used_;
};

} // namespace allot

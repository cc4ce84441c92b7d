#pragma once

#include <bit>
#include <cstdint>

// Bitmaps over the parts of a layout. Parts are in preorder, so a subtree is a range of bits.
namespace allot::bits {

using Word = std::uint64_t;
using Index = std::uint32_t;

inline constexpr Index per_word = 64;

constexpr Index words_for(Index count) {
    return (count + per_word - 1) / per_word;
}
constexpr Word only(Index bit) {
    return Word{1} << (bit % per_word);
}

inline bool test(const Word* map, Index bit) {
    return (map[bit / per_word] & only(bit)) != 0;
}
inline void set(Word* map, Index bit) {
    map[bit / per_word] |= only(bit);
}
inline void clear(Word* map, Index bit) {
    map[bit / per_word] &= ~only(bit);
}

/// Calls `visit(word, mask)` for the words that [begin, end) covers, until it returns true.
template <class Visit>
[[gnu::always_inline]] inline bool any_word(Index begin, Index end, Visit visit) {
    if (begin >= end)
        return false;
    const Index last = (end - 1) / per_word;
    Word mask = ~Word{0} << (begin % per_word);
    for (Index word = begin / per_word; word < last; ++word, mask = ~Word{0})
        if (visit(word, mask))
            return true;
    return visit(last, mask & ~Word{0} >> (-end % per_word));
}

inline void set(Word* map, Index begin, Index end) {
    any_word(begin, end, [=](Index word, Word mask) {
        map[word] |= mask;
        return false;
    });
}

inline void clear(Word* map, Index begin, Index end) {
    any_word(begin, end, [=](Index word, Word mask) {
        map[word] &= ~mask;
        return false;
    });
}

inline bool any(const Word* map, Index begin, Index end) {
    return any_word(begin, end, [=](Index word, Word mask) { return (map[word] & mask) != 0; });
}

inline Index count(const Word* map, Index begin, Index end) {
    Index total = 0;
    any_word(begin, end, [&](Index word, Word mask) {
        total += std::popcount(map[word] & mask);
        return false;
    });
    return total;
}

/// Counts the bits in [begin, end) that are in `map` and not in `except`.
inline Index count(const Word* map, const Word* except, Index begin, Index end) {
    Index total = 0;
    any_word(begin, end, [&](Index word, Word mask) {
        total += std::popcount(map[word] & ~except[word] & mask);
        return false;
    });
    return total;
}

/// Calls `visit(bit)` for each bit in [begin, end) that is in `map` and not in `except`.
template <class Visit>
void for_each(const Word* map, const Word* except, Index begin, Index end, Visit visit) {
    any_word(begin, end, [&](Index word, Word mask) {
        for (Word left = map[word] & ~except[word] & mask; left != 0; left &= left - 1)
            visit(word * per_word + std::countr_zero(left));
        return false;
    });
}

/// The first bit in [begin, end) that is in `map`; else `end`.
inline Index next(const Word* map, Index begin, Index end) {
    Index found = end;
    any_word(begin, end, [&](Index word, Word mask) {
        if ((map[word] & mask) != 0)
            found = word * per_word + std::countr_zero(map[word] & mask);
        return found != end;
    });
    return found;
}

/// The first bit in [begin, end) that is in `map` and not in `except`; else `end`.
inline Index next(const Word* map, const Word* except, Index begin, Index end) {
    Index found = end;
    any_word(begin, end, [&](Index word, Word mask) {
        const Word left = map[word] & ~except[word] & mask;
        if (left != 0)
            found = word * per_word + std::countr_zero(left);
        return left != 0;
    });
    return found;
}

} // namespace allot::bits

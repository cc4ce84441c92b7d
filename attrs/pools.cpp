#include "attrs/pools.hpp"

#include "attrs/bad_request.hpp"
#include "include/allot.h"
#include "matcher/graph/builder.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::attrs {
namespace {

PoolAmount amount_in(std::string_view entry) {
    std::string_view size = entry;
    PoolAmount pool{canonical_type(take_until(size, '='))};
    size = trim(size);
    const bool is_word = !pool.type.empty() && as_word(pool.type) == pool.type;
    if (is_word && !size.empty()) {
        pool.is_bytes = !to_number(size);
        pool.amount = pool.is_bytes ? parse_bytes(size, 1) : to_integer(size).value_or(0);
    }
    if (pool.amount < 1 || pool.amount > limits::count || pool.type.size() > limits::name_bytes)
        throw InputError(fmt::format(
            "expected a type and a whole number or size, as in license=2 or scratch=1.5T, not {}",
            quote(entry)));
    return pool;
}

/// A pool in a storage node counts as its group's.
int levels_up_to(const Cluster& cluster, TypeId pool) {
    std::vector<int> heights; // of each kind
    int least = max_tree_depth;
    for (const Kind& kind : cluster.kinds()) {
        const std::vector<Part>& parts = cluster.layouts()[kind.layout].parts;
        int height = 0;
        for (const KindId child : kind.children)
            height = std::max(height, heights[child] + 1);
        heights.push_back(height);
        if (std::ranges::count(parts, pool, &Part::type) > 0)
            least =
                std::min(least, parts[0].type == cluster.known().node ? 0 : std::max(height, 1));
    }
    return least;
}

} // namespace

std::vector<PoolAmount> parse_pool_amounts(std::string_view text) {
    std::vector<PoolAmount> pools;
    for (const std::string_view entry : split(text, ',')) {
        pools.push_back(amount_in(entry));
        if (pools.size() > max_types)
            throw InputError(fmt::format("there are more than {} pools", max_types));
    }
    return pools;
}

PoolDraw draw_on(const Cluster& cluster, PoolAmount wanted) {
    const std::optional<TypeId> type = cluster.find_type(wanted.type);
    if (!type)
        return {std::move(wanted)}; // The matcher refuses it, and suggests a type that there is.
    if (!cluster.types()[*type].is_pool())
        throw InputError(fmt::format("{} is no pool", quote(wanted.type)));
    if (*type == cluster.known().memory || *type == cluster.known().ssd)
        throw BadRequest("ask for memory with {}, and for ssd with {}",
                         Mention{PMIX_ALLOC_MEM_SIZE}, Mention{ALLOT_STORAGE});
    return {std::move(wanted), levels_up_to(cluster, *type)};
}

Request request_for(const PoolAmount& wanted) {
    Request request{.type = wanted.type, .count = Count::exactly(wanted.amount)};
    request.unit = std::string{wanted.is_bytes ? "B" : ""};
    return request;
}

} // namespace allot::attrs

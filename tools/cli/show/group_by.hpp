#pragma once

#include <map>
#include <vector>

namespace allot::cli {

/// Items with equal keys, in the order of the first of each.
template <typename Item, typename KeyOf>
std::vector<std::vector<Item>> group_by(const std::vector<Item>& items, KeyOf key_of) {
    std::map<std::invoke_result_t<KeyOf, Item>, std::size_t> indexes;
    std::vector<std::vector<Item>> groups;
    for (const Item& item : items) {
        const std::size_t index = indexes.try_emplace(key_of(item), groups.size()).first->second;
        groups.resize(indexes.size());
        groups[index].push_back(item);
    }
    return groups;
}

} // namespace allot::cli

#include "attrs/blocks.hpp"

#include "attrs/keys.hpp"
#include "attrs/refusal.hpp"
#include "attrs/values.hpp"
#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot {
namespace {

/// PMIx's PMIX_RESOURCE_BLOCK_* directives.
enum class Change : std::uint8_t { define = 1, add, subtract, erase };

constexpr uid_t built_in = static_cast<uid_t>(-2);
constexpr std::ptrdiff_t max_blocks_of_user = 1'000;
constexpr std::int64_t max_unit_count = std::int64_t{1} << 32;

struct Unit {
    std::string_view word;
    pmix_device_type_t type;
    std::int64_t Block::*count;
};

/// The numbers are PMIx 6's device types. The last two rows are other names for earlier ones.
constexpr auto all_units = std::to_array<Unit>({
    {"node", 0x400, &Block::nodes},
    {"core", 0x80, &Block::cores},
    {"hwthread", 0x100, &Block::hwthreads},
    {"gpu", PMIX_DEVTYPE_GPU, &Block::gpus},
    {"nic", PMIX_DEVTYPE_NETWORK, &Block::nics},
    {"memory", 0x40, &Block::memory_mib},
    {"storage", PMIX_DEVTYPE_BLOCK, &Block::storage_mib},
    {"cpu", 0x200, &Block::cores},
    {"openfabrics", PMIX_DEVTYPE_OPENFABRICS, &Block::nics},
});
constexpr auto distinct_units = std::span{all_units}.first(all_units.size() - 2);

const pmix_info_t& needed(Infos attributes, const char* key) {
    const pmix_info_t* info = find_info(attributes, key);
    if (!info)
        throw InputError(fmt::format("{} is missing", key));
    return *info;
}

/// `block`, with each of the request's units added `sign` times.
Block with_units(Block block, Infos attributes, int sign) {
    for (std::string_view entry : split(read_text(needed(attributes, ALLOT_BLOCK_UNITS)), ',')) {
        const std::string word = lower_case(take_until(entry, '='));
        const auto* unit = std::ranges::find(all_units, word, &Unit::word);
        if (unit == all_units.end())
            throw Refusal(PMIX_ERR_NOT_SUPPORTED, "a block cannot have the unit " + quote(word));
        const std::int64_t count = to_integer(entry).value_or(-1);
        std::int64_t& total = block.*unit->count;
        if (count < 0 || count > max_unit_count - (sign > 0 ? total : 0))
            throw InputError(fmt::format("{} is not a possible count of {}", quote(entry), word));
        if ((total += sign * count) < 0)
            throw InputError(fmt::format("the block does not have {} of {}", count, word));
    }
    if (block == Block{})
        throw InputError("a block cannot be empty");
    if (block.cores > 0 && block.hwthreads > 0)
        throw InputError("a block cannot have both cores and hardware threads");
    return block;
}

} // namespace

std::vector<ResourceUnit> Block::units() const {
    std::vector<ResourceUnit> units;
    for (const Unit& unit : distinct_units)
        if (this->*unit.count > 0)
            units.push_back({unit.type, static_cast<std::size_t>(this->*unit.count)});
    return units;
}

std::string Block::text() const {
    std::vector<std::string> entries;
    for (const Unit& unit : distinct_units)
        if (this->*unit.count > 0)
            entries.push_back(fmt::format("{}={}", unit.word, this->*unit.count));
    return joined(entries, ",");
}

ResourceBlocks::ResourceBlocks()
    : definitions_{{"node", {{.nodes = 1}, built_in}},
                   {"core", {{.cores = 1}, built_in}},
                   {"gpu", {{.cores = 1, .gpus = 1}, built_in}}} {}

const ResourceBlocks& ResourceBlocks::built_in_only() {
    static const ResourceBlocks blocks;
    return blocks;
}

BlockChange ResourceBlocks::read_change(Infos attributes, uid_t user) const {
    const std::string name = attrs::read_name(needed(attributes, key_block));
    const std::int64_t number = read_integer(needed(attributes, ALLOT_BLOCK_DIRECTIVE));
    if (number < static_cast<int>(Change::define) || number > static_cast<int>(Change::erase))
        throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                      fmt::format("there is no block directive {}", number));
    const auto change = static_cast<Change>(number);
    if (change == Change::define)
        return {name, define(name, with_units({}, attributes, 1), user)};
    const Block& block = own(name, user);
    if (change == Change::erase)
        return {name, std::nullopt};
    return {name, {{with_units(block, attributes, change == Change::add ? 1 : -1), user}}};
}

void ResourceBlocks::apply(const BlockChange& change) {
    if (change.definition)
        definitions_[change.name] = *change.definition;
    else
        definitions_.erase(change.name);
}

/// Every rank of a job may define the same block.
BlockDefinition ResourceBlocks::define(const std::string& name, const Block& block,
                                       uid_t user) const {
    if (const auto known = definitions_.find(name); known != definitions_.end()) {
        if (known->second.block != block)
            throw Refusal(PMIX_ERR_EXISTS, fmt::format("block {} is already defined", quote(name)));
        return known->second;
    }
    const auto user_of = [](const auto& entry) { return entry.second.user; };
    if (std::ranges::count(definitions_, user, user_of) == max_blocks_of_user) {
        throw Refusal(PMIX_ERR_OUT_OF_RESOURCE,
                      fmt::format("a user may define at most {} blocks", max_blocks_of_user));
    }
    return {block, user};
}

const Block& ResourceBlocks::own(const std::string& name, uid_t user) const {
    const Block& block = at(name);
    if (definitions_.at(name).user != user) {
        throw Refusal(PMIX_ERR_NO_PERMISSIONS,
                      fmt::format("only the user who defined block {} may change it", quote(name)));
    }
    return block;
}

const Block& ResourceBlocks::at(std::string_view name) const {
    if (const auto found = definitions_.find(name); found != definitions_.end())
        return found->second.block;
    std::vector<std::string_view> known;
    known.reserve(definitions_.size());
    for (const auto& entry : definitions_)
        known.emplace_back(entry.first);
    throw Refusal(PMIX_ERR_NOT_FOUND, fmt::format("there is no resource block {}{}", quote(name),
                                                  suggestion(name, known)));
}

std::vector<std::string> ResourceBlocks::names() const {
    std::vector<std::string> names;
    names.reserve(definitions_.size());
    for (const auto& entry : definitions_)
        names.push_back(entry.first);
    return names;
}

InfoArray block_change(std::uint8_t directive, std::string_view name,
                       std::span<const ResourceUnit> units) {
    std::vector<std::string> entries;
    for (const auto& [type, count] : units) {
        const auto* unit = std::ranges::find(all_units, type, &Unit::type);
        entries.push_back(unit == all_units.end() ? fmt::format("{:#x}={}", type, count)
                                                  : fmt::format("{}={}", unit->word, count));
    }
    return {{key_block, name},
            {ALLOT_BLOCK_DIRECTIVE, int{directive}},
            {ALLOT_BLOCK_UNITS, joined(entries, ",")}};
}

} // namespace allot

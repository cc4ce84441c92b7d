#pragma once

#include "attrs/info.hpp"

#include <sys/types.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

// PMIx 6's resource blocks: named bundles of hardware, which a request asks for by number.

namespace allot {

/// The same in memory as pmix_resource_unit_t, which PMIx 4's headers lack.
struct ResourceUnit {
    pmix_device_type_t type;
    std::size_t count;
};

/// Without nodes, a block is one slot. With them, the other numbers are for each of its nodes.
struct Block {
    std::int64_t nodes = 0;
    std::int64_t cores = 0;
    std::int64_t hwthreads = 0;
    std::int64_t gpus = 0;
    std::int64_t nics = 0;
    std::int64_t memory_mib = 0;
    std::int64_t storage_mib = 0;

    std::vector<ResourceUnit> units() const;
    /// "core=4,gpu=1", as ALLOT_BLOCK_UNITS has it.
    std::string text() const;

    bool operator==(const Block&) const = default;
};

struct BlockDefinition {
    Block block;
    uid_t user = 0; ///< who defined it, and alone may change it

    bool operator==(const BlockDefinition&) const = default;
};

struct BlockChange {
    std::string name;
    std::optional<BlockDefinition> definition; ///< none deletes the block

    bool operator==(const BlockChange&) const = default;
};

/// Starts with the blocks `node`, `core` and `gpu`, which nobody can change.
class ResourceBlocks {
public:
    using Definitions = std::map<std::string, BlockDefinition, std::less<>>;

    ResourceBlocks();
    static const ResourceBlocks& built_in_only();

    /// What an ALLOT_CHANGE_BLOCK comes to. Throws Refusal or InputError.
    BlockChange read_change(Infos attributes, uid_t user) const;
    void apply(const BlockChange& change);

    /// Throws Refusal with PMIX_ERR_NOT_FOUND.
    const Block& at(std::string_view name) const;
    std::vector<std::string> names() const;
    const Definitions& definitions() const { return definitions_; }

    bool operator==(const ResourceBlocks&) const = default;

private:
    BlockDefinition define(const std::string& name, const Block& block, uid_t user) const;
    const Block& own(const std::string& name, uid_t user) const;

    Definitions definitions_;
};

/// The attributes of the ALLOT_CHANGE_BLOCK that a host's `resource_block` upcall stands for.
InfoArray block_change(std::uint8_t directive, std::string_view name,
                       std::span<const ResourceUnit> units);

} // namespace allot

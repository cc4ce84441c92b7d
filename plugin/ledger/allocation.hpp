#pragma once

#include "plugin/holding/holding.hpp"
#include "plugin/ledger/names.hpp"

#include <sys/types.h>

namespace allot::plugin {

/// The public part of an allocation's id. It starts at 1, and is never used twice.
using Number = std::uint64_t;

struct Requester {
    std::string nspace;
    std::uint32_t rank = 0;
    uid_t uid = 0;

    /// A namespace's name alone could be claimed again by another user.
    bool is_same_job(const Requester& other) const {
        return nspace == other.nspace && uid == other.uid;
    }
    bool operator==(const Requester&) const = default;
};

/// All about an allocation but its resources.
struct Terms {
    Number number = 0;
    std::string secret; ///< the id's suffix
    std::string name;   ///< its PMIX_ALLOC_REQ_ID
    std::string queue;
    Requester owner;
    std::vector<std::string> node_order;
    bool hwthreads = false;
    bool ephemeral = false;

    Time start = 0;
    Time end = never;
    Time free_at = never; ///< when the grace period is over too
    double warning = 0;   ///< seconds before `end`; 0 is none
    bool warned = false;
    bool expired = false;

    bool operator==(const Terms&) const = default;
};

struct Allocation {
    Terms terms;
    Holding holding;
    /// What the cluster has lost is remembered, and held again if it comes back.
    NamedMatches vanished;
};

/// An allocation as it is saved.
struct Record {
    Terms terms;
    NamedMatches resources;

    bool operator==(const Record&) const = default;
};

/// Why each drained host was, by its name.
using Drains = std::map<std::string, std::string>;

/// All that outlives the process.
struct Snapshot {
    Number next_number = 1;
    std::vector<Record> records;
    Drains drains;

    bool operator==(const Snapshot&) const = default;
};

/// What has to be saved. An entry without a value is one to delete.
struct Changes {
    Number next_number = 1;
    std::map<Number, std::optional<Record>> records;
    std::map<std::string, std::optional<std::string>> drains;
};

} // namespace allot::plugin

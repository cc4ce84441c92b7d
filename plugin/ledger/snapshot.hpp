#pragma once

#include "plugin/ledger/history.hpp"
#include "plugin/ledger/property_edits.hpp"

// What passes between a scheduler and its state file.

namespace allot::plugin {

using StepNumber = std::uint64_t;

/// Outlives a reload, even one that lengthens or shortens host names. A slot that spans hosts, or
/// what lies outside every slot, has one key and differs by host and first CPU.
struct SlotKey {
    MatchKey key = 0;
    std::string host;
    std::int64_t core = -1;
    std::int64_t thread = -1;

    auto operator<=>(const SlotKey&) const = default;
};

struct SavedStep {
    StepNumber number = 0;
    Number allocation = 0;
    Requester starter;
    std::string command;
    Time start = 0;
    bool releases = false;
    IdSet ranks;                           ///< those that have not ended
    std::map<std::int64_t, SlotKey> slots; ///< by rank

    bool operator==(const SavedStep&) const = default;
};

/// What a request with a serial was answered.
struct Receipt {
    Requester who;
    std::int64_t serial = 0;
    pmix_status_t status = PMIX_SUCCESS;
    Number number = 0;
    StepNumber step = 0;
    bool shows_allocation = false;
    bool may_know_secret = false;
    bool was_sent = true; ///< false for a grant that was made while its caller was absent

    bool operator==(const Receipt&) const = default;
};

/// A namespace and a serial.
using ReceiptKey = std::pair<std::string, std::int64_t>;

struct Counters {
    StepNumber last_step = 0;
    double longest_limit = 0; ///< that the order of service has seen

    bool operator==(const Counters&) const = default;
};

/// All that outlives the process.
struct Snapshot {
    Number next_number = 1;
    std::vector<SavedAllocation> records;
    Drains drains;
    SavedRequests requests;
    ResourceBlocks blocks;
    PropertyEdits properties;
    std::map<StepNumber, SavedStep> steps;
    History::Entries history;
    Counters counters;
    std::vector<Receipt> receipts;

    bool operator==(const Snapshot&) const = default;
};

/// The rows of one allocation that have changed.
struct RecordChange {
    std::optional<Terms> terms;
    std::vector<MatchKey> erased;
    SavedMatches written;
};

/// What has to be saved. An entry without a value is one to delete.
struct Changes {
    Number next_number = 1;
    std::map<Number, RecordChange> records;
    std::vector<Number> ended;
    std::map<std::string, std::optional<std::string>> drains;
    std::map<Number, std::optional<SavedRequest>> requests;
    std::map<std::string, std::optional<BlockDefinition>> blocks;
    PropertyEdits properties; ///< all of each host that has changed
    /// Only a new step comes with its slots.
    std::map<StepNumber, std::optional<SavedStep>> steps;
    History::Entries history;           ///< to be added
    History::Serial oldest_history = 0; ///< earlier entries are to be deleted
    Counters counters;
    std::map<ReceiptKey, std::optional<Receipt>> receipts;
};

} // namespace allot::plugin

#pragma once

#include "plugin/ledger/snapshot.hpp"

// Which field goes in which column of the state file.

namespace allot::plugin {

/// A row of `resources` or `reserved`.
struct ResourceRow {
    Number allocation = 0;
    SavedMatch match;
};

/// A table has a name, a primary key, and `columns`, which calls `column` with the name and the
/// field of each, and the version that added it if that is later than 2. Its SQL is made from
/// those. After a release, any change needs a new version.
struct AllocationsTable {
    using Row = Terms;
    static constexpr const char* name = "allocations";
    static constexpr const char* key = "number";

    static void columns(auto& terms, auto column) {
        column("number", terms.number);
        column("secret", terms.secret);
        column("name", terms.name);
        column("queue", terms.queue);
        column("nspace", terms.owner.nspace);
        column("rank", terms.owner.rank);
        column("uid", terms.owner.uid);
        column("hwthreads", terms.hwthreads);
        column("ephemeral", terms.ephemeral);
        column("outlasts_steps", terms.outlasts_steps);
        column("shared", terms.shared);
        column("priority", terms.priority);
        column("preemptible", terms.preemptible);
        column("preempted", terms.preempted);
        column("elastic", terms.elastic);
        column("start_time", terms.start);
        column("end_time", terms.end);
        column("free_time", terms.free_at);
        column("warning", terms.warning);
        column("warned", terms.warned);
        column("expired", terms.expired);
        column("launch", terms.launch, 3);
        column("failed", terms.failed, 3);
        column("first_cores", terms.first_cores, 3);
    }
};

struct ResourcesTable {
    using Row = ResourceRow;
    static constexpr const char* name = "resources";
    static constexpr const char* key = "allocation, key";

    static void columns(auto& row, auto column) {
        column("allocation", row.allocation);
        column("key", row.match.key);
        column("parent", row.match.parent);
        column("grant_key", row.match.grant);
        column("request", row.match.request);
        column("use", row.match.use);
        column("label", row.match.label);
        column("location", row.match.location);
        column("position", row.match.position);
        column("parts", row.match.parts);
        column("may_move", row.match.may_move);
        column("type", row.match.type);
        column("amount", row.match.amount);
        column("lent_until", row.match.lent_until);
    }
};

/// What is reserved for the allocation that a request will become.
struct ReservedTable : ResourcesTable {
    static constexpr const char* name = "reserved";
};

/// Only requests for new allocations are saved, so the fields of other directives are left out.
struct RequestsTable {
    using Row = SavedRequest;
    static constexpr const char* name = "requests";
    static constexpr const char* key = "number";

    static void columns(auto& saved, auto column) {
        column("number", saved.number);
        column("secret", saved.secret);
        column("nspace", saved.who.nspace);
        column("rank", saved.who.rank);
        column("uid", saved.who.uid);
        column("since", saved.since);
        column("name", saved.request.request_id);
        column("jobspec", saved.request.jobspec);
        column("named_nodes", saved.request.named_nodes);
        column("hwthreads", saved.request.hwthreads);
        column("duration", saved.request.duration);
        column("queue", saved.request.queue);
        column("timeout", saved.request.timeout);
        column("warning", saved.request.warning);
        column("ephemeral", saved.request.ephemeral);
        column("outlasts_steps", saved.request.outlasts_steps);
        column("begin_time", saved.request.begin);
        column("after_release", saved.request.after);
        column("priority", saved.request.priority);
        column("no_wait", saved.request.no_wait);
        column("watch", saved.request.watch);
        column("preemptible", saved.request.preemptible);
        column("elastic", saved.request.elastic);
        column("target", saved.request.target);
        column("command", saved.request.command);
        column("shared", saved.request.share);
        column("overdue", saved.plan.is_overdue, 3);
        column("guarantee", saved.plan.serial, 3);
        column("start_time", saved.plan.from.time, 3);
        column("start_minus_cores", saved.plan.from.minus_cores, 3);
        column("start_whose", saved.plan.from.whose, 3);
        column("free_time", saved.plan.until, 3);
        column("new_tie", saved.plan.has_new_tie, 3);
        column("gathered_on", saved.plan.gathered_on, 3);
        column("serial", saved.request.serial, 3);
    }
};

struct BlocksTable {
    using Row = std::pair<std::string, BlockDefinition>;
    static constexpr const char* name = "blocks";
    static constexpr const char* key = "name";

    static void columns(auto& row, auto column) {
        column("name", row.first);
        column("uid", row.second.user);
        auto& block = row.second.block;
        column("nodes", block.nodes);
        column("cores", block.cores);
        column("hwthreads", block.hwthreads);
        column("gpus", block.gpus);
        column("nics", block.nics);
        column("memory_mib", block.memory_mib);
        column("storage_mib", block.storage_mib);
    }
};

struct StepsTable {
    using Row = SavedStep;
    static constexpr const char* name = "steps";
    static constexpr const char* key = "number";

    static void columns(auto& step, auto column) {
        column("number", step.number);
        column("allocation", step.allocation);
        column("nspace", step.starter.nspace);
        column("rank", step.starter.rank);
        column("uid", step.starter.uid);
        column("command", step.command);
        column("start_time", step.start);
        column("releases", step.releases);
        column("running", step.ranks);
    }
};

struct RanksTable {
    struct Row {
        StepNumber step = 0;
        std::int64_t rank = 0;
        SlotKey slot;
    };
    static constexpr const char* name = "ranks";
    static constexpr const char* key = "step, rank";

    static void columns(auto& row, auto column) {
        column("step", row.step);
        column("rank", row.rank);
        column("slot_key", row.slot.key);
        column("host", row.slot.host);
        column("core", row.slot.core);
        column("thread", row.slot.thread);
    }
};

struct ReceiptsTable {
    using Row = Receipt;
    static constexpr const char* name = "receipts";
    static constexpr const char* key = "nspace, serial";

    static void columns(auto& receipt, auto column) {
        column("nspace", receipt.who.nspace);
        column("serial", receipt.serial);
        column("uid", receipt.who.uid);
        column("status", receipt.status);
        column("allocation", receipt.number);
        column("step", receipt.step);
        column("shows_allocation", receipt.shows_allocation);
        column("may_know_secret", receipt.may_know_secret);
        column("was_sent", receipt.was_sent);
    }
};

struct HistoryTable {
    using Row = std::pair<History::Serial, History::Entry>;
    static constexpr const char* name = "history";
    static constexpr const char* key = "serial";

    static void columns(auto& row, auto column) {
        column("serial", row.first);
        auto& entry = row.second;
        column("number", entry.number);
        column("name", entry.name);
        column("nspace", entry.nspace);
        column("fate", entry.fate);
        column("status", entry.status);
        column("changed", entry.changed);
        column("succeeded", entry.succeeded);
    }
};

} // namespace allot::plugin

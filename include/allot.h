/* allot: a plugin that answers PMIx_Allocation_request for a PMIx server.
 *
 * Applications need only the first half of this file, the keys, and link nothing but PMIx.
 * Hosts, the programs that call PMIx_server_init, use the second half.
 *
 * SPDX-License-Identifier: BSD-3-Clause
 */
#ifndef ALLOT_H
#define ALLOT_H

#include <pmix_common.h>

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Attributes of a request, beside the Standard's. Numbers may be of any numeric type, or text. */

#define ALLOT_GPUS "allot.gpus"           /* GPUs for each slot: 2, 0.25 or "a100:2" */
#define ALLOT_STORAGE "allot.storage"     /* (number) MiB of storage for each slot */
#define ALLOT_HWTHREADS "allot.hwthreads" /* (bool) a CPU is a hardware thread, not a core */
#define ALLOT_EXCLUSIVE "allot.exclusive" /* (bool) whether nodes are held whole */
#define ALLOT_REQUIRES "allot.requires"   /* (char*) a node constraint: "gpus=4 and not host:n3" */
#define ALLOT_SLOT "allot.slot"           /* (info array, repeatable) one shape of slot */
#define ALLOT_LABEL "allot.label"         /* (char*) names a shape; in a release, its slots */
#define ALLOT_NODES "allot.nodes"         /* (info array, repeatable) one group of nodes */
#define ALLOT_JOBSPEC "allot.jobspec"     /* (char*) a whole jobspec, in JSON or YAML */
#define ALLOT_EPHEMERAL "allot.ephemeral" /* (bool) release when the requester's namespace ends */
#define ALLOT_KEY "allot.key"             /* (char*) the operator's key, which unlocks any id */
#define ALLOT_REASON "allot.reason"       /* (char*) why nodes are drained */
#define ALLOT_PRIORITY "allot.priority"   /* (number) higher is served first */
#define ALLOT_ELASTIC "allot.elastic"     /* (bool) shrink and regrow within a range of nodes */
#define ALLOT_WATCH "allot.watch"         /* (bool) send ALLOT_EVENT_WAITING while it waits */
#define ALLOT_WITHIN "allot.within"       /* (char*) a type: all lies in one of them */
#define ALLOT_SPREAD "allot.spread"       /* (char*) a type: each node lies in a different one */
#define ALLOT_NEAR "allot.near"           /* (char*) a type: as few of them as can be had now */
#define ALLOT_NICS "allot.nics"           /* (number) NICs for each slot, nearest to its GPUs */
#define ALLOT_MAX_HOPS "allot.max_hops"   /* (number) the most switches between any two nodes */
#define ALLOT_GPUS_LINKED "allot.gpus_linked" /* (bool) a slot's GPUs must reach each other */
#define ALLOT_RESOURCE                                                                             \
    "allot.resource" /* (char*, repeatable) of a pool, for each slot: "license=2" */
#define ALLOT_PROPERTY "allot.property"         /* (char*, repeatable) see ALLOT_SET_PROPERTIES */
#define ALLOT_GPU_REQUIRES "allot.gpu_requires" /* (char*) a constraint on each GPU */
#define ALLOT_COMMAND "allot.command"           /* (char*) what a job step runs, for listings */
#define ALLOT_STEP "allot.step"                 /* (number) a job step */
#define ALLOT_RANKS "allot.ranks"               /* (char*) some ranks of a job step: "0-3,8" */
#define ALLOT_SERIAL "allot.serial"             /* (number) of this request: see ALLOT_RESUME */
#define ALLOT_RECEIVED "allot.received" /* (number) the serial of one that has had its answer */

/* In an answer: (char*) the request's keys that were passed over, with commas. */
#define ALLOT_IGNORED "allot.ignored"
/* A refusal has ALLOT_REASON, and any PMIX_ALLOC_REQ_ID. Before PMIx 7, the client drops both. */

/* In a spawn's environment: "ID" or "ID:LABEL", the allocation whose idle slots it takes. */
#define ALLOT_SPAWN_VARIABLE "ALLOT_SPAWN"
/* The PMIX_ALLOC_REQ_ID under which the status query says why a job's last spawn failed. */
#define ALLOT_SPAWN_REQUEST "allot.spawn"

/* Directives, beside the Standard's. */

/* PMIx 6's PMIX_ALLOC_REQ_CANCEL. Ends the wait of the request that PMIX_ALLOC_REQ_ID or
 * PMIX_ALLOC_ID names, which is answered with PMIX_ERR_JOB_CANCELED. */
#define ALLOT_CANCEL 5
/* Stop, and resume, granting the nodes in PMIX_ALLOC_NODE_LIST. Both need ALLOT_KEY. */
#define ALLOT_DRAIN (PMIX_ALLOC_EXTERNAL + 1)
#define ALLOT_UNDRAIN (PMIX_ALLOC_EXTERNAL + 2)
/* Sets each ALLOT_PROPERTY, "name" or "name=value", on the nodes in PMIX_ALLOC_NODE_LIST, or with
 * "^name" removes it. It needs ALLOT_KEY. */
#define ALLOT_SET_PROPERTIES (PMIX_ALLOC_EXTERNAL + 7)
/* A job step is a set of processes with one rank on each of some slots. The caller starts them
 * itself, and these two tell allot when, so that a slot is not granted again while they run.
 *
 * ALLOT_START_STEP takes idle slots of PMIX_ALLOC_ID, or else of the caller's job: PMIX_NUM_SLOTS
 * of them or all, and only those of ALLOT_LABEL if that is given. A new allocation with
 * ALLOT_COMMAND starts a step on all its slots. The answer has ALLOT_STEP, and under
 * ALLOT_QUERY_SLOTS the slots in the order of their ranks.
 * With ALLOT_STEP and ALLOT_RANKS it says instead that the caller runs those ranks from now on, as
 * a launcher's daemon on their host does.
 *
 * ALLOT_END_STEP says that ALLOT_RANKS of ALLOT_STEP, or all its ranks, have gone. They have
 * failed if PMIX_EXIT_CODE is given and is not 0.
 * If a new allocation's step cannot start, ask again with its ALLOT_STEP before you end it. That
 * request gets the first one's place in the queue. */
#define ALLOT_START_STEP (PMIX_ALLOC_EXTERNAL + 3)
#define ALLOT_END_STEP (PMIX_ALLOC_EXTERNAL + 4)
/* A restarted server keeps each step for this long, and then for its grace period, so that the
 * step's runner can take it over again, or else has had time to end its ranks. */
#define ALLOT_RECONNECT_SECONDS 60
/* A caller that gives each request an ALLOT_SERIAL can go on after a restart. Under its old
 * namespace it sends this in that time, and gets back its job steps. Then it sends again, in order,
 * each request that has had no answer. None is carried out twice, and a new allocation that was
 * waiting has kept its place. ALLOT_RECEIVED lets the server forget one earlier answer. */
#define ALLOT_RESUME (PMIX_ALLOC_EXTERNAL + 6)
/* PMIx 6's PMIx_Resource_block, for the block in "pmix.alloc.blk". A host passes its
 * `resource_block` upcall on in this form, and a client of any PMIx may send it too. */
#define ALLOT_CHANGE_BLOCK (PMIX_ALLOC_EXTERNAL + 5)
/* (number) 1 defines the block, 2 adds units, 3 removes units, and 4 deletes it. */
#define ALLOT_BLOCK_DIRECTIVE "allot.block_directive"
/* (char*) such as "core=4,gpu=1", of node, core, hwthread, gpu, nic, and MiB of memory, storage. */
#define ALLOT_BLOCK_UNITS "allot.block_units"

/* Query keys. Each answer is JSON text, whose objects may gain members in later releases.
 * Ids in answers are bare numbers, and times are seconds since 1970. */

/* The qualifiers are a request, and nothing is allocated.
 *   {"verdict": "granted" | "busy" | "impossible" | "undecided" | "invalid",
 *    "status": PMIX_STATUS, "reason": "...", "jobspec": {...}, "nodes": "n[0-3]",
 *    "refusal": [{"text": "...", "attribute": KEY}]}
 * "nodes" is there if granted, and "jobspec" unless the attributes are malformed. "refusal" is
 * there unless granted. Its texts make up the reason, and one that names an attribute has its key,
 * so that a client can put its own name for it there. */
#define ALLOT_QUERY_EXPLAIN "allot.explain"

/* By PMIX_ALLOC_ID: [{"label", "node", "cpus", "cpuset", "gpus", "memory_mib"}]. Where they apply,
 * an entry also has "storage_mib", "numa", "nics", "gpu_shares", "gpu_uuids", "gpu_vendor" and
 * "gpu_devices". */
#define ALLOT_QUERY_SLOTS "allot.slots"

/* By PMIX_ALLOC_ID: the worst route between its nodes, and between the GPUs of each slot.
 *   {"nodes": "n[0-3]", ROUTE, "slots": [{"label", "node", "gpus", ROUTE}]}
 * A ROUTE is "linked", "hops" and "bandwidth_mbit_s". Where some two have no route, "linked" is
 * false and the others are null. The bandwidth is also null if it is unknown, or if there are not
 * two. The slots are those of ALLOT_QUERY_SLOTS. */
#define ALLOT_QUERY_LINKS "allot.links"

/* By PMIX_ALLOC_ID: R version 1 (Flux RFC 20). */
#define ALLOT_QUERY_R "allot.R"

/* Each kind of node, with its hosts, its hardware and how much of that is free.
 *   [{"hosts": "n[0-3]", "count": 4, "down": false, "properties": ["gpus=4"],
 *     "each": COUNTS, "total": COUNTS, "free": COUNTS, "free_by_host": [{"hosts", COUNTS...}],
 *     "memory": [{"name", "mib", "numa", "bandwidth_mib_s", "latency_ns"}], "memory_channels": 8,
 *     "numa": [{"name", "bandwidth_mib_s", "latency_ns"}],
 *     "gpus": [{"name", "vendor", "model", "memory_mib", "mig", "numa"}],
 *     "gpu_ids": [{"host", "gpu", "uuid", "bus_id"}],
 *     "nics": [{"name", "fabric", "ip", "numa", "bandwidth_mbit_s"}]}]
 * COUNTS are {"cores", "threads", "gpus", "memory_mib", "storage_mib"}. What is not known is left
 * out. */
#define ALLOT_QUERY_INVENTORY "allot.inventory"

/* What is held and what waits; with PMIX_ALLOC_ID or PMIX_ALLOC_REQ_ID, of that one only.
 *   {"now": 1700000000,
 *    "allocations": [{"id": 17, "state": "granted" | "expired", "name": REQ_ID, "nspace": "...",
 *                     "uid": 1000, "queue": "...", "start": TIME, "end": TIME,
 *                     "nodes": "n[0-3]", "node_count": 4, "cores": 144, "gpus": 16,
 *                     "lent": "n4", "vanished": "n5", "priority": 0, "preemptible": false,
 *                     "elastic": false, "launch": false,
 *                     "steps": [{"id", "command", "ranks", "start",
 *                                "slots": [{"rank", "node", "cpus"}]}]}],
 *    "waiting": [{"id": 18, "directive": "new" | "extend" | "reacquire", "name", "nspace", "uid",
 *                 "queue", "since": TIME, "reason": "...", "estimated_start": TIME,
 *                 "cause": CAUSE, "guaranteed": true, "priority": 0, "begin": TIME,
 *                 "after": [17], "no_wait": false}],
 *    "drained": [{"node": "n7", "reason": "..."}],
 *    "outcome": {"id", "state", "cause": CAUSE, "reason", "refusal"}}
 * "outcome" is there if one is named; its state is the first word of PMIX_QUERY_ALLOC_STATUS. A
 * waiter's CAUSE is "resources", "reserved", "lent", "borrowed", "cap", "begin", "dependency",
 * "deadlock", "search" or "cluster", and an outcome's may also be "undecided", "too-late" or
 * "preempted". Only a refused one has "refusal", as in ALLOT_QUERY_EXPLAIN.
 * "launch" marks the cores that a job was launched on. Waiters come in the order of service, which
 * by default is oldest first. A member that does not apply, or is not known, is null. */
#define ALLOT_QUERY_LIST "allot.list"

/* All that a picture of the live machine needs. Unlike the others, this answer is meant for the
 * `allot` command of the same release, and may change.
 *   {"cluster": {...}, "drained": [LOCATION],
 *    "allocations": [{"id": 17, "name": REQ_ID, "placement": PLACEMENT}]}
 * A PLACEMENT is {"labels": [...], "matches": [[parent, request, use, label, location, begin,
 * end, amount]]}. */
#define ALLOT_QUERY_STATE "allot.state"

/* Events, sent to the process that asked for the allocation. Each carries the bare PMIX_ALLOC_ID,
 * PMIX_ALLOC_REQ_ID if one was given, and PMIX_TIME_REMAINING (uint32_t). */

/* PMIx 6's PMIX_ALLOC_TIMEOUT_WARNING, sent "pmix.alloc.wtmo" seconds before expiry. */
#define ALLOT_EVENT_WARNING (-194)
/* The time is up. PMIX_TIME_REMAINING is the grace period, after which others get the resources. */
#define ALLOT_EVENT_EXPIRED (PMIX_EXTERNAL_ERR_BASE - 7101)
/* To the process that started ALLOT_STEP: the slots of ALLOT_RANKS are being taken back. It must
 * end those ranks within PMIX_TIME_REMAINING, and then say so with ALLOT_END_STEP. */
#define ALLOT_EVENT_STOP_STEP (PMIX_EXTERNAL_ERR_BASE - 7102)
/* For a request with ALLOT_WATCH: it has begun to wait, or its reason or its start has changed.
 * ALLOT_REASON has the reason. PMIX_TIME_REMAINING is the time until its start, if that is known.
 */
#define ALLOT_EVENT_WAITING (PMIX_EXTERNAL_ERR_BASE - 7103)
/* A request of higher priority takes the allocation back after PMIX_TIME_REMAINING. */
#define ALLOT_EVENT_PREEMPTED (PMIX_EXTERNAL_ERR_BASE - 7104)
/* An elastic allocation is to release PMIX_ALLOC_NUM_NODES nodes of its own choice within
 * PMIX_TIME_REMAINING. After that allot chooses, and sends ALLOT_EVENT_NODES_LOST. If the event has
 * PMIX_ALLOC_NODE_LIST, it must be those nodes: they are borrowed, and their time is nearly up. */
#define ALLOT_EVENT_SHRINK (PMIX_EXTERNAL_ERR_BASE - 7105)
/* PMIX_ALLOC_NUM_NODES idle nodes would suit an elastic allocation, which may extend by them. */
#define ALLOT_EVENT_OFFER (PMIX_EXTERNAL_ERR_BASE - 7106)
/* The nodes in PMIX_ALLOC_NODE_LIST have been taken from the allocation, which keeps the rest. */
#define ALLOT_EVENT_NODES_LOST (PMIX_EXTERNAL_ERR_BASE - 7107)
/* PMIX_NOTIFY_ALLOC_COMPLETE: a request with "pmix.alloc.notwait" has been granted or refused, as
 * "pmix.alloc.status" says. */
#define ALLOT_EVENT_DECIDED (-105)
/* The plugin raises this inside the server to reach the progress thread. Hosts ignore it. */
#define ALLOT_EVENT_INTERNAL (PMIX_EXTERNAL_ERR_BASE - 7100)

/* The interface for hosts.
 *
 *     void* library = dlopen(".../allot/allot.so", RTLD_NOW);
 *     const allot_plugin_t* plugin = dlsym(library, ALLOT_PLUGIN_SYMBOL);
 *     if (plugin->abi != ALLOT_ABI || plugin->size < sizeof *plugin) ... refuse it
 *
 *     open, PMIx_server_init, [allocate, query, ...], stop, PMIx_server_finalize, close
 *
 * Structs only ever grow at their end, and each states its size. ALLOT_ABI changes only if that
 * promise has to be broken, and has nothing to do with the release number.
 *
 * The plugin has no global state, throws nothing, never exits and installs no signal handler. It
 * copies what it needs of every argument. Any thread may call any function, except as noted.
 */

#define ALLOT_ABI 1
#define ALLOT_PLUGIN_SYMBOL "allot_plugin"

/* One open instance: a cluster, and who holds what on it. */
typedef struct allot_instance allot_t;

/* Values are text. An unknown key is an error, and an option with a NULL value is skipped. */
typedef struct allot_option {
    const char* key;
    const char* value;
} allot_option_t;

/* The cluster's description. By default, this machine as hwloc finds it. */
#define ALLOT_OPTION_CLUSTER "cluster"
/* An SQLite file, made if absent, that keeps allocations across restarts. By default, none. */
#define ALLOT_OPTION_STATE "state"
/* "pack" (the default) or "low". */
#define ALLOT_OPTION_POLICY "policy"
/* The order of service: "fifo" (the default) or "short". */
#define ALLOT_OPTION_ORDER "order"
/* How many waiters of each queue have a guaranteed start: a number, or "all". By default 1. */
#define ALLOT_OPTION_DEPTH "depth"
/* Seconds from expiry until the resources return. By default 30. */
#define ALLOT_OPTION_GRACE "grace"
/* The file of the operator's key. If absent it is made, with a random key and mode 0600; if others
 * can read it, it is refused. By default there is no operator. */
#define ALLOT_OPTION_KEY_FILE "key-file"
/* The most that one user may hold, or have waiting. By default 0, which is no cap. */
#define ALLOT_OPTION_USER_MAX_NODES "user-max-nodes"
#define ALLOT_OPTION_USER_MAX_CORES "user-max-cores"
#define ALLOT_OPTION_USER_MAX_GPUS "user-max-gpus"
#define ALLOT_OPTION_USER_MAX_ALLOCATIONS "user-max-allocations"
#define ALLOT_OPTION_USER_MAX_WAITING "user-max-waiting"
/* The most requests that may wait. By default 100000. */
#define ALLOT_OPTION_MAX_WAITING "max-waiting"
/* How many finished requests the status query remembers. By default 10000. */
#define ALLOT_OPTION_MAX_HISTORY "max-history"
/* The steps after which one search gives up. By default 20000000. */
#define ALLOT_OPTION_WORK_LIMIT "work-limit"
/* A pool for the whole cluster, beside those that it describes: "license=4". It may be repeated. */
#define ALLOT_OPTION_POOL "pool"
/* Query keys that the host answers itself, with commas, to be listed among the supported keys. */
#define ALLOT_OPTION_HOST_KEYS "host-keys"

/* Levels of the log, numbered as in syslog. */
#define ALLOT_LOG_ERROR 3
#define ALLOT_LOG_WARNING 4
#define ALLOT_LOG_INFO 6

/* What the plugin may ask of its host. Zero it, then set `size` and whichever callbacks you want.
 * They are called on any thread, must return promptly, and must not call the plugin. Their
 * arguments last only for the call. */
typedef struct allot_host {
    size_t size; /* sizeof(allot_host_t) */
    void* context;

    /* One line for each decision, with no newline, control character or secret in it. */
    void (*log)(void* context, int level, const char* line);

    /* An allocation's time is up, and the host has the grace period to end what runs on `nodes`
     * (plain names with commas). */
    void (*expired)(void* context, uint64_t id, const pmix_proc_t* holder, const char* nodes);

    /* Replaces the system's clock: seconds since 1970. The plugin then sets no timer of its own,
     * and the host calls `tick` whenever this clock has moved. */
    double (*now)(void* context);

    /* Replaces PMIx_Notify_event, for a host whose requesters are not its own PMIx peers. */
    void (*notify)(void* context, pmix_status_t event, const pmix_proc_t* target,
                   const pmix_info_t info[], size_t ninfo);
} allot_host_t;

/* What the plugin asks a parent for. */
typedef struct allot_need {
    size_t size; /* sizeof(allot_need_t), as the plugin was built */
    size_t nodes;
    const char* candidates; /* a host list; any of them will do */
    /* The least that each node must give. With 0 cores, that is all its cores and memory. */
    uint64_t cores;
    uint64_t memory_mib;
    uint64_t gpus;
    double seconds;     /* how long the nodes are needed; 0 is as long as can be */
    size_t least_nodes; /* so few will do, if they can be had sooner */
} allot_need_t;

/* What a parent allows. 0 is no limit. */
typedef struct allot_limits {
    size_t size;        /* sizeof(allot_limits_t) */
    size_t min_nodes;   /* in one request */
    size_t max_nodes;   /* in one request */
    size_t max_total;   /* nodes that are held or asked for at one time */
    size_t max_granted; /* requests that are open, or whose nodes are held, at one time */
    double max_seconds; /* for which it lends a node */
    int lends_nothing;
    int lends_parts; /* it can lend some of a node's cores */
    /* The limits in the parent's own words, for the refusal of what they rule out. May be NULL. */
    const char* words;
} allot_limits_t;

/* A parent is a scheduler from which the host can get more nodes, such as the site's Slurm. The
 * plugin decides how many nodes it needs and when they go back, and the host talks to the parent.
 * The callbacks follow the rules of allot_host_t. All but `request` are required.
 * Lists of nodes are host lists, such as "n[0-3],n8". */
typedef struct allot_parent {
    size_t size; /* sizeof(allot_parent_t) */
    void* context;
    size_t max_nodes; /* the most nodes to hold from the parent, or have asked for, at one time */
    double linger;    /* seconds for which such a node may be idle before it goes back */

    /* Never called: `ask` has replaced it. */
    void (*request)(void* context, uint64_t request, size_t count, const char* candidates);
    /* The request's nodes are no longer needed. */
    void (*withdraw)(void* context, uint64_t request);
    /* These nodes have left the cluster, and nothing is held on them. If the parent cannot take
     * them without the rest of their request's nodes, `join` them again for that request. */
    void (*give_back)(void* context, const char* nodes);
    /* Asks for nodes. Unless the request is withdrawn, the host answers it later with `join` or
     * `decline`. */
    void (*ask)(void* context, uint64_t request, const allot_need_t* need);
    /* If nonzero, `linger` is only the most: a node that came quickly goes back sooner. */
    int adapts_linger;
} allot_parent_t;

/* Where a function has `error` and `error_size`, a failure writes there one sentence for a person,
 * cut to fit and always terminated. `error` may be NULL. */
typedef struct allot_plugin_table {
    uint32_t abi;        /* ALLOT_ABI */
    uint32_t size;       /* sizeof(allot_plugin_t), as the plugin was built */
    const char* version; /* the release, such as "0.1.0" */

    /* Reads the cluster and the saved state. `host` may be NULL. Returns NULL on failure. */
    allot_t* (*open)(const allot_option_t options[], size_t noptions, const allot_host_t* host,
                     char* error, size_t error_size);

    /* Answers every waiting request with PMIX_ERR_UNREACH, as it will all later ones, and returns
     * once the replies are with PMIx. Call it before PMIx_server_finalize, and not on PMIx's
     * progress thread. Saved allocations stay saved. */
    void (*stop)(allot_t* allot);

    /* Stops the instance if need be, and frees it. No other call may be running, or follow. */
    void (*close)(allot_t* allot);

    /* The `allocate` and `query` upcalls of pmix_server_module_t, to be called from those, on the
     * progress thread. If they return PMIX_SUCCESS, `cbfunc` is called exactly once and on that
     * thread, either before they return or later; otherwise it is not called. A reply's data lasts
     * until its release callback is called.
     *
     * `query` leaves out keys that are not the plugin's. If it can answer none, the reply is the
     * first key's error. */
    pmix_status_t (*allocate)(allot_t* allot, const pmix_proc_t* client,
                              pmix_alloc_directive_t directive, const pmix_info_t data[],
                              size_t ndata, pmix_info_cbfunc_t cbfunc, void* cbdata);
    pmix_status_t (*query)(allot_t* allot, pmix_proc_t* client, pmix_query_t* queries,
                           size_t nqueries, pmix_info_cbfunc_t cbfunc, void* cbdata);

    /* Nonzero if `query` answers this key, so that a host can send the others to its own code. */
    int (*answers)(const char* key);

    /* Says which user a namespace belongs to, until it has gone. The caps count by user. A
     * namespace that was never identified counts as the host's own user. */
    pmix_status_t (*identify)(allot_t* allot, const char* nspace, uid_t uid);

    /* Says that a process has finalized or died, which drops its waiting requests. The rank
     * PMIX_RANK_WILDCARD says that the whole namespace has, as when a tool leaves: that also ends
     * its ephemeral allocations and its reservations. Saying either twice does no harm. */
    pmix_status_t (*gone)(allot_t* allot, const pmix_proc_t* proc);

    /* Marks the cores that hold these CPUs as in use by the launcher, until `nspace` has gone.
     * `cpus` lists OS numbers, as in "0-3,8". A NULL `node` means the cluster's only node, or else
     * the one with this machine's name. Calls add up, and cores already held are left alone. */
    pmix_status_t (*reserve)(allot_t* allot, const char* nspace, const char* node, const char* cpus,
                             char* error, size_t error_size);

    /* Reads the cluster's description again. Allocations keep their resources by name, and any
     * that have vanished are logged. On failure the old description stays in force. */
    pmix_status_t (*reload)(allot_t* allot, char* error, size_t error_size);

    /* Acts on every deadline that has passed. Only a host that sets `now` needs this. */
    pmix_status_t (*tick)(allot_t* allot);

    /* Lets the cluster grow. `offer` describes the nodes that the parent could supply, as the text
     * of a cluster file or of any other format that ALLOT_OPTION_CLUSTER reads. Call it at most
     * once. The callbacks may be called until `stop` returns. */
    pmix_status_t (*set_parent)(allot_t* allot, const allot_parent_t* parent, const char* offer,
                                char* error, size_t error_size);

    /* Says how a request to the parent stands. The status query shows the text. */
    pmix_status_t (*progress)(allot_t* allot, uint64_t request, const char* text);

    /* Adds the nodes that the parent granted, described like the offer. `deadline` is when the
     * parent takes them back, in seconds since 1970, or 0 for never. If this fails, as it does with
     * PMIX_ERR_NOT_FOUND for a withdrawn request, the host must give the nodes back itself. */
    pmix_status_t (*join)(allot_t* allot, uint64_t request, const char* nodes, double deadline,
                          char* error, size_t error_size);

    /* Says that the parent will not grant a request. Those who cannot do without it are refused,
     * unless `set_limits` has since shown another way to ask. */
    pmix_status_t (*decline)(allot_t* allot, uint64_t request, const char* reason);

    /* Says that the nodes of a host list have been taken away, whether or not they came by `join`.
     * Their holders get ALLOT_EVENT_NODES_LOST. Names that the cluster lacks are passed over. */
    pmix_status_t (*leave)(allot_t* allot, const char* nodes, const char* reason);

    /* Says what the parent allows, in place of what was known. Later requests keep to it. */
    pmix_status_t (*set_limits)(allot_t* allot, const allot_limits_t* limits);

    /* Moves the `deadline` of nodes that have joined, or with NULL `nodes` the cluster's own end.
     */
    pmix_status_t (*set_deadline)(allot_t* allot, const char* nodes, double deadline);
} allot_plugin_t;

/* The one symbol that allot.so exports. */
extern const allot_plugin_t allot_plugin;

#ifdef __cplusplus
}
#endif

#endif

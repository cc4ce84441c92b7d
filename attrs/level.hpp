#pragma once

#include "attrs/bad_request.hpp"
#include "attrs/pools.hpp"
#include "attrs/values.hpp"

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// What a request's attributes say, each read by itself and none yet weighed against another.

namespace allot::attrs {

/// A value, if some attribute gave it, and that attribute, for messages.
template <class T>
struct Given : std::optional<T> {
    Mention name;
};

/// What holds for every node and slot of an info array, and so for the arrays nested in it too.
struct Traits {
    Given<bool> hwthreads;
    Given<bool> exclusive;
    Given<bool> fabric; ///< a NIC is asked for, if only by an empty PMIX_ALLOC_FABRIC
    Given<std::string> fabric_type;
    Given<std::int64_t> bandwidth;

    Given<std::string> label;
    Given<Count> cpus_per_slot;
    Given<Gpus> gpus;
    Given<Constraint> gpu_constraint;
    Given<std::int64_t> nics;
    Given<Amount> memory;
    Given<Amount> storage;
    Given<Reach> reach;
    Given<std::vector<std::string>> media;
    Given<std::vector<PoolDraw>> pools;
};

/// One info array: the request's own, an allot.nodes or an allot.slot.
struct Level : Traits {
    Given<Count> node_count;
    Given<std::vector<std::string>> nodes;
    Given<std::int64_t> cpu_count;
    Given<std::vector<std::int64_t>> cpus_on_node;
    Given<std::vector<IdSet>> cpu_lists;
    Given<Count> slot_count;

    Given<std::vector<std::string>> excluded;
    Given<std::vector<Constraint>> required;

    std::vector<Level> shapes; ///< allot.slot
    std::vector<Level> groups; ///< allot.nodes
};

/// What only the request's own array may say.
struct TopLevel {
    Given<std::string> request_id;
    Given<std::string> allocation_id;
    Given<std::string> operator_key;
    Given<std::string_view> jobspec; ///< points into the request
    Given<double> duration;
    Given<std::string> queue;
    Given<bool> immediate;
    Given<double> timeout;
    Given<double> warning;
    Given<bool> ephemeral;
    Given<double> lend;
    Given<std::string> reason;
    Given<std::vector<std::string>> properties;

    Given<std::string> within;
    Given<std::string> spread;
    Given<std::string> near;
    Given<std::int64_t> max_hops;
    Given<bool> gpus_linked;
    Given<std::string> block;
    Given<std::int64_t> block_count;

    Given<std::int64_t> session;
    Given<double> begin;
    Given<std::vector<Prerequisite>> after;
    Given<std::int64_t> priority;
    Given<bool> no_wait;
    Given<bool> watch;
    Given<bool> preemptible;
    Given<bool> elastic;
    Given<Inheritance> inheritance;
    Given<std::string> target;
    Given<bool> share;

    Given<std::string> command;
    Given<std::int64_t> step;
    Given<IdSet> ranks;
    Given<std::int64_t> exit_code;
    Given<std::int64_t> serial;
    Given<std::int64_t> received;

    std::set<std::string> ignored; ///< the keys that were passed over, in any array
    std::set<std::string> unknown; ///< those of them that allot knows nothing about
};

/// The attribute of the first value that was given, or none.
template <class... Values>
Mention first_given(const Values&... values) {
    Mention name;
    ((name = name.empty() && values ? values.name : name), ...);
    return name;
}

/// Runs `step`, and has any InputError say that it is about the `index`th array under `key`.
template <class Step>
void in_array(std::string_view key, std::size_t index, Step step) {
    try {
        step();
    } catch (const InputError& error) {
        throw BadRequest("{}[{}]: {}", Mention{key}, index, reason_in(error));
    }
}

} // namespace allot::attrs

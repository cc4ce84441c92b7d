#include "matcher/graph/edit.hpp"

#include "matcher/read/read.hpp"
#include "matcher/text/error.hpp"
#include "test/support/suite.hpp"

#include <algorithm>
#include <random>

namespace allot {
namespace {

Cluster cluster_of(const std::string& members) {
    return parse_cluster("{version: 1, " + members + "}", "the test");
}

Cluster racks() {
    return cluster_of("racks: {names: 'r[0-1]', nodes: {hosts: 'n[0-3]', cores: 2}}");
}

/// The types and names of a host's parts, which mean the same in any cluster.
std::string parts_of(const Cluster& cluster, LocationId host) {
    std::string text;
    for (const Part& part : cluster.layout_of(host).parts)
        text += cluster.types()[part.type].name + ":" + part.name + " ";
    return text;
}

void check_ids_are_kept(const Cluster& before, const Cluster& after) {
    for (TypeId type = 0; type < before.types().size(); ++type)
        ASSERT_TEXT(after.types()[type].name, before.types()[type].name);
    for (LocationId id = 0; id < before.locations().size(); ++id) {
        ASSERT_TEXT(after.path({id}), before.path({id}));
        ck_assert(before.kind_of(id).absent || after.layout_of(id) == before.layout_of(id));
    }
    ck_assert_uint_eq(after.location(0).end, after.locations().size());
    for (LocationId id = 1; id < after.locations().size(); ++id) {
        const Location& location = after.location(id);
        ck_assert(
            std::ranges::binary_search(after.kind_of(location.parent).children, location.kind));
        ck_assert_uint_lt(location.kind, after.location(location.parent).kind);
    }
}

} // namespace

TEST(hosts_join_leave_and_return_without_changing_an_id) {
    const std::array sources{
        cluster_of("nodes: {hosts: 'n[0-7]', gpus: 2, cores: 4, memory: 8}"),
        cluster_of("nodes: {hosts: 'n[0-7]', synthetic: 'package:2 core:2 pu:2', ssd: 100}")};
    std::mt19937 random(15);
    Cluster cluster = racks();
    for (int step = 0; step < 300; ++step) {
        const Cluster& source = sources[random() % 2];
        const LocationId chosen = source.hosts()[random() % 8];
        const std::string& name = source.location(chosen).name;
        const std::optional<LocationId> present = cluster.find_host(name);
        Cluster next = present ? without_hosts(cluster, std::array{*present})
                               : with_hosts(cluster, source, std::array{chosen});
        check_ids_are_kept(cluster, next);
        ck_assert_int_eq(std::ssize(next.hosts()) - std::ssize(cluster.hosts()), present ? -1 : 1);
        if (!present)
            ASSERT_TEXT(parts_of(next, next.find_host(name).value()), parts_of(source, chosen));
        cluster = std::move(next);
    }
    // The root, two racks and eight names, however often they came and went.
    ck_assert_uint_eq(cluster.locations().size(), 11);
    ck_assert_uint_le(cluster.layouts().size(), racks().layouts().size() + 2);
}

TEST(a_host_cannot_join_twice_or_with_another_unit) {
    const auto refusal = [](const Cluster& cluster, const Cluster& source) -> std::string {
        try {
            with_hosts(cluster, source, source.hosts());
            return "joined";
        } catch (const InputError& error) {
            return error.what();
        }
    };
    ASSERT_CONTAINS(refusal(racks(), racks()), "has 'n0' already");
    ASSERT_CONTAINS(
        refusal(cluster_of("nodes: {hosts: a, cores: 1, pools: {type: power, size: 1, unit: W}}"),
                cluster_of("nodes: {hosts: b, cores: 1, pools: {type: power, size: 1, unit: kW}}")),
        "count power in 'kW'");
}

} // namespace allot

#include "matcher/text/error.hpp"
#include "plugin/config/configuration.hpp"
#include "test/support/suite.hpp"

#include <cmath>

using namespace allot;

namespace {

plugin::Configuration configuration_with(const std::string& more) {
    return plugin::parse_configuration("version: 1\nracks: {nodes: {hosts: n, cores: 1}}\n" + more,
                                       "c.yaml");
}

TEST(reads_queues) {
    const std::vector<plugin::Queue> queues =
        configuration_with(
            "queues:\n  any:\n  big: {default: true, requires: gpus=2, max_nodes: 2, max_cores: 3, "
            "max_gpus: 4, max_time: 1-12, default_time: 90, priority: -5, near: Rack}")
            .queues;
    ck_assert_uint_eq(queues.size(), 2);
    const plugin::Queue& any = queues[0];
    ck_assert(any.name == "any" && any.nodes.always_holds() && !any.is_default);
    ck_assert(any.max_nodes == 0 && any.priority == 0 && any.near.empty());
    const plugin::Queue& big = queues[1];
    ck_assert(big.is_default && big.nodes == parse_constraint("gpus=2"));
    ck_assert(big.max_nodes == 2 && big.max_cores == 3 && big.max_gpus == 4);
    ck_assert(big.max_seconds == 129600 && big.default_seconds == 90);
    ck_assert(big.priority == -5 && big.near == "rack");
}

const std::pair<const char*, const char*> refused_queues[] = {
    {"queues: {a: {max_node: 1}}", "did you mean 'max_nodes'"},
    {"queues: {a: {default: true}, b: {default: true}}",
     "queues.b: an earlier queue is the default"},
    {"queues: {a: {max_time: 1m, default_time: 1h}}", "longer than"},
    {"queues: {a: {near: switch}}", "nothing of the type 'switch'"},
    {"queues: {a: {priority: high}}", "queues.a.priority"},
    {"queues: {'a b': {}}", "a queue's name is"},
    {"expires: tomorrow", "expires: expected a number"}};

TEST_ROWS(refuses_and_names_the_place, std::size(refused_queues)) {
    try {
        configuration_with(refused_queues[row].first);
        ck_abort_msg("it was accepted");
    } catch (const InputError& error) {
        ASSERT_CONTAINS(error.what(), "c.yaml:3: ");
        ASSERT_CONTAINS(error.what(), refused_queues[row].second);
    }
}

TEST(reads_when_the_resources_expire) {
    const auto of_r = [](const std::string& expiration) {
        return plugin::parse_configuration(
                   R"({"version": 1, "execution": {"nodelist": ["n"], "R_lite": [{"rank": "0", "children": {"core": "0"}}], "expiration": )" +
                       expiration + "}}",
                   "R")
            .expiration;
    };
    ck_assert_double_eq(of_r("1800000000.0"), 1800000000);
    ck_assert(std::isinf(of_r("0.0")));
    ck_assert_double_eq(configuration_with("expires: 1800000000").expiration, 1800000000);
    ck_assert(std::isinf(configuration_with("").expiration));
}

} // namespace

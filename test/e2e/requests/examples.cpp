#include "test/e2e/requests/grants.hpp"

#include <unistd.h>

namespace allot::test {
namespace {

const std::string python = "/usr/bin/python3";

/// `cluster` is the name of an example, or empty for this machine.
Finished run(const std::string& cluster, const Words& program) {
    Words command{build_path("allot"), "run"};
    if (!cluster.empty()) {
        command.insert(command.end(),
                       {"--cluster", source_path("examples/clusters/" + cluster + ".yaml")});
    }
    command.emplace_back("--");
    command.insert(command.end(), program.begin(), program.end());
    return Process({command}).wait();
}

TEST(the_c_client_gets_a_core_of_this_machine) {
    const Finished client = run("", {build_path("examples/client/request")});
    std::string host(256, '\0');
    gethostname(host.data(), host.size() - 1);
    host.erase(host.find_first_of(std::string_view{".\0", 2}));
    ASSERT_CONTAINS(client.out, "granted allocation 1\nnodes: " + host);
    ASSERT_CONTAINS(client.out, "\"memory_mib\":64");
    ASSERT_CONTAINS(client.out, "}\nreleased\n");
    ck_assert_int_eq(client.code, 0);
}

TEST(the_c_client_gets_mixed_slots) {
    const Finished client =
        run("mixed-slots", {build_path("examples/client/request"), "mixed-slots"});
    ASSERT_CONTAINS(client.out, "nodes: n0,n1,n2,n3,n4,n5,n6,n7,n8,n9,n10,n11,n12,n13,n14\n");
    ASSERT_CONTAINS(client.out, "slots: 75\n");
    ASSERT_CONTAINS(client.out, R"({"label":"rest","node":"n0","cpus":"2-17,20-35")");
    ck_assert_int_eq(client.code, 0);
}

TEST(the_c_client_says_why_it_is_refused) {
    const Finished client = run("properties", {build_path("examples/client/request"), "nonsense"});
    ck_assert_int_eq(client.code, 2);
    const Finished refused =
        run("grouping", {build_path("examples/client/request"), "mixed-slots"});
    ASSERT_CONTAINS(refused.err, "refused: ");
    ASSERT_CONTAINS(refused.err, "gpu");
    ck_assert_int_eq(refused.code, 1);
}

std::string lacks_python_pmix() {
    const std::string probe = python + " -c 'import pmix' 2>/dev/null";
    return system(probe.c_str()) == 0 ? "" : "python3-pmix";
}

TEST_UNLESS(pmix_s_own_python_binding_is_a_client, lacks_python_pmix()) {
    const Finished client = run("mixed-slots", {python, "-c", R"(
import pmix
client = pmix.PMIxClient()
client.init([])
status, answer = client.allocation_request(
    pmix.PMIX_ALLOC_NEW, [{"key": "pmix.alloc.nnodes", "value": 2, "val_type": pmix.PMIX_UINT64}])
print(status, *(entry["value"] for entry in answer))
client.finalize([]))"});
    ASSERT_CONTAINS(client.out, " 2 n0,n1 72 ");
    ck_assert_int_eq(client.code, 0);
}

} // namespace
} // namespace allot::test

#include "matcher/read/read.hpp"
#include "matcher/text/error.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"

using namespace allot;

namespace {

const std::pair<const char*, const char*> names[] = {
    {"n1", "n1"},
    {"n1.hpc.example", "n1"},
    {"N1.HPC.example.", "n1"},
    {"n10", "nothing"},
    {"long", "long.hpc.example"},
    {"long.hpc", "long.hpc.example"},
    {"long.other.example", "nothing"},
    {"long.hp", "nothing"},
    {"twin", "the host name 'twin' is ambiguous: it may be twin.a.example or twin.b.example"},
    {"twin.b", "twin.b.example"},
    {"both", "both"},
    {"BOTH.ib", "both.ib"},
    {"both.ib.example", "the host name 'both.ib.example' is ambiguous: it may be both.ib or both"},
    {"big.example", "Big"},
    {"10.0.0.1", "10.0.0.1"},
    {"10.0", "nothing"},
    {"7.0.0.1", "nothing"},
    {"rack0", "rack0"},
    {"rack0.example", "nothing"},
    {"", "nothing"},
    {".", "nothing"}};

TEST_ROWS(a_host_is_found_by_its_long_or_short_name, std::size(names)) {
    const Cluster cluster = parse_cluster(
        "version: 1\nracks: {nodes: {cores: 1, hosts: 'n1,long.hpc.example,twin.a.example,"
        "twin.b.example,both,both.ib,Big,10.0.0.1,7'}}",
        "c.yaml");
    try {
        const std::optional<LocationId> found = cluster.resolve_location(names[row].first);
        ASSERT_TEXT(found ? cluster.location(*found).name : "nothing", names[row].second);
    } catch (const InputError& error) {
        ASSERT_TEXT(error.what(), names[row].second);
    }
}

TEST(a_cluster_file_may_list_what_is_down_by_either_name) {
    const std::string file = "version: 1\nnodes: {cores: 0, hosts: 'a,b.x,c.x,c.y'}\ndown: ";
    ASSERT_TEXT(test::outline(parse_cluster(file + "a.x,B", "c.yaml"), "/cluster0"),
                "cluster0(a!(socket0!) b.x!(socket0!) c.x(socket0) c.y(socket0))");
    ASSERT_CONTAINS(test::refusal_of(file + "c"), "down: the host name 'c' is ambiguous");
}

} // namespace

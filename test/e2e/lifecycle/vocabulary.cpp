// The queries for ids, properties, blocks and devices, through a real PMIx client.

#include "attrs/keys.hpp"
#include "test/e2e/support/client.hpp"

#include <fmt/core.h>

#include <span>

namespace allot::test {
namespace {

const std::string mixed_cluster = R"(
version: 1
name: c
nodes:
  hosts: n[0-1]
  sockets: 2
  cores: 4
  gpus: 2
  memory: 16 GB
  nics: {fabric: infiniband, bandwidth: 200000}
)";

const InfoArray on_n1{{PMIX_HOSTNAME, "n1.hpc.example"}};

/// The entries of the array that answers the query.
Reply entries_of(Client& client, const char* key, const InfoArray& qualifiers = {}) {
    const Reply reply = client.query(key, qualifiers);
    ASSERT_STATUS(reply, PMIX_SUCCESS);
    return {.infos = pmix::copy_of(read_infos(*reply.find(key)))};
}

template <class Element>
std::span<const Element> elements_of(const Reply& reply, const char* key, pmix_data_type_t type) {
    ASSERT_STATUS(reply, PMIX_SUCCESS);
    const pmix_data_array_t& array = *reply.find(key)->value.data.darray;
    ck_assert_int_eq(array.type, type);
    return {static_cast<const Element*>(array.array), array.size};
}

TEST(allocations_are_listed_with_their_properties) {
    const Daemon daemon(mixed_cluster);
    Client client(daemon);
    ck_assert(entries_of(client, "pmix.query.alloc.ids").infos.empty());
    ASSERT_TEXT(client.ask("pmix.qry.aslots"), "8");

    const Reply grant = client.allocate({{PMIX_NUM_SLOTS, 3}, {PMIX_ALLOC_REQ_ID, "mine"}});
    ASSERT_TEXT(grant.text(PMIX_SESSION_ID), "1");
    ASSERT_TEXT(entries_of(client, "pmix.query.alloc.ids").text(PMIX_ALLOC_ID), "1");
    ASSERT_TEXT(client.ask("pmix.qry.aslots"), "5");
    ASSERT_TEXT(client.ask("pmix.qry.aslots", {{PMIX_SESSION_ID, 1U}}), "3");

    InfoArray qualifiers{{PMIX_ALLOC_ID, "1"}};
    ASSERT_TEXT(entries_of(client, "pmix.query.alloc.prop", qualifiers).text(PMIX_ALLOC_REQ_ID),
                "mine");
    qualifiers.add("pmix.alloc.property", "pmix.alloc.releasable");
    const Reply one = entries_of(client, "pmix.query.alloc.prop", qualifiers);
    ck_assert(one.infos.size() == 1 && read_flag(*one.find("pmix.alloc.releasable")));
}

TEST(a_release_does_no_more_than_was_named) {
    const Daemon daemon(mixed_cluster);
    Client mine(daemon);
    Client other(daemon);
    mine.allocate({{PMIX_ALLOC_NUM_CPUS, 3}});
    other.allocate({{PMIX_ALLOC_NUM_CPUS, 1}});
    ASSERT_STATUS(mine.request(PMIX_ALLOC_RELEASE, {{PMIX_NUM_NODES, 1}}), PMIX_ERR_NOT_SUPPORTED);
    ASSERT_STATUS(mine.request(PMIX_ALLOC_RELEASE, {{key_block_count, 1}}), PMIX_ERR_BAD_PARAM);
    ASSERT_STATUS(mine.request(PMIX_ALLOC_RELEASE, {{PMIX_SESSION_ID, 2U}}),
                  PMIX_ERR_NO_PERMISSIONS);
    ASSERT_STATUS(mine.request(PMIX_ALLOC_RELEASE, {{PMIX_SESSION_ID, 99U}}), PMIX_ERR_NOT_FOUND);
    ASSERT_TEXT(mine.ask("pmix.qry.aslots"), "4");
}

TEST_ROWS(a_requestor_may_stand_anywhere_in_a_release, 3) {
    const Daemon daemon(mixed_cluster);
    Client client(daemon);
    const std::string id = client.allocate({{PMIX_ALLOC_NUM_NODES, 2}}).text(PMIX_ALLOC_ID);
    std::vector<Info> entries{{PMIX_ALLOC_ID, id}, {PMIX_ALLOC_NODE_LIST, "n0"}};
    entries.insert(entries.begin() + row, {"pmix.requestor", proc_named("job", 0)});
    const Reply kept = client.request(PMIX_ALLOC_RELEASE, {entries[0], entries[1], entries[2]});
    ASSERT_TEXT(kept.text(PMIX_ALLOC_NODE_LIST), "n1");
}

TEST(built_in_blocks_are_listed_granted_and_released) {
    const Daemon daemon(mixed_cluster);
    Client client(daemon);
    const Reply names = client.query("pmix.qry.resblks");
    ASSERT_TEXT(elements_of<char*>(names, "pmix.qry.resblks", PMIX_STRING)[1], "gpu");
    ASSERT_TEXT(entries_of(client, "pmix.qry.minau").text(PMIX_ALLOC_NUM_CPUS), "1");

    const std::string id =
        client.allocate({{key_block, "gpu"}, {key_block_count, 3}}).text(PMIX_ALLOC_ID);
    ASSERT_TEXT(client.release(id, {{key_block, "gpu"}, {key_block_count, 1}}).text(PMIX_NUM_SLOTS),
                "2");
}

TEST(a_node_s_hardware_has_the_standard_s_keys) {
    const Daemon daemon(mixed_cluster);
    Client client(daemon);
    ASSERT_TEXT(client.ask(PMIX_AVAIL_PHYS_MEMORY, on_n1), "17179869184");
    ASSERT_TEXT(client.ask(PMIX_FABRIC_DEVICE_TYPE, on_n1), "infiniband");
    ASSERT_TEXT(client.ask(PMIX_FABRIC_DEVICE_SPEED, on_n1), "200000000000");
    const Reply nics = entries_of(client, PMIX_FABRIC_DEVICES, on_n1);
    ASSERT_TEXT(read_text(read_infos(*nics.find(PMIX_FABRIC_DEVICE)).front()), "/c/n1/nic0");
    ASSERT_STATUS(client.query(PMIX_AVAIL_PHYS_MEMORY, {{PMIX_HOSTNAME, "n7"}}),
                  PMIX_ERR_NOT_FOUND);
    ASSERT_STATUS(
        client.query(PMIX_FABRIC_DEVICES, InfoArray{{PMIX_DEVICE_ID, "nic9"}}.append(on_n1)),
        PMIX_ERR_NOT_FOUND);
}

TEST(a_device_is_nearer_to_its_own_socket) {
    const Daemon daemon(mixed_cluster);
    Client client(daemon);
    const auto distances = [&](InfoArray qualifiers) {
        qualifiers.append(on_n1).add(PMIX_DEVICE_TYPE,
                                     pmix_value_t{PMIX_DEVTYPE, {.devtype = PMIX_DEVTYPE_GPU}});
        const Reply reply = client.query(PMIX_DEVICE_DISTANCES, qualifiers);
        std::string text;
        for (const auto& gpu :
             elements_of<pmix_device_distance_t>(reply, PMIX_DEVICE_DISTANCES, PMIX_DEVICE_DIST))
            text += fmt::format("{} {}-{};", gpu.osname, gpu.mindist, gpu.maxdist);
        return text;
    };
    ASSERT_TEXT(distances({}), "gpu0 1-2;gpu1 1-2;");
    ASSERT_TEXT(distances({{PMIX_CPUSET, "3"}}), "gpu0 2-2;gpu1 1-1;");
}

TEST(a_key_lists_its_qualifiers) {
    const Daemon daemon(mixed_cluster);
    Client client(daemon);
    const InfoArray asking{{PMIX_QUERY_SUPPORTED_QUALIFIERS, true}};
    ASSERT_TEXT(client.ask(PMIX_QUERY_QUEUE_STATUS, asking),
                PMIX_ALLOC_QUEUE "," PMIX_QUERY_SUPPORTED_QUALIFIERS);
}

} // namespace
} // namespace allot::test

// Every directive and event, with several clients of one real server.

#include "attrs/keys.hpp"
#include "test/e2e/support/client.hpp"

#include <set>

namespace allot::test {
namespace {

const std::string four_nodes = R"(
version: 1
nodes: {hosts: "n[0-3]", cores: 4, gpus: 2, memory: 16 GB}
)";

InfoArray nodes(int count) {
    return {{PMIX_ALLOC_NUM_NODES, count}};
}

InfoArray at_once(InfoArray attributes) {
    return attributes.add(PMIX_IMMEDIATE, true);
}

TEST(what_one_gives_back_another_grows_into) {
    const Daemon daemon(four_nodes);
    Client first(daemon), second(daemon), third(daemon);
    const std::string large = first.allocate(nodes(3)).text(PMIX_ALLOC_ID);
    const std::string small = second.allocate(nodes(1)).text(PMIX_ALLOC_ID);
    const Client::Ticket growth = second.send(PMIX_ALLOC_EXTEND, nodes(1));
    const Client::Ticket cpus = third.send(PMIX_ALLOC_NEW, {{PMIX_ALLOC_NUM_CPUS, 2}});
    ck_assert(!second.answered(growth));

    const Reply rest = first.release(large, {{PMIX_ALLOC_NODE_LIST, "n1"}});
    ASSERT_TEXT(rest.text(PMIX_ALLOC_NODE_LIST), "n0,n2");
    const Reply grown = second.wait(growth);
    ASSERT_TEXT(grown.text(PMIX_ALLOC_ID), small);
    ASSERT_TEXT(grown.text(PMIX_ALLOC_NODE_LIST), "n3,n1");
    ck_assert(!third.answered(cpus));

    ASSERT_TEXT(first.release(large, {{PMIX_ALLOC_NUM_CPUS, 2}}).text(PMIX_ALLOC_CPU_LIST),
                "0-3;0-1");
    const Reply got = third.wait(cpus);
    ASSERT_TEXT(got.text(PMIX_ALLOC_NODE_LIST) + " " + got.text(PMIX_ALLOC_CPU_LIST), "n2 2-3");
}

TEST_ROWS(an_extension_and_a_release_sent_together_are_both_answered, 2) {
    const Daemon daemon(four_nodes, row == 0 ? Words{} : Words{"--state", "@state.db"});
    Client client(daemon);
    for (const bool must_wait : {false, true}) {
        const InfoArray id{{PMIX_ALLOC_ID, client.allocate(nodes(1)).text(PMIX_ALLOC_ID)}};
        Client other(daemon);
        const Reply rest = other.allocate(nodes(must_wait ? 3 : 1));
        const Client::Ticket more = client.post(PMIX_ALLOC_EXTEND, nodes(1).append(id));
        const Client::Ticket none = client.post(PMIX_ALLOC_RELEASE, id);
        ASSERT_STATUS(client.wait(more), must_wait ? PMIX_ERR_JOB_CANCELED : PMIX_SUCCESS);
        ASSERT_STATUS(client.wait(none), PMIX_SUCCESS);
        ASSERT_STATUS(other.release(rest.text(PMIX_ALLOC_ID)), PMIX_SUCCESS);
    }
    ASSERT_STATUS(client.allocate(at_once(nodes(4))), PMIX_SUCCESS);
}

TEST(a_lender_gets_the_same_node_back) {
    const Daemon daemon(four_nodes);
    Client lender(daemon), borrower(daemon);
    const std::string id = lender.allocate(nodes(4)).text(PMIX_ALLOC_ID);
    lender.release(id, {{PMIX_ALLOC_NODE_LIST, "n1"}, {key_lend, "1:00:00"}});
    ASSERT_STATUS(borrower.allocate(at_once(nodes(1))), PMIX_ERR_RESOURCE_BUSY);
    const Reply loan = borrower.allocate(nodes(1).add(PMIX_ALLOC_TIME, 1800));
    ASSERT_TEXT(loan.text(PMIX_ALLOC_NODE_LIST), "n1");
    const Client::Ticket back = lender.send(PMIX_ALLOC_REAQUIRE, {});
    ck_assert(!lender.answered(back));
    borrower.request(PMIX_ALLOC_RELEASE, {});
    ASSERT_TEXT(lender.wait(back).text(PMIX_ALLOC_NODE_LIST), "n0,n1,n2,n3");
}

TEST(a_wait_is_cancelled_times_out_or_ends_with_its_process) {
    const Daemon daemon(four_nodes);
    Client holder(daemon), waiter(daemon), doomed(daemon);
    holder.allocate(nodes(4));
    const InfoArray name{{PMIX_ALLOC_REQ_ID, "mine"}};
    const Client::Ticket ticket = waiter.send(PMIX_ALLOC_NEW, nodes(1).append(name));
    ASSERT_CONTAINS(holder.status_of("mine"), "pending: ");
    ASSERT_STATUS(holder.request(ALLOT_CANCEL, name), PMIX_ERR_NO_PERMISSIONS);
    ASSERT_STATUS(waiter.request(ALLOT_CANCEL, name), PMIX_SUCCESS);
    ASSERT_STATUS(waiter.wait(ticket), PMIX_ERR_JOB_CANCELED);
    ASSERT_STATUS(waiter.allocate(nodes(1).add(PMIX_TIMEOUT, 0.1)), PMIX_ERR_TIMEOUT);

    doomed.send(PMIX_ALLOC_NEW, nodes(4).add(PMIX_ALLOC_REQ_ID, "doomed"));
    doomed.kill();
    eventually("the waiter is dropped",
               [&] { return holder.status_of("doomed").starts_with("refused"); });
    holder.request(PMIX_ALLOC_RELEASE, {});
    ASSERT_STATUS(waiter.allocate(at_once(nodes(4))), PMIX_SUCCESS);
}

/// The one test of the plugin's own timer; the others set the clock.
TEST(the_holder_alone_is_warned_and_told_of_expiry) {
    const Daemon daemon(four_nodes, {"--grace", "0.2"});
    Client holder(daemon), next(daemon);
    holder.allocate(
        nodes(4).append({{PMIX_ALLOC_TIME, 1}, {key_warning, 60}, {PMIX_ALLOC_REQ_ID, "a"}}));
    const Client::Ticket ticket = next.send(PMIX_ALLOC_NEW, nodes(1).add(PMIX_ALLOC_TIME, 0.1));
    for (const pmix_status_t code : {ALLOT_EVENT_WARNING, ALLOT_EVENT_EXPIRED}) {
        const Reply event = holder.next_event();
        ASSERT_STATUS(event, code);
        ASSERT_TEXT(event.text(PMIX_ALLOC_ID) + event.text(PMIX_ALLOC_REQ_ID), "1a");
        ck_assert_ptr_nonnull(event.find(PMIX_TIME_REMAINING));
    }
    ASSERT_STATUS(next.wait(ticket), PMIX_SUCCESS);
    ASSERT_CONTAINS(next.status_of("a"), "expired: ");
    ASSERT_TEXT(next.next_event().text(PMIX_ALLOC_ID), "2");
}

TEST(the_whole_id_or_the_operators_key_changes_anothers_allocation) {
    const Daemon daemon(four_nodes);
    Client owner(daemon), other(daemon);
    const std::string id = owner.allocate(nodes(4)).text(PMIX_ALLOC_ID);
    ASSERT_STATUS(other.release("1"), PMIX_ERR_NO_PERMISSIONS);
    ASSERT_STATUS(other.release("2"), PMIX_ERR_NOT_FOUND);
    ASSERT_TEXT(other.release(id, nodes(1)).text(PMIX_ALLOC_ID), id);
    ASSERT_TEXT(owner.release("1", nodes(1)).text(PMIX_ALLOC_ID), id);
    ASSERT_TEXT(other.release("1", nodes(1).add(ALLOT_KEY, daemon.key())).text(PMIX_ALLOC_ID), "1");
    for (const std::string& secret : {id.substr(2), daemon.key()})
        ck_assert(daemon.log().find(secret) == std::string::npos);
}

TEST(an_ephemeral_allocation_goes_to_the_next_when_its_holder_dies) {
    const Daemon daemon(four_nodes);
    Client holder(daemon), next(daemon);
    holder.allocate(nodes(1));
    holder.allocate(nodes(3).add(ALLOT_EPHEMERAL, true));
    const Client::Ticket ticket = next.send(PMIX_ALLOC_NEW, nodes(3));
    holder.kill();
    ASSERT_TEXT(next.wait(ticket).text(PMIX_ALLOC_NODE_LIST), "n1,n2,n3");
}

TEST(a_drained_node_is_granted_once_it_is_undrained) {
    const Daemon daemon(four_nodes);
    Client user(daemon), operating(daemon);
    const InfoArray node{{PMIX_ALLOC_NODE_LIST, "n0"}, {ALLOT_KEY, daemon.key()}};
    ASSERT_STATUS(user.request(ALLOT_DRAIN, {{PMIX_ALLOC_NODE_LIST, "n0"}}),
                  PMIX_ERR_NO_PERMISSIONS);
    ASSERT_STATUS(operating.request(ALLOT_DRAIN, node), PMIX_SUCCESS);
    const Client::Ticket ticket = user.send(PMIX_ALLOC_NEW, nodes(4));
    ck_assert(!user.answered(ticket));
    ASSERT_STATUS(operating.request(ALLOT_UNDRAIN, node), PMIX_SUCCESS);
    ASSERT_STATUS(user.wait(ticket), PMIX_SUCCESS);
}

/// With a state file, every reply comes from the thread that saves.
TEST_ROWS(a_crowd_shares_the_cores_and_every_reply_arrives, 2) {
    const Daemon daemon(four_nodes, row == 0 ? Words{} : Words{"--state", "@state.db"});
    std::deque<Client> clients;
    for (int count = 0; count < 4; ++count)
        clients.emplace_back(daemon);
    for (int round = 0; round < 10; ++round) {
        std::vector<std::pair<Client*, Client::Ticket>> sent;
        for (int count = 0; count < 16; ++count) {
            Client& client = clients[count % clients.size()];
            sent.emplace_back(&client, client.post(PMIX_ALLOC_NEW, {{PMIX_ALLOC_NUM_CPUS, 1}}));
        }
        std::set<std::string> cores;
        std::vector<std::string> ids;
        for (const auto& [client, ticket] : sent) {
            const Reply grant = client->wait(ticket);
            cores.insert(grant.text(PMIX_ALLOC_NODE_LIST) + ":" + grant.text(PMIX_ALLOC_CPU_LIST));
            ids.push_back(grant.text(PMIX_ALLOC_ID));
        }
        ck_assert_int_eq(cores.size(), 16);
        for (std::size_t at = 0; at < sent.size(); ++at)
            sent[at].second = sent[at].first->post(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, ids[at]}});
        for (const auto& [client, ticket] : sent)
            ASSERT_STATUS(client->wait(ticket), PMIX_SUCCESS);
    }
}

} // namespace
} // namespace allot::test

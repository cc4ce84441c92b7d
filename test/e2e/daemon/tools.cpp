// PMIx's own command-line tools, and the calls behind them, harm neither the daemon nor its peers.

#include "matcher/text/hostname.hpp"
#include "test/e2e/support/client.hpp"
#include "test/e2e/support/libpmix.hpp"

namespace allot::test {
namespace {

const char* const single_node = "{version: 1, nodes: {hosts: n0, cores: 4}}";

/// Every option that changes what a tool sends. The others choose a server, or print help.
std::vector<Words> tool_commands(const std::string& uri) {
    std::vector<Words> commands{
        {"pps"},
        {"pps", "--nodes"},
        {"plookup", "--timeout", "1", "key"},
        {"plookup", "--wait", "--timeout", "1", "key", "another"},
        {"pquery", "--uri", uri, "PMIX_QUERY_NAMESPACES", "PMIX_QUERY_SUPPORTED_KEYS"},
    };
    for (const std::string level : {"--client", "--server", "--tool", "--host"}) {
        commands.push_back({"pattrs", "--uri", uri, level + "-fns"});
        for (const char* functions : {"all", "allocate,no_such_function"})
            commands.push_back({"pattrs", "--uri", uri, level, functions});
    }
    for (const int range : {PMIX_RANGE_LOCAL, PMIX_RANGE_GLOBAL, PMIX_RANGE_CUSTOM})
        commands.push_back({"pevent", "--event=" + std::to_string(PMIX_ERR_LOST_CONNECTION),
                            "--range", std::to_string(range)});
    return commands;
}

std::string lacks_tools() {
    return std::system("command -v pattrs >/dev/null") == 0 ? "" : "pattrs (libpmix-bin)";
}

/// Holds the only node, and waits for it too.
class Bystander {
public:
    explicit Bystander(const Daemon& daemon)
        : client_(daemon), id_(client_.allocate(one_node_).text(PMIX_ALLOC_ID)),
          waiting_(client_.send(PMIX_ALLOC_NEW, one_node_)) {}

    void check_unharmed(Daemon& daemon) {
        ck_assert(!client_.answered(waiting_));
        ASSERT_STATUS(client_.release(id_), PMIX_SUCCESS);
        ASSERT_STATUS(client_.wait(waiting_), PMIX_SUCCESS);
        ck_assert_int_eq(daemon.stop(), 0);
        ASSERT_STATUS(client_.next_event(), PMIX_ERR_LOST_CONNECTION);
    }

    const std::string& nspace() const { return client_.nspace(); }

private:
    const InfoArray one_node_{{PMIX_ALLOC_NUM_NODES, 1}, {ALLOT_EPHEMERAL, true}};
    Client client_;
    std::string id_;
    Client::Ticket waiting_;
};

/// Some of the tools crash by themselves, so how they end is not checked.
TEST_ON_EACH_LIBPMIX_UNLESS(stock_tools_do_no_harm, lacks_tools()) {
    Daemon daemon(single_node, {}, libpmix);
    Bystander bystander(daemon);
    const ScratchFolder temporary;
    // Tools that take no URI look for this file.
    temporary.write("pmix.sys." + own_host_name(), daemon.uri() + "\n4.2.2\n");
    const Words environment{"PMIX_MCA_psec=native", "TMPDIR=" + temporary.path()};
    // This one waits for ever.
    const Process waiting(
        {{"pevent", "--event=1", "--range", std::to_string(PMIX_RANGE_RM)}, environment});
    for (const Words& command : tool_commands(daemon.uri())) {
        const std::string errors = Process({command, environment}).wait().err;
        ck_assert_msg(errors.find("PMIx_tool_init failed") == std::string::npos,
                      "%s did not connect", command[0].c_str());
        ck_assert_msg(daemon.process().running(), "%s %s ended allotd", command[0].c_str(),
                      command.back().c_str());
    }
    bystander.check_unharmed(daemon);
}

TEST_ON_EACH_LIBPMIX(a_tool_cannot_make_up_events) {
    Daemon daemon(single_node, {}, libpmix);
    Bystander bystander(daemon);
    Process tool(daemon.launch("test/e2e/daemon/notifier", {daemon.uri(), bystander.nspace()}));
    const Finished end = tool.wait();
    ck_assert_msg(end.code == 0, "the tool ended with %d: %s", end.code, end.err.c_str());
    bystander.check_unharmed(daemon);
}

TEST_UNLESS(the_upcall_for_resource_blocks_is_reached, lacks_variable("ALLOT_PMIX6", "")) {
    const Words libpmix = libpmix_in("ALLOT_PMIX6");
    const Daemon daemon(single_node, {}, libpmix);
    Launch tool = daemon.launch("test/e2e/daemon/define_block", {daemon.uri()});
    tool.environment.push_back(libpmix.front());
    ck_assert_int_eq(Process(tool).wait().code, 0);
    eventually("the block",
               [&] { return daemon.log().find("block 'pair' is core=2") != std::string::npos; });
}

} // namespace
} // namespace allot::test

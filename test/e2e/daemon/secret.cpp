// A server with a secret admits another host only if it proves that it has the secret.

#include "tools/secret/secret.hpp"

#include "test/e2e/support/libpmix.hpp"
#include "test/e2e/support/sockets.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <optional>

namespace allot::test {
namespace {

const char* const single_node = "{version: 1, nodes: {hosts: n0, cores: 4}}";
const char* const daemon_address = "10.77.0.1";

std::string lacks_namespaces() {
    const char* const trial = "unshare --net --mount --uts ip link add type veth 2>/dev/null";
    static const bool has_them = std::system(trial) == 0;
    return has_them ? "" : "root, with iproute2 and network namespaces";
}

void shell(const std::string& commands) {
    const Finished run = Process({{"sh", "-ec", commands}}).wait();
    ck_assert_msg(run.code == 0, "%s: %s", commands.c_str(), run.err.c_str());
}

/// Moves this process to a new host, which has only loopback and knows only these names.
void move_to_new_host(const std::string& name, const std::string& hosts_file) {
    ck_assert_int_eq(unshare(CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS), 0);
    ck_assert_int_eq(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
    ck_assert_int_eq(mount(hosts_file.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr), 0);
    ck_assert_int_eq(sethostname(name.data(), name.size()), 0);
    shell("ip link set lo up");
}

/// Starts a daemon on the host `head`, and leaves this process on the host `compute`. As on Debian,
/// `head` resolves its own name to a loopback address.
class TwoHosts {
public:
    /// The daemon is given a secret unless `environment` sets that variable itself.
    explicit TwoHosts(Words environment, const Words& flags = {"--listen", "all"}) {
        move_to_new_host("head", folder_.write("head", "127.0.1.1 head\n"));
        environment.push_back("ALLOT_SECRET=" + secret_);
        daemon_.emplace(single_node, flags, environment);
        move_to_new_host("compute",
                         folder_.write("compute", fmt::format("{} head\n", daemon_address)));
        shell(fmt::format("ip link add eth0 type veth peer name eth0 netns {0}\n"
                          "ip address add 10.77.0.2/24 dev eth0; ip link set eth0 up\n"
                          "nsenter -n -t {0} ip address add {1}/24 dev eth0\n"
                          "nsenter -n -t {0} ip link set eth0 up",
                          daemon_->process().pid(), daemon_address));
    }

    Daemon& daemon() { return *daemon_; }
    const std::string& secret() const { return secret_; }

    /// Runs `allot status` with this value of ALLOT_SECRET, here or on `head`.
    Finished status(const std::string& secret, bool on_head = false) {
        Launch launch = daemon_->launch("allot", {"status"});
        launch.environment.insert(launch.environment.begin(), "ALLOT_SECRET=" + secret);
        if (on_head)
            launch.command.insert(
                launch.command.begin(),
                {"nsenter", "-n", "-t", std::to_string(daemon_->process().pid())});
        return Process(launch).wait();
    }

private:
    ScratchFolder folder_;
    std::string secret_ = secret::make_secret();
    std::optional<Daemon> daemon_;
};

TEST_ON_EACH_LIBPMIX_UNLESS(another_host_needs_the_secret, lacks_namespaces()) {
    TwoHosts hosts(libpmix);
    ASSERT_CONTAINS(hosts.daemon().uri(), ";tcp4://head:");
    ck_assert_int_eq(hosts.status(hosts.secret()).code, 0);
    for (const std::string& wrong : {std::string(), secret::make_secret()})
        ASSERT_CONTAINS(hosts.status(wrong).err, "does not admit you");
    ck_assert_int_eq(hosts.status("", true).code, 0);

    hosts.daemon().stop();
    ASSERT_CONTAINS(hosts.daemon().log(), "refused a connection from 10.77.0.2");
    ck_assert(hosts.daemon().log().find(hosts.secret()) == std::string::npos);
}

TEST_UNLESS(a_daemon_that_is_given_no_secret_makes_one_that_lasts, lacks_namespaces()) {
    TwoHosts hosts({"ALLOT_SECRET="});
    const std::string file = hosts.daemon().folder().path("run/secret");
    ASSERT_CONTAINS(hosts.status("").err, "does not admit you");
    ck_assert_int_eq(hosts.status(file).code, 0);
    const std::string secret = contents(file);
    hosts.daemon().stop();
    ASSERT_CONTAINS(hosts.daemon().log(), "peers on other hosts need ALLOT_SECRET=" + file);
    hosts.daemon().start();
    ASSERT_TEXT(contents(file), secret);
}

TEST_UNLESS(only_an_insecure_daemon_admits_a_host_with_no_secret, lacks_namespaces()) {
    TwoHosts hosts({"ALLOT_SECRET="}, {"--listen", "all", "--insecure"});
    ck_assert_int_eq(hosts.status("").code, 0);
}

TEST_UNLESS(a_greeting_hides_the_secret_and_works_only_once, lacks_namespaces()) {
    TwoHosts hosts({});
    const std::string greeting = greeting_for(hosts.daemon());
    ck_assert(greeting.find(hosts.secret()) == std::string::npos);
    for (const bool is_first : {true, false}) {
        const process::Descriptor connection = connect_to(hosts.daemon(), daemon_address);
        send_bytes(connection, greeting);
        ck_assert_int_eq(!receive_bytes(connection).empty(), is_first);
    }
}

TEST_UNLESS(the_secret_may_be_in_a_private_file, lacks_namespaces()) {
    TwoHosts hosts({});
    const std::string file = hosts.daemon().folder().write("secret", hosts.secret() + "\r\n");
    chmod(file.c_str(), 0640);
    ASSERT_CONTAINS(hosts.status(file).err, "its mode must be 0600");
    chmod(file.c_str(), 0600);
    ck_assert_int_eq(hosts.status(file).code, 0);
    ASSERT_CONTAINS(hosts.status("short").err, "at least 16 characters");
}

TEST(a_proof_is_for_one_server_and_must_be_whole) {
    const std::string secret = secret::make_secret();
    secret::ProofChecker checker(secret, "allotd-1.0");
    ck_assert(!checker.accepts(secret::make_proof(secret, "allotd-2.0")));
    const std::string proof = secret::make_proof(secret, "allotd-1.0");
    for (std::size_t at = 0; at < proof.size(); ++at) {
        std::string changed = proof;
        changed[at] ^= 1;
        ck_assert(!checker.accepts(changed));
        ck_assert(!checker.accepts(proof.substr(0, at)));
    }
    ck_assert(checker.accepts("before " + proof + " after"));
}

} // namespace
} // namespace allot::test

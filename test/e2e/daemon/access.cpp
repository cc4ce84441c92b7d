#include "test/e2e/support/client.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <random>

namespace allot::test {
namespace {

namespace fs = std::filesystem;

const char* const four_nodes = "{version: 1, nodes: {hosts: 'n[0-3]', cores: 4}}";
const char* const munged = "/usr/sbin/munged";
constexpr uid_t alice = 61001;
constexpr uid_t bob = 61002;

std::string lacks_root() {
    return geteuid() == 0 ? "" : "root";
}

std::string lacks_munge() {
    if (access(munged, X_OK) != 0)
        return "munged";
    if (std::system("unshare --mount true 2>/dev/null") != 0)
        return "root, with mount namespaces";
    // libpmix brings libmunge along only if it was built with it.
    const std::string maps = contents("/proc/self/maps");
    return maps.find("libmunge") == std::string::npos ? "a libpmix with MUNGE" : "";
}

/// Runs `allot` as other users, who may be unable to read the build tree.
class Guests {
public:
    explicit Guests(const Daemon& daemon, std::string security = "native")
        : daemon_(daemon), security_(std::move(security)) {
        fs::permissions(folder_.path(), fs::perms::all | fs::perms::sticky_bit);
        fs::copy_file(build_path("allot"), folder_.path("allot"));
    }

    Launch launch(uid_t user, const Words& arguments) const {
        Launch launch{.command = {folder_.path("allot")},
                      .environment = {fmt::format("ALLOT_RUNTIME_DIR={}{}", folder_.path(), user),
                                      "HOME=" + folder_.path(), "PMIX_MCA_psec=" + security_,
                                      "PMIX_SERVER_URI=" + daemon_.uri()},
                      .user = user};
        launch.command.insert(launch.command.end(), arguments.begin(), arguments.end());
        return launch;
    }

    Finished allot(uid_t user, const Words& arguments) const {
        return Process(launch(user, arguments)).wait();
    }

private:
    const Daemon& daemon_;
    std::string security_;
    ScratchFolder folder_;
};

/// PMIx knows only MUNGE's standard socket, so this test and its children get a /run of their own.
void use_private_run_folder() {
    ck_assert_int_eq(unshare(CLONE_NEWNS), 0);
    ck_assert_int_eq(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
    ck_assert_int_eq(mount("tmpfs", "/run", "tmpfs", 0, "mode=755"), 0);
    fs::create_directory("/run/munge");
}

std::unique_ptr<Process> start_munged(const ScratchFolder& folder) {
    std::random_device random;
    std::string key(128, '\0');
    std::ranges::generate(key, [&] { return static_cast<char>(random()); });
    fs::permissions(folder.write("key", key), fs::perms::owner_read);
    auto process = std::make_unique<Process>(
        Launch{{munged, "--foreground", "--force", "--key-file", folder.path("key"), "--pid-file",
                folder.path("pid"), "--seed-file", folder.path("seed"), "--origin", "127.0.0.1"}});
    eventually("munged to start",
               [&] { return process->err().find("Created socket") != std::string::npos; });
    return process;
}

const std::vector<Words> loopbacks{
    {}, {"--listen", "lo"}, {"--listen", "127.0.0.1/32"}, {"--listen", "127.0.0.0/8"}};

TEST_ROWS(it_listens_only_where_it_is_told, loopbacks.size()) {
    ASSERT_CONTAINS(Daemon(four_nodes, loopbacks[row]).uri(), ";tcp4://127.0.0.1:");
}

TEST(no_secret_shows_where_others_can_read) {
    const Daemon daemon(four_nodes, {"--state", "@state.db"});
    const std::string id = daemon.allot({"alloc", "-N", "2"}).out;
    const std::string suffix = id.substr(2, id.size() - 3);
    ck_assert_uint_ge(suffix.size(), 32);
    ck_assert_uint_ge(daemon.key().size(), 32);

    std::string shown;
    for (const Words& command : std::vector<Words>{{"extend", "1." + suffix, "-N", "1", "--json"},
                                                   {"extend", "1." + suffix, "-N", "9"},
                                                   {"release", "2." + suffix},
                                                   {"release", "1." + suffix + "0"},
                                                   {"drain", "n3"},
                                                   {"status", "--json"},
                                                   {"status", "1", "--json"},
                                                   {"why", "1." + suffix}}) {
        const Finished run = daemon.allot(command);
        shown += run.out + run.err;
    }
    Client client(daemon);
    for (const char* key : {ALLOT_QUERY_STATE, ALLOT_QUERY_R, ALLOT_QUERY_LIST})
        shown += client.ask(key, {{PMIX_ALLOC_ID, "1"}});
    shown += daemon.log();
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(daemon.folder().path()))
        if ((file.status().permissions() & (fs::perms::group_read | fs::perms::others_read)) !=
            fs::perms::none)
            shown += contents(file.path());
    ASSERT_CONTAINS(shown, "allocation 1 has 3 nodes");
    ck_assert(shown.find(suffix) == std::string::npos);
    ck_assert(shown.find(daemon.key()) == std::string::npos);
}

TEST(files_that_others_could_use_are_refused) {
    Daemon daemon(four_nodes);
    daemon.stop();
    chmod(daemon.folder().path("run/key").c_str(), 0644);
    ASSERT_CONTAINS(Process(daemon.launch("allotd", {})).wait().err,
                    daemon.folder().path("run/key"));
    chmod(daemon.folder().path("run").c_str(), 0777);
    ASSERT_CONTAINS(daemon.allot({"status"}).err, "no one else can write to");
}

TEST_UNLESS(by_default_another_user_is_turned_away, lacks_root()) {
    const Daemon daemon(four_nodes);
    const Finished run = Guests(daemon).allot(alice, {"status"});
    ck_assert_int_eq(run.code, 8);
    ASSERT_CONTAINS(run.err, "does not admit you");
    ASSERT_CONTAINS(daemon.log(), "refused a connection from uid 61001");
    ck_assert_int_eq(daemon.allot({"status"}).code, 0);
}

TEST_UNLESS(munge_admits_users_and_keeps_them_apart, lacks_munge()) {
    use_private_run_folder();
    const ScratchFolder munge_files;
    const auto munge = start_munged(munge_files);
    const Daemon daemon(four_nodes, {"--munge", "--user-max-nodes", "2", "--user-max-waiting", "1"},
                        {"PMIX_MCA_psec=munge"});
    const Guests guests(daemon, "munge");

    ck_assert_int_eq(guests.allot(alice, {"alloc", "-N", "2"}).code, 0);
    ASSERT_CONTAINS(daemon.allot({"status", "--json"}).out, R"("uid":61001)");
    ck_assert_int_eq(guests.allot(alice, {"alloc", "-N", "1", "--immediate"}).code, 3);
    ck_assert_int_eq(guests.allot(bob, {"alloc", "-N", "1", "--immediate"}).code, 0);

    Process waiter(guests.launch(alice, {"alloc", "-N", "1"}));
    eventually("a request to wait", [&] { return !waiter.err().empty(); });
    ASSERT_CONTAINS(guests.allot(alice, {"alloc", "-N", "1"}).err, "waiting");

    for (const Words& command :
         std::vector<Words>{{"release", "1"}, {"cancel", "3"}, {"drain", "n0"}})
        ck_assert_int_eq(guests.allot(bob, command).code, 7);
    ck_assert_int_eq(guests.allot(alice, {"release", "1"}).code, 0);
    ck_assert_int_eq(waiter.wait().code, 0);
    ck_assert_int_eq(daemon.allot({"release", "2"}).code, 0);
}

TEST_UNLESS(munge_admits_no_one_without_a_credential, lacks_munge()) {
    use_private_run_folder();
    const ScratchFolder munge_files;
    auto munge = start_munged(munge_files);
    Daemon daemon(four_nodes, {"--munge"});
    for (const uid_t user : {alice, geteuid()})
        ck_assert_int_eq(Guests(daemon).allot(user, {"alloc", "-N", "1"}).code, 8);
    ASSERT_CONTAINS(Guests(daemon, "munge").allot(alice, {"status"}).out, "nothing is allocated");

    ck_assert_int_eq(daemon.stop(), 0);
    munge->signal(SIGTERM);
    munge->wait();
    ASSERT_CONTAINS(Process(daemon.launch("allotd", {"--munge"})).wait().err,
                    "needs munged running");
}

} // namespace
} // namespace allot::test

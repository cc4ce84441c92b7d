// allot.so as a host sees it. No PMIx server runs here, so replies come on the plugin's threads.

#include "test/plugin/rig.hpp"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>

namespace allot::plugin {
namespace {

const allot_plugin_t& table() {
    static void* const library = dlopen(test::build_path(".libs/allot.so").c_str(), RTLD_NOW);
    ck_assert_msg(library != nullptr, "%s", dlerror());
    return *static_cast<const allot_plugin_t*>(dlsym(library, ALLOT_PLUGIN_SYMBOL));
}

struct Received {
    pmix_status_t status = PMIX_SUCCESS;
    std::string text; ///< of the first value
    std::string key;  ///< likewise
};

void receive(pmix_status_t status, pmix_info_t* infos, size_t count, void* promise,
             pmix_release_cbfunc_t release, void* data) {
    const std::unique_ptr<std::promise<Received>> owned(
        static_cast<std::promise<Received>*>(promise));
    const Received received{status, std::string(count > 0 ? read_text(infos[0]) : ""),
                            std::string(count > 0 ? key_of(infos[0]) : "")};
    if (release)
        release(data);
    owned->set_value(received);
}

class Host {
public:
    explicit Host(const test::ScratchFolder& folder, std::vector<allot_option_t> options = {}) {
        const std::string cluster = folder.write("cluster.yaml", two_racks);
        options.push_back({ALLOT_OPTION_CLUSTER, cluster.c_str()});
        const allot_host_t host{
            .size = sizeof host,
            .context = this,
            .log =
                [](void* self, int level, const char*) {
                    static_cast<Host*>(self)->errors_logged += level == ALLOT_LOG_ERROR ? 1 : 0;
                },
            .expired =
                [](void* self, uint64_t id, const pmix_proc_t* holder, const char* nodes) {
                    static_cast<Host*>(self)->told +=
                        std::to_string(id) + " " + holder->nspace + " " + nodes;
                },
            .now = [](void* self) { return static_cast<Host*>(self)->clock.load(); },
            .notify = [](void* self, pmix_status_t code, const pmix_proc_t*, const pmix_info_t*,
                         size_t) { static_cast<Host*>(self)->last_event = code; }};
        allot = table().open(options.data(), options.size(), &host, error, sizeof error);
    }
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host() { table().close(allot); }

    std::future<Received> ask(pmix_alloc_directive_t directive, const std::string& text) const {
        const InfoArray infos = attributes(text);
        auto* promise = new std::promise<Received>;
        std::future<Received> future = promise->get_future();
        ck_assert_int_eq(table().allocate(allot, &client, directive, infos.data(), infos.size(),
                                          receive, promise),
                         PMIX_SUCCESS);
        return future;
    }

    std::string query(std::string key, const std::string& text) const {
        const InfoArray infos = attributes(text);
        char* keys[] = {key.data(), nullptr};
        pmix_query_t query{keys, infos.data(), infos.size()};
        auto* promise = new std::promise<Received>;
        std::future<Received> future = promise->get_future();
        ck_assert_int_eq(table().query(allot, nullptr, &query, 1, receive, promise), PMIX_SUCCESS);
        return future.get().text;
    }

    const pmix_proc_t client{"job", 0};
    std::atomic<double> clock = 1000;
    std::atomic<pmix_status_t> last_event = 0;
    std::atomic<int> errors_logged = 0;
    std::string told;
    char error[300] = "";
    allot_t* allot = nullptr;
};

TEST(the_table_says_what_it_is_and_survives_null) {
    ck_assert_int_eq(table().abi, ALLOT_ABI);
    ck_assert_int_eq(table().size, sizeof(allot_plugin_t));
    ASSERT_TEXT(table().version, PACKAGE_VERSION);
    ck_assert(table().answers(ALLOT_QUERY_EXPLAIN) && table().answers(PMIX_TIME_REMAINING));
    ck_assert(!table().answers(PMIX_QUERY_NAMESPACES) && !table().answers(nullptr));
    ck_assert_int_eq(table().tick(nullptr), PMIX_ERR_BAD_PARAM);
    const test::ScratchFolder folder;
    const Host host(folder);
    ck_assert_int_eq(table().gone(host.allot, nullptr), PMIX_ERR_BAD_PARAM);
    ck_assert_int_eq(table().reserve(host.allot, "job", "n9", "0", nullptr, 0), PMIX_ERR_NOT_FOUND);
}

const std::pair<allot_option_t, const char*> bad_options[] = {
    {{"polcy", "low"}, "there is no option 'polcy'; did you mean 'policy'?"},
    {{ALLOT_OPTION_POLICY, "high"}, "policy: 'high' is neither pack nor low"},
    {{ALLOT_OPTION_GRACE, "-1"}, "grace: "},
    {{ALLOT_OPTION_GRACE, "inf"}, "grace: the grace period must end"},
    {{ALLOT_OPTION_MAX_WAITING, "0"}, "max-waiting: '0' is not a whole number of at least 1"},
    {{ALLOT_OPTION_KEY_FILE, "/no/such/key"}, "key-file: cannot write /no/such/key"},
    {{ALLOT_OPTION_STATE, "/no/such/state"}, "cannot open the state file /no/such/state"},
};

TEST_ROWS(a_bad_option_is_named, std::size(bad_options)) {
    const test::ScratchFolder folder;
    const Host host(folder, {bad_options[row].first});
    ck_assert_ptr_null(host.allot);
    ASSERT_CONTAINS(host.error, bad_options[row].second);
}

TEST(the_operators_key_must_be_private) {
    const test::ScratchFolder folder;
    const std::string path = folder.write("key", "sixteen-letters-at-least\r\n");
    chmod(path.c_str(), 0640);
    ASSERT_CONTAINS(Host(folder, {{ALLOT_OPTION_KEY_FILE, path.c_str()}}).error, "mode 0600");
    chmod(path.c_str(), 0600);
    const Host host(folder, {{ALLOT_OPTION_KEY_FILE, path.c_str()}});
    ck_assert_int_eq(host.ask(ALLOT_DRAIN, "list=n0 key=sixteen-letters-at-least").get().status,
                     PMIX_SUCCESS);
}

TEST(a_refusal_has_its_reason_in_the_reply) {
    const test::ScratchFolder folder;
    const Host host(folder);
    const Received malformed = host.ask(PMIX_ALLOC_NEW, "nodes=0").get();
    ck_assert_int_eq(malformed.status, PMIX_ERR_BAD_PARAM);
    ASSERT_TEXT(malformed.key, ALLOT_REASON);
    ASSERT_TEXT(malformed.text, "PMIX_ALLOC_NUM_NODES: must be at least 1, not 0");

    ck_assert_int_eq(host.ask(PMIX_ALLOC_NEW, "list=n0").get().status, PMIX_SUCCESS);
    std::future<Received> waiter = host.ask(PMIX_ALLOC_NEW, "list=n0");
    ck_assert_int_eq(host.ask(ALLOT_CANCEL, "").get().status, PMIX_SUCCESS);
    const Received cancelled = waiter.get();
    ck_assert_int_eq(cancelled.status, PMIX_ERR_JOB_CANCELED);
    ASSERT_TEXT(cancelled.text, "it was cancelled");
}

TEST(the_host_sets_the_clock_and_is_told_of_expiry) {
    const test::ScratchFolder folder;
    Host host(folder, {{ALLOT_OPTION_GRACE, "5"}});
    host.ask(PMIX_ALLOC_NEW, "nodes=4 time=60 warn=10").get();
    std::future<Received> next = host.ask(PMIX_ALLOC_NEW, "nodes=1");
    std::future<Received> last = host.ask(PMIX_ALLOC_NEW, "nodes=4");
    const auto move_to = [&](double time) {
        host.clock = time;
        table().tick(host.allot);
    };
    move_to(1050);
    ck_assert_int_eq(host.last_event, ALLOT_EVENT_WARNING);
    move_to(1060);
    ck_assert_int_eq(host.last_event, ALLOT_EVENT_EXPIRED);
    ASSERT_TEXT(host.told, "1 job n0,n1,n2,n3");
    move_to(1065);
    ck_assert(next.get().text.starts_with("2."));
    table().stop(host.allot);
    ck_assert_int_eq(last.get().status, PMIX_ERR_UNREACH);
    ck_assert_int_eq(table().tick(host.allot), PMIX_ERR_UNREACH);
}

TEST(a_bad_cluster_file_leaves_the_old_one_in_force) {
    const test::ScratchFolder folder;
    Host host(folder);
    folder.write("cluster.yaml", "version: 1\nnodse: {}");
    ck_assert_int_eq(table().reload(host.allot, host.error, sizeof host.error), PMIX_ERR_BAD_PARAM);
    ASSERT_CONTAINS(host.error, "nodse");
    ck_assert_int_eq(host.ask(PMIX_ALLOC_NEW, "nodes=4").get().status, PMIX_SUCCESS);
}

/// A limit on the size of files stands in for a full disk.
void limit_files_to(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{bytes, RLIM_INFINITY};
    if (setrlimit(RLIMIT_FSIZE, &limit) != 0)
        std::abort();
}

TEST(a_full_disk_refuses_changes_and_loses_nothing) {
    const test::ScratchFolder folder;
    const std::string state = folder.path("state");
    {
        const Host host(folder, {{ALLOT_OPTION_STATE, state.c_str()}});
        const std::string kept = "id=" + host.ask(PMIX_ALLOC_NEW, "nodes=1").get().text;
        limit_files_to(std::filesystem::file_size(state + "-wal"));
        const Received grant = host.ask(PMIX_ALLOC_NEW, "nodes=3 name=lost").get();
        const Received release = host.ask(PMIX_ALLOC_RELEASE, kept).get();
        limit_files_to(RLIM_INFINITY);
        ck_assert_int_eq(grant.status, PMIX_ERROR);
        ck_assert_int_eq(release.status, PMIX_ERROR);
        ck_assert_int_eq(host.errors_logged, 1);
        ASSERT_CONTAINS(host.query(PMIX_QUERY_ALLOC_STATUS, "name=lost"),
                        "refused: cannot write the state file " + state);
        ck_assert(host.ask(PMIX_ALLOC_NEW, "nodes=3 now").get().text.starts_with("3."));
    }
    const Host again(folder, {{ALLOT_OPTION_STATE, state.c_str()}});
    ASSERT_CONTAINS(again.query(PMIX_QUERY_ALLOC_STATUS, "id=1"),
                    "granted: allocation 1 has 1 node");
    ASSERT_CONTAINS(again.query(PMIX_QUERY_ALLOC_STATUS, "id=2"), "refused: cannot write");
    ASSERT_CONTAINS(again.query(PMIX_QUERY_ALLOC_STATUS, "id=3"),
                    "granted: allocation 3 has 3 nodes");
}

std::ptrdiff_t entries_in(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
}

TEST(opening_and_closing_leaks_nothing) {
    const test::ScratchFolder folder;
    const std::string state = folder.path("state");
    const auto use_once = [&] {
        // A history that grew from round to round would fill more of malloc's caches each time.
        const Host host(folder,
                        {{ALLOT_OPTION_STATE, state.c_str()}, {ALLOT_OPTION_MAX_HISTORY, "2"}});
        host.ask(PMIX_ALLOC_RELEASE, "").get();
        host.ask(PMIX_ALLOC_NEW, "nodes=4").get();
        host.ask(PMIX_ALLOC_NEW, "nodes=1");
    };
    constexpr int rounds = 30;
    for (int round = 0; round < rounds; ++round)
        use_once();
    const std::ptrdiff_t files = entries_in("/proc/self/fd");
    // malloc counts what its caches hold as used. Those fill up, whereas a leak shows in each
    // series of rounds. Under AddressSanitizer the check is exact.
    bool has_grown = true;
    for (int series = 0; has_grown && series < 5; ++series) {
        const std::size_t bytes = mallinfo2().uordblks;
        for (int round = 0; round < rounds; ++round)
            use_once();
        has_grown = mallinfo2().uordblks >= bytes + 512 * rounds;
    }
    ck_assert_int_eq(entries_in("/proc/self/fd"), files);
    ck_assert(!has_grown);
}

} // namespace
} // namespace allot::plugin

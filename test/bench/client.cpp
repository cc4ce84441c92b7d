// A PMIx tool that the benchmark drives. For each line "COMMAND TIMES NODES CPUS SECONDS" that it
// reads, it prints the seconds that the command took. It ends at the first answer that is not a
// success.

#include <pmix_tool.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace {

void check(pmix_status_t status, const char* what) {
    if (status != PMIX_SUCCESS) {
        std::cerr << what << ": " << PMIx_Error_string(status) << '\n';
        std::_Exit(1);
    }
}

class Attributes {
public:
    Attributes(std::uint64_t nodes, std::uint64_t cpus, std::uint32_t seconds) {
        if (seconds > 0)
            add(PMIX_ALLOC_TIME, &seconds, PMIX_UINT32);
        if (nodes > 0)
            add(PMIX_ALLOC_NUM_NODES, &nodes, PMIX_UINT64);
        if (cpus > 0)
            add(PMIX_ALLOC_NUM_CPUS, &cpus, PMIX_UINT64);
    }
    Attributes(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
    Attributes(const Attributes&) = delete;
    Attributes& operator=(const Attributes&) = delete;
    ~Attributes() {
        for (pmix_info_t& info : infos_)
            PMIX_INFO_DESTRUCT(&info);
    }

    pmix_info_t* data() { return infos_.data(); }
    std::size_t size() const { return infos_.size(); }

private:
    void add(const char* key, const void* value, pmix_data_type_t type) {
        PMIx_Info_load(&infos_.emplace_back(), key, value, type);
    }

    std::vector<pmix_info_t> infos_;
};

std::string id_in(std::span<const pmix_info_t> answer) {
    for (const pmix_info_t& info : answer)
        if (std::string_view(info.key) == PMIX_ALLOC_ID)
            return info.value.data.string;
    return "";
}

std::string call(pmix_alloc_directive_t directive, Attributes& attributes) {
    pmix_info_t* answer = nullptr;
    std::size_t size = 0;
    check(PMIx_Allocation_request(directive, attributes.data(), attributes.size(), &answer, &size),
          "request");
    std::string id = id_in({answer, size});
    PMIX_INFO_FREE(answer, size);
    return id;
}

/// Requests that are sent without waiting for their answers.
class InFlight {
public:
    void send(pmix_alloc_directive_t directive, Attributes& attributes) {
        const std::lock_guard lock(mutex_);
        ++unanswered_;
        check(PMIx_Allocation_request_nb(directive, attributes.data(), attributes.size(), answered,
                                         this),
              "request");
    }

    std::int64_t unanswered() {
        const std::lock_guard lock(mutex_);
        return unanswered_;
    }

    /// Waits for all the answers.
    std::vector<std::string> take_ids() {
        std::unique_lock lock(mutex_);
        all_answered_.wait(lock, [&] { return unanswered_ == 0; });
        return std::exchange(ids_, {});
    }

private:
    static void answered(pmix_status_t status, pmix_info_t* answer, std::size_t size, void* context,
                         pmix_release_cbfunc_t release, void* release_context) {
        check(status, "answer");
        InFlight& self = *static_cast<InFlight*>(context);
        const std::lock_guard lock(self.mutex_);
        self.ids_.push_back(id_in({answer, size}));
        if (release != nullptr)
            release(release_context);
        if (--self.unanswered_ == 0)
            self.all_answered_.notify_one();
    }

    std::mutex mutex_;
    std::condition_variable all_answered_;
    std::int64_t unanswered_ = 0;
    std::vector<std::string> ids_;
};

class Client {
public:
    void grant(std::int64_t times, Attributes& request) {
        while (times-- > 0)
            held_.push_back(call(PMIX_ALLOC_NEW, request));
    }

    /// The same, with all the requests sent at once.
    void hold(std::int64_t times, Attributes& request) {
        while (times-- > 0)
            burst_.send(PMIX_ALLOC_NEW, request);
        for (std::string& granted : burst_.take_ids())
            held_.push_back(std::move(granted));
    }

    /// The latest grants.
    void release(std::int64_t times, Attributes& /*request*/) {
        for (; times > 0; --times, held_.pop_back()) {
            Attributes id(PMIX_ALLOC_ID, held_.at(held_.size() - 1));
            call(PMIX_ALLOC_RELEASE, id);
        }
    }

    void pairs(std::int64_t times, Attributes& request) {
        while (times-- > 0) {
            grant(1, request);
            release(1, request);
        }
    }

    /// Replaces the oldest grant with a new one.
    void turn_over(std::int64_t times, Attributes& request) {
        for (; times > 0; --times, held_.pop_front()) {
            Attributes id(PMIX_ALLOC_ID, held_.at(0));
            call(PMIX_ALLOC_RELEASE, id);
            grant(1, request);
        }
    }

    /// All the requests at once, then all their releases.
    void burst(std::int64_t times, Attributes& request) {
        while (times-- > 0)
            burst_.send(PMIX_ALLOC_NEW, request);
        for (const std::string& granted : burst_.take_ids()) {
            Attributes id(PMIX_ALLOC_ID, granted);
            burst_.send(PMIX_ALLOC_RELEASE, id);
        }
        burst_.take_ids();
    }

    void send(std::int64_t times, Attributes& request) {
        while (times-- > 0)
            waiters_.send(PMIX_ALLOC_NEW, request);
    }

    /// The query's answer shows that the server has seen all that was sent before it. TCP holds
    /// the query back for 40 ms, so a long series of requests uses `send`.
    void wait(std::int64_t times, Attributes& request) {
        send(times, request);
        query(1, request);
    }

    /// Checks that so many requests are still waiting.
    void expect(std::int64_t waiters, Attributes& request) {
        query(1, request);
        check(waiters_.unanswered() == waiters ? PMIX_SUCCESS : PMIX_ERROR, "number of waiters");
    }

    /// The status of the server's first grant.
    void query(std::int64_t times, Attributes& /*request*/) { ask_status(times, "1"); }

    /// The status of the first request after this client's latest grant.
    void query_next(std::int64_t times, Attributes& /*request*/) {
        ask_status(times, std::to_string(std::stoll(held_.back()) + 1));
    }

private:
    static void ask_status(std::int64_t times, const std::string& number) {
        std::string key = PMIX_QUERY_ALLOC_STATUS;
        std::array<char*, 2> keys{key.data(), nullptr};
        Attributes id(PMIX_ALLOC_ID, number);
        pmix_query_t question{keys.data(), id.data(), id.size()};
        while (times-- > 0) {
            pmix_info_t* answer = nullptr;
            std::size_t size = 0;
            check(PMIx_Query_info(&question, 1, &answer, &size), "query");
            PMIX_INFO_FREE(answer, size);
        }
    }

    std::deque<std::string> held_;
    InFlight burst_;
    InFlight waiters_;
};

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, void (Client::*)(std::int64_t, Attributes&)> commands{
        {"grant", &Client::grant},         {"release", &Client::release},
        {"pairs", &Client::pairs},         {"burst", &Client::burst},
        {"send", &Client::send},           {"wait", &Client::wait},
        {"expect", &Client::expect},       {"query", &Client::query},
        {"hold", &Client::hold},           {"query_next", &Client::query_next},
        {"turn_over", &Client::turn_over},
    };
    check(argc == 2 ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM, "usage: client URI");
    Attributes server(PMIX_SERVER_URI, argv[1]);
    pmix_proc_t self;
    check(PMIx_tool_init(&self, server.data(), server.size()), "connect");

    Client client;
    std::string command;
    std::int64_t times = 0;
    std::uint64_t nodes = 0;
    std::uint64_t cpus = 0;
    std::uint32_t seconds = 0;
    while (std::cin >> command >> times >> nodes >> cpus >> seconds) {
        Attributes request(nodes, cpus, seconds);
        const auto start = std::chrono::steady_clock::now();
        (client.*commands.at(command))(times, request);
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        std::cout << elapsed.count() << std::endl;
    }
    // Waiters may still be answered, so `client` must not be destroyed.
    std::_Exit(0);
}

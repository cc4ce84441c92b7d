#pragma once

#include "attrs/info.hpp"

#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace allot::pmix {

/// There is no server to talk to.
class Unreachable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Throws `what`, with PMIx's word for the status, unless that is a success.
void require(pmix_status_t status, std::string_view what);

/// A copy that owns all that it points to. PMIx must have been initialised.
InfoArray copy_of(Infos infos);

/// A URI begins with its server's name: "allotd-3fa9.0;tcp4://...".
std::string server_name_in(const std::string& uri);

/// An answer, or an event with its code as the status.
struct Reply {
    pmix_status_t status = PMIX_SUCCESS;
    InfoArray infos;

    bool ok() const { return status == PMIX_SUCCESS; }
    /// Looks inside PMIX_QUERY_RESULTS too. Null if absent.
    const pmix_info_t* find(std::string_view key) const;
    /// A string, or a whole number in decimal. Empty if absent.
    std::string text(std::string_view key) const;
    /// Nothing if it is absent, or no whole number.
    std::optional<std::int64_t> integer(std::string_view key) const;
    /// Its PMIX_TIME_REMAINING, if it has one.
    std::optional<double> seconds_left() const;
    /// The "17" of a PMIX_ALLOC_ID such as "17.3fa9...".
    std::string allocation() const;
};

/// This process as a PMIx tool. Every call is answered exactly once: with PMIX_ERR_UNREACH if the
/// server is lost, where PMIx's own blocking calls would hang. Any thread may call.
class Connection {
public:
    /// Runs on PMIx's progress thread, or on the caller's if nothing could be sent. It must neither
    /// block nor throw, and the infos last only for the call.
    using Callback = std::function<void(pmix_status_t, Infos)>;

    /// PMIx 4 cannot finalize a tool safely, so a process opens one connection, and keeps it to its
    /// end. `on_event` gets every event of allot.h, and PMIX_ERR_LOST_CONNECTION.
    /// The URI may have a host name in place of its address. If $ALLOT_SECRET is set, the server is
    /// given proof of it. Changes PMIX_ variables of the environment. Throws Unreachable.
    static Connection& open(const std::string& uri, Callback on_event = {});
    /// The URI that `open` was given. Throws std::logic_error before that has succeeded.
    static const std::string& server_uri();

    void allocate(pmix_alloc_directive_t directive, InfoArray request, Callback done);
    void query(std::vector<std::string> keys, InfoArray qualifiers, Callback done);

    std::future<Reply> allocate(pmix_alloc_directive_t directive, InfoArray request);
    std::future<Reply> query(std::string key, InfoArray qualifiers = {});

    /// The name that the server gave this process.
    const pmix_proc_t& self() const { return self_; }

private:
    /// What PMIx may read until it has answered.
    struct Call {
        InfoArray infos;
        std::vector<std::string> keys;
        std::vector<char*> key_list;
        pmix_query_t query{};
        Callback done;
    };

    Connection() = default;
    static Connection& instance();

    pmix_status_t connect(const std::string& uri);
    void start(std::unique_ptr<Call> call, const std::function<pmix_status_t(Call&)>& send);
    void finish(const Call* call, pmix_status_t status, Infos infos);
    void fail_all();

    static void on_reply(pmix_status_t status, pmix_info_t* infos, std::size_t size, void* call,
                         pmix_release_cbfunc_t release, void* release_data);
    static void on_event(std::size_t handler, pmix_status_t code, const pmix_proc_t* source,
                         pmix_info_t* infos, std::size_t size, pmix_info_t* results,
                         std::size_t result_count, pmix_event_notification_cbfunc_fn_t handled,
                         void* handled_data);

    pmix_proc_t self_{};
    std::string server_uri_;
    Callback on_event_;
    std::mutex mutex_;
    std::unordered_map<const Call*, std::unique_ptr<Call>> calls_;
    bool lost_ = false;
};

/// A callback that keeps its answer for the future.
std::pair<Connection::Callback, std::future<Reply>> promised_reply();

} // namespace allot::pmix

#include "tools/pmix/connection.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"
#include "tools/net/sockets.hpp"
#include "tools/pmix/libpmix.hpp"
#include "tools/process/signals.hpp"
#include "tools/secret/secret.hpp"

#include <fmt/core.h>
#include <pmix.h>
#include <pmix_tool.h>

#include <array>
#include <csignal>
#include <thread>
#include <utility>

namespace allot::pmix {
namespace {

constexpr std::chrono::seconds time_to_connect{30};

const pmix_info_t* find_nested(Infos infos, std::string_view key) {
    if (const pmix_info_t* found = find_info(infos, key))
        return found;
    for (const pmix_info_t& info : infos)
        if (key_of(info) == PMIX_QUERY_RESULTS)
            if (const pmix_info_t* found = find_info(read_infos(info), key))
                return found;
    return nullptr;
}

Info copy_of_entry(const pmix_info_t& info) {
    const pmix_value_t& from = info.value;
    if (from.type == PMIX_DATA_ARRAY && from.data.darray != nullptr &&
        from.data.darray->type == PMIX_INFO)
        return {key_of(info), copy_of(read_infos(info))};
    // libpmix unpacks a regex without its size, and then cannot copy it.
    if (from.type == PMIX_REGEX && from.data.bo.bytes != nullptr) {
        const auto text = std::make_shared<std::string>(read_regex(info));
        return {key_of(info), {PMIX_REGEX, {.bo = {text->data(), text->size() + 1}}}, text};
    }
    const std::shared_ptr<pmix_value_t> value(new pmix_value_t{}, [](pmix_value_t* owned) {
        PMIx_Value_destruct(owned);
        delete owned;
    });
    PMIx_Value_xfer(value.get(), &from);
    return {key_of(info), *value, value};
}

void prepare_environment() {
    // Started by a launcher, this process would otherwise pose as one of that job's ranks.
    for (const char* name : {"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SECURITY_MODE"})
        unsetenv(name);
    // Otherwise a lost server is reported a second late.
    setenv("PMIX_MCA_pmix_event_caching_window", "0", 1);
}

/// libpmix takes only numeric addresses in a URI.
std::string with_numeric_address(std::string uri) {
    constexpr std::string_view scheme = ";tcp4://";
    if (uri.find(scheme) == std::string::npos)
        return uri;
    const std::size_t start = uri.find(scheme) + scheme.size();
    const std::string host = uri.substr(start, uri.find(':', start) - start);
    try {
        return uri.replace(start, host.size(), net::resolve(host));
    } catch (const std::runtime_error& error) {
        throw Unreachable(error.what());
    }
}

InfoArray settings_for(const std::string& uri) {
    InfoArray settings{{PMIX_SERVER_URI, with_numeric_address(uri)}};
    // libpmix puts the attributes that it does not know into its greeting.
    if (const std::string secret = secret::secret_from_environment(); !secret.empty())
        settings.add(secret::proof_key, secret::make_proof(secret, server_name_in(uri)));
    return settings;
}

} // namespace

std::pair<Connection::Callback, std::future<Reply>> promised_reply() {
    auto promise = std::make_shared<std::promise<Reply>>();
    return {[promise](pmix_status_t status, Infos infos) {
                promise->set_value({status, copy_of(infos)});
            },
            promise->get_future()};
}

void require(pmix_status_t status, std::string_view what) {
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED)
        throw std::runtime_error(fmt::format("{} ({})", what, PMIx_Error_string(status)));
}

std::string server_name_in(const std::string& uri) {
    return uri.substr(0, uri.find(';'));
}

InfoArray copy_of(Infos infos) {
    InfoArray copy;
    copy.reserve(infos.size());
    for (const pmix_info_t& info : infos) {
        const Info entry = copy_of_entry(info);
        copy.add(is_required(info) ? entry.required() : entry);
    }
    return copy;
}

const pmix_info_t* Reply::find(std::string_view key) const {
    return find_nested(infos, key);
}

std::string Reply::text(std::string_view key) const {
    const pmix_info_t* info = find(key);
    if (info == nullptr)
        return "";
    return info->value.type == PMIX_STRING ? std::string(read_text(*info))
                                           : std::to_string(read_integer(*info));
}

std::optional<std::int64_t> Reply::integer(std::string_view key) const {
    return to_integer(text(key));
}

std::optional<double> Reply::seconds_left() const {
    return to_number(text(PMIX_TIME_REMAINING));
}

std::string Reply::allocation() const {
    const std::string id = text(PMIX_ALLOC_ID);
    return id.substr(0, id.find('.'));
}

/// Never destroyed, since PMIx's thread runs on while the process exits.
Connection& Connection::instance() {
    static auto* const connection = new Connection;
    return *connection;
}

Connection& Connection::open(const std::string& uri, Callback on_event) {
    if (uri.find(";tcp") == std::string::npos)
        throw Unreachable(fmt::format("{} is not the URI of a PMIx server", quote(uri)));
    prepare_environment();
    instance().on_event_ = std::move(on_event);

    // PMIx_tool_init never returns if the server stalls or dies at the wrong moment.
    std::packaged_task attempt([uri] {
        // PMIx's thread inherits this, and so takes no signal of the program's, nor SIGPIPE.
        process::block_all_signals();
        return instance().connect(uri);
    });
    std::future<pmix_status_t> outcome = attempt.get_future();
    std::thread(std::move(attempt)).detach();
    if (outcome.wait_for(time_to_connect) == std::future_status::timeout)
        throw Unreachable(fmt::format("the server at {} did not answer within {} seconds",
                                      quote(uri), time_to_connect.count()));
    if (const pmix_status_t status = outcome.get(); status != PMIX_SUCCESS)
        throw Unreachable(fmt::format("the server at {} is gone, or does not admit you ({})",
                                      quote(uri), PMIx_Error_string(status)));
    instance().server_uri_ = uri;
    return instance();
}

const std::string& Connection::server_uri() {
    if (instance().server_uri_.empty())
        throw std::logic_error("no connection is open yet");
    return instance().server_uri_;
}

pmix_status_t Connection::connect(const std::string& uri) {
    const InfoArray settings = settings_for(uri);
    const pmix_status_t status = PMIx_tool_init(&self_, settings.data(), settings.size());
    if (status != PMIX_SUCCESS)
        return status;
    std::array codes{PMIX_ERR_LOST_CONNECTION, ALLOT_EVENT_WARNING, ALLOT_EVENT_EXPIRED,
                     ALLOT_EVENT_STOP_STEP,    ALLOT_EVENT_WAITING, ALLOT_EVENT_PREEMPTED,
                     ALLOT_EVENT_SHRINK,       ALLOT_EVENT_OFFER,   ALLOT_EVENT_NODES_LOST};
    const pmix_status_t handler = PMIx_Register_event_handler(codes.data(), codes.size(), nullptr,
                                                              0, on_event, nullptr, nullptr);
    return handler < 0 ? handler : PMIX_SUCCESS;
}

void Connection::allocate(pmix_alloc_directive_t directive, InfoArray request, Callback done) {
    auto call = std::make_unique<Call>(Call{.infos = std::move(request), .done = std::move(done)});
    start(std::move(call), [directive](Call& kept) {
        return PMIx_Allocation_request_nb(directive, kept.infos.data(), kept.infos.size(), on_reply,
                                          &kept);
    });
}

void Connection::query(std::vector<std::string> keys, InfoArray qualifiers, Callback done) {
    auto call = std::make_unique<Call>(
        Call{.infos = std::move(qualifiers), .keys = std::move(keys), .done = std::move(done)});
    for (std::string& key : call->keys)
        call->key_list.push_back(key.data());
    call->key_list.push_back(nullptr);
    call->query = {call->key_list.data(), call->infos.data(), call->infos.size()};
    start(std::move(call),
          [](Call& kept) { return PMIx_Query_info_nb(&kept.query, 1, on_reply, &kept); });
}

std::future<Reply> Connection::allocate(pmix_alloc_directive_t directive, InfoArray request) {
    auto [done, reply] = promised_reply();
    allocate(directive, std::move(request), std::move(done));
    return std::move(reply);
}

std::future<Reply> Connection::query(std::string key, InfoArray qualifiers) {
    auto [done, reply] = promised_reply();
    query({std::move(key)}, std::move(qualifiers), std::move(done));
    return std::move(reply);
}

void Connection::start(std::unique_ptr<Call> call,
                       const std::function<pmix_status_t(Call&)>& send) {
    Call& kept = *call;
    std::unique_lock lock(mutex_);
    const bool lost = lost_;
    calls_.emplace(&kept, std::move(call));
    lock.unlock();
    if (const pmix_status_t status = lost ? PMIX_ERR_UNREACH : send(kept); status != PMIX_SUCCESS)
        finish(&kept, status, {});
}

void Connection::finish(const Call* call, pmix_status_t status, Infos infos) {
    std::unique_lock lock(mutex_);
    const auto entry = calls_.extract(call);
    lock.unlock();
    if (entry && entry.mapped()->done)
        entry.mapped()->done(status, infos);
}

/// The calls stay, without their callbacks, because PMIx may still hold their data.
void Connection::fail_all() {
    std::vector<Callback> waiting;
    std::unique_lock lock(mutex_);
    lost_ = true;
    for (const auto& [key, call] : calls_)
        if (call->done)
            waiting.push_back(std::exchange(call->done, nullptr));
    lock.unlock();
    for (const Callback& done : waiting)
        done(PMIX_ERR_UNREACH, {});
}

void Connection::on_reply(pmix_status_t status, pmix_info_t* infos, std::size_t size, void* call,
                          pmix_release_cbfunc_t release, void* release_data) {
    // On losing its server, PMIx hands each call an empty reply, which some releases try to read.
    if (status == PMIX_ERR_UNPACK_READ_PAST_END_OF_BUFFER || status == PMIX_ERR_COMM_FAILURE)
        status = PMIX_ERR_UNREACH;
    instance().finish(static_cast<Call*>(call), status, infos_of(infos, size));
    if (release != nullptr)
        release(release_data);
}

void Connection::on_event(std::size_t /*handler*/, pmix_status_t code,
                          const pmix_proc_t* /*source*/, pmix_info_t* infos, std::size_t size,
                          pmix_info_t* /*results*/, std::size_t /*result_count*/,
                          pmix_event_notification_cbfunc_fn_t handled, void* handled_data) {
    const bool is_genuine = !is_raised_by_peer(infos_of(infos, size));
    if (is_genuine && code == PMIX_ERR_LOST_CONNECTION)
        instance().fail_all();
    if (is_genuine && instance().on_event_)
        instance().on_event_(code, infos_of(infos, size));
    if (handled != nullptr)
        handled(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, handled_data);
}

} // namespace allot::pmix

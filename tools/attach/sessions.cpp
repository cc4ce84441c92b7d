#include "tools/attach/sessions.hpp"

#include "attrs/keys.hpp"
#include "attrs/replies.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/pmix/libpmix.hpp"
#include "tools/relay/delegation.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <atomic>
#include <future>

namespace allot::attach {
namespace {

constexpr std::chrono::seconds time_to_answer{10};
/// Sessions that PRRTE made before allotd attached, or refused to make, put the guess out by so
/// many.
constexpr SessionId max_guess_error = 256;

/// Far above the numbers that PRRTE gives out.
std::atomic<SessionId> next_own_session{SessionId{1} << 30};

struct Order {
    InfoArray attributes;
    std::promise<pmix::Reply> reply;
};

/// PMIx_Session_control, which libpmix 4 lacks.
pmix::Reply send(SessionId session, InfoArray attributes) {
    using Control =
        pmix_status_t(SessionId, const pmix_info_t*, std::size_t, pmix_info_cbfunc_t, void*);
    auto* control = reinterpret_cast<Control*>(dlsym(RTLD_DEFAULT, "PMIx_Session_control"));
    if (control == nullptr)
        throw std::runtime_error("this libpmix has no PMIx_Session_control");
    const auto answered = [](pmix_status_t status, pmix_info_t* infos, std::size_t size, void* data,
                             pmix_release_cbfunc_t release, void* release_data) noexcept {
        const std::unique_ptr<Order> done{static_cast<Order*>(data)};
        done->reply.set_value({status, pmix::copy_of(infos_of(infos, size))});
        if (release != nullptr)
            release(release_data);
    };
    auto* order = new Order{std::move(attributes)};
    std::future<pmix::Reply> reply = order->reply.get_future();
    const pmix_status_t status =
        control(session, order->attributes.data(), order->attributes.size(), answered, order);
    if (status != PMIX_SUCCESS) {
        delete order;
        return {status};
    }
    if (reply.wait_for(time_to_answer) == std::future_status::timeout)
        throw std::runtime_error("PRRTE does not answer");
    return reply.get();
}

/// Sets a flag to the value that it has anyway, since the answer names the allocation.
bool belongs_to(SessionId session, const std::string& allocation_id) {
    const pmix::Reply reply = send(session, {{"pmix.ssn.sep", false}});
    if (reply.status != PMIX_ERR_NOT_FOUND)
        pmix::require(reply.status, "PRRTE does not say which sessions it has");
    return reply.text(PMIX_ALLOC_ID) == allocation_id;
}

SessionId instantiate(InfoArray attributes) {
    const SessionId session = next_own_session++;
    pmix::require(send(session, std::move(attributes.add("pmix.ssn.inst", true))).status,
                  "PRRTE does not make a session");
    return session;
}

} // namespace

bool has_elastic_dvm() {
    static const bool has = !pmix::loaded_version().is_before(7);
    return has;
}

std::string names_of(const NodeSlots& nodes) {
    std::string text;
    for (const auto& node : nodes)
        text += (text.empty() ? "" : ",") + node.first;
    return text;
}

std::string with_slots(const NodeSlots& nodes) {
    std::string text;
    for (const auto& [name, slots] : nodes)
        text += fmt::format("{}{}:{}", text.empty() ? "" : ",", name, slots);
    return text;
}

std::optional<SessionId> find_session(const std::string& allocation_id, SessionId guess) {
    for (SessionId error = 0; error <= max_guess_error; ++error) {
        if (belongs_to(guess + error, allocation_id))
            return guess + error;
        if (error > 0 && error < guess && belongs_to(guess - error, allocation_id))
            return guess - error;
    }
    return std::nullopt;
}

SessionId create_session(const std::string& allocation_id, const pmix_proc_t& owner,
                         const NodeSlots& nodes) {
    InfoArray attributes{{PMIX_ALLOC_ID, allocation_id}, {relay::key_requestor, owner}};
    if (!nodes.empty())
        attributes.add(PMIX_ALLOC_NODE_LIST, with_slots(nodes));
    return instantiate(std::move(attributes));
}

void terminate_session(SessionId session) {
    // With any other inheritance, PRRTE would keep the nodes for its other jobs.
    const Info no_inheritance{key_inheritance, pmix_value_t{PMIX_UINT8, {.uint8 = 1}}};
    pmix::require(send(session, {{"pmix.ssn.xtend", true}, no_inheritance}).status,
                  "PRRTE does not change the session");
    pmix::require(send(session, {{"pmix.ssn.terminate", true}}).status,
                  "PRRTE does not end the session");
}

/// No order removes nodes, but a session can be made of them and ended.
void remove_nodes(const NodeSlots& nodes) {
    if (!nodes.empty())
        terminate_session(instantiate({{PMIX_ALLOC_NODE_LIST, with_slots(nodes)}}));
}

/// In a server, PMIx_Notify_event reaches only its own clients. This calls the function that it
/// uses in a tool. That is not a public one, so it is called only in the release that was tried.
void notify_through_dvm(pmix_status_t event, const pmix_proc_t& target, InfoArray details) {
    using Notify = pmix_status_t(pmix_status_t, const pmix_proc_t*, pmix_data_range_t,
                                 const pmix_info_t*, std::size_t, pmix_op_cbfunc_t, void*, bool);
    auto* notify_server =
        reinterpret_cast<Notify*>(dlsym(RTLD_DEFAULT, "pmix_notify_server_of_event"));
    if (notify_server == nullptr || !has_elastic_dvm() || !pmix::loaded_version().is_before(8))
        return;
    details.append({{PMIX_EVENT_CUSTOM_RANGE, target},
                    {PMIX_EVENT_DO_NOT_CACHE, true},
                    {PMIX_EVENT_NON_DEFAULT, true}});
    on_progress_thread([=] {
        notify_server(
            event, nullptr, PMIX_RANGE_CUSTOM, details.data(), details.size(),
            [](pmix_status_t, void*) {}, nullptr, false);
    });
}

} // namespace allot::attach

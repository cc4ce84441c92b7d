// The far end of tools/batch/pmix/parent.hpp: a PMIx tool that holds one allocation of a parent.

#include "include/allot.h"
#include "matcher/graph/edit.hpp"
#include "matcher/graph/json.hpp"
#include "matcher/read/gather.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/workers.hpp"
#include "tools/cli/job/commands.hpp"
#include "tools/client/find_server.hpp"
#include "tools/pmix/connection.hpp"

#include <fmt/core.h>
#include <pmix.h>

#include <csignal>
#include <ctime>
#include <iostream>
#include <thread>

namespace allot::cli {
namespace {

constexpr std::chrono::seconds parent_patience{5};
/// Stand for the nodes of a scheduler that cannot list them.
constexpr std::string_view unnamed_nodes = "unnamed[0-1023]";

struct BorrowSettings {
    std::string server;
    std::string nodes;
    std::string among;
    std::vector<std::string> attributes;
};

void say(const Json& message) {
    fmt::print("{}\n", json_text(message));
    std::fflush(stdout);
}

/// Any thread may end the process so. PMIx cannot be finalized safely, and need not be.
[[noreturn]] void quit(std::string_view reason) {
    fmt::print(stderr, "allot borrow: {}\n", reason);
    std::_Exit(exit_failure);
}

/// The best guess at nodes that a scheduler does not describe.
std::string like_this_host(std::string_view hostlist) {
    const HostTopology model = this_host();
    Json nodes{{"hosts", hostlist}, {"xml", model.xml}};
    return json_text(Json{{"version", 1}, {"nodes", std::move(nodes)}});
}

class Borrowing {
public:
    explicit Borrowing(const std::string& server)
        : parent_(pmix::Connection::open(client::find_server(server), on_event)) {}

    std::string offer() {
        const std::optional<Cluster> cluster = parent_cluster();
        return cluster ? to_json(*cluster) : like_this_host(unnamed_nodes);
    }

    void acquire(const BorrowSettings& settings) {
        InfoArray request{{PMIX_ALLOC_NUM_NODES, settings.nodes},
                          {PMIX_ALLOC_REQ_ID, name_},
                          {ALLOT_EXCLUSIVE, true},
                          {ALLOT_EPHEMERAL, true},
                          {ALLOT_WATCH, true}};
        if (!settings.among.starts_with(unnamed_nodes.substr(0, unnamed_nodes.find('['))))
            request.add(ALLOT_REQUIRES, "host:" + settings.among);
        for (std::string_view value : settings.attributes) {
            const std::string_view key = take_until(value, '=');
            request.add(key, value);
        }
        const pmix::Reply grant = parent_.allocate(PMIX_ALLOC_NEW, std::move(request)).get();
        if (!grant.ok())
            quit(fmt::format("the parent refused: {}", why_refused(grant.status)));
        {
            const std::scoped_lock lock(mutex_);
            id_ = grant.text(PMIX_ALLOC_ID);
        }
        const std::string nodes = grant.text(PMIX_ALLOC_NODE_LIST);
        const double left = time_left().seconds_left().value_or(UINT32_MAX);
        say({{"granted", nodes},
             {"description", describe(nodes)},
             {"deadline", left < UINT32_MAX ? static_cast<double>(std::time(nullptr)) + left : 0}});
    }

    /// No event says that an operator has released the allocation.
    [[noreturn]] void watch() {
        while (true) {
            std::this_thread::sleep_for(parent_patience);
            if (time_left().status == PMIX_ERR_NOT_FOUND)
                quit("the parent has ended the allocation");
        }
    }

    /// Obeys standard input, and at its end releases all, or withdraws the request by leaving.
    [[noreturn]] void obey() {
        for (std::string nodes; std::getline(std::cin, nodes);)
            if (const pmix::Reply reply = release({{PMIX_ALLOC_NODE_LIST, nodes}}).get();
                !reply.ok())
                fmt::print(stderr, "cannot release {}: {}\n", nodes,
                           PMIx_Error_string(reply.status));
        if (!id().empty())
            release({}).wait_for(parent_patience);
        std::_Exit(exit_ok);
    }

private:
    static void on_event(pmix_status_t event, Infos infos) {
        const pmix::Reply details{event, pmix::copy_of(infos)};
        if (event == ALLOT_EVENT_WAITING)
            say({{"waiting", details.text(ALLOT_REASON)}});
        else if (event == ALLOT_EVENT_NODES_LOST)
            say({{"lost", details.text(PMIX_ALLOC_NODE_LIST)}, {"reason", "taken by the parent"}});
        else if (event == ALLOT_EVENT_EXPIRED || event == ALLOT_EVENT_PREEMPTED)
            quit("the parent has taken the allocation back");
        else if (event == PMIX_ERR_LOST_CONNECTION)
            quit("the connection to the parent is lost");
    }

    std::optional<Cluster> parent_cluster() {
        const pmix::Reply state = parent_.query(ALLOT_QUERY_STATE).get();
        if (!state.ok())
            return std::nullopt;
        return cluster_from_json(
            json_text(parse_json(state.text(ALLOT_QUERY_STATE)).at("cluster")));
    }

    std::string describe(const std::string& hostlist) {
        const std::optional<Cluster> cluster = parent_cluster();
        if (!cluster)
            return like_this_host(hostlist);
        const batch::Nodes granted = batch::nodes_in(hostlist);
        std::vector<LocationId> others = cluster->hosts();
        std::erase_if(others,
                      [&](auto id) { return granted.contains(cluster->location(id).name); });
        return to_json(without_hosts(*cluster, others));
    }

    std::string why_refused(pmix_status_t status) {
        const std::string text =
            parent_.query(PMIX_QUERY_ALLOC_STATUS, {{PMIX_ALLOC_REQ_ID, name_}})
                .get()
                .text(PMIX_QUERY_ALLOC_STATUS);
        return text.empty() ? PMIx_Error_string(status) : text;
    }

    pmix::Reply time_left() {
        return parent_.query(PMIX_TIME_REMAINING, {{PMIX_ALLOC_ID, id()}}).get();
    }

    std::future<pmix::Reply> release(InfoArray request) {
        return parent_.allocate(PMIX_ALLOC_RELEASE, std::move(request.add(PMIX_ALLOC_ID, id())));
    }

    std::string id() {
        const std::scoped_lock lock(mutex_);
        return id_;
    }

    pmix::Connection& parent_;
    const std::string name_ = fmt::format("nested-{}", parent_.self().nspace);
    std::mutex mutex_;
    std::string id_;
};

[[noreturn]] void run(const BorrowSettings& settings) {
    Borrowing borrowing(settings.server);
    try {
        if (settings.nodes.empty()) {
            say({{"offer", borrowing.offer()}});
            std::_Exit(exit_ok);
        }
        // When the child instance dies, the end of the input releases the nodes.
        std::signal(SIGTERM, SIG_IGN);
        std::thread(&Borrowing::obey, &borrowing).detach();
        borrowing.acquire(settings);
        borrowing.watch();
    } catch (const std::exception& error) {
        quit(error.what());
    }
}

} // namespace

Command borrow_command() {
    const auto settings = std::make_shared<BorrowSettings>();
    return {.name = "borrow",
            .summary = "Hold nodes of a parent scheduler; an instance with --parent runs this",
            .options = {{"--server", "URI|FILE", "The parent", &settings->server, true},
                        {"--nodes", "RANGE", "How many; without it, print what the parent has",
                         &settings->nodes},
                        {"--among", "HOSTS", "The nodes to choose from", &settings->among},
                        {"--attribute", "KEY=VALUE", "More for the request; repeatable",
                         &settings->attributes}},
            .run = [settings]() -> int { run(*settings); }};
}

} // namespace allot::cli

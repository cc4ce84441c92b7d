// The commands that ask allotd to change something.

#include "attrs/keys.hpp"
#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/remote/credentials.hpp"
#include "tools/cli/remote/flags.hpp"
#include "tools/cli/remote/keeper.hpp"
#include "tools/cli/remote/session.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace allot::cli {
namespace {

using host::Reply;
using Json = nlohmann::ordered_json;

struct Arguments : RemoteArguments {
    RequestFlags flags;
    std::string id;
    std::string name = fmt::format("allot-{}", getpid());
    std::string key_file;
    std::string hosts;
    std::string reason;
    bool dry_run = false;
    bool ephemeral = false;
    bool no_wait = false;

    void add_key(InfoArray& request) const {
        if (const std::string key = operator_key(key_file); !key.empty())
            request.add(ALLOT_KEY, key);
    }

    InfoArray attributes() const {
        InfoArray all = flags.attributes();
        if (ephemeral)
            all.add(ALLOT_EPHEMERAL, true);
        // A priority above the queue's own takes the key.
        if (find_info(all, ALLOT_PRIORITY))
            add_key(all);
        if (no_wait)
            all.add(key_not_waiting, true);
        return all;
    }

    Option id_option() { return {"ID", "", "The allocation's number, or its whole id", &id, true}; }
    Option key_option() {
        return {"--key-file", "FILE", "The operator's key (default: that of your own allotd)",
                &key_file};
    }
};

std::vector<Option> joined(std::initializer_list<std::vector<Option>> sets) {
    std::vector<Option> options;
    for (const std::vector<Option>& set : sets)
        options.insert(options.end(), set.begin(), set.end());
    return options;
}

std::int64_t count_in(const Reply& reply, const char* key) {
    return to_integer(reply.text(key)).value_or(0);
}

/// "allocation 17 has 2 nodes (n[0-1]), 72 CPUs, 2 slots"
std::string summary_of(const Reply& reply) {
    const std::string nodes = reply.text(PMIX_ALLOC_NODE_LIST);
    return fmt::format("allocation {} has {}{}, {}, {}", number_of(reply.text(PMIX_ALLOC_ID)),
                       counted(count_in(reply, PMIX_ALLOC_NUM_NODES), "node"),
                       nodes.empty() ? "" : " (" + fold_hostlist(split(nodes, ',')) + ")",
                       counted(count_in(reply, PMIX_ALLOC_NUM_CPUS), "CPU"),
                       counted(count_in(reply, PMIX_NUM_SLOTS), "slot"));
}

Json json_of(const Reply& reply, std::string_view status, const std::string& id) {
    const std::string nodes = reply.text(PMIX_ALLOC_NODE_LIST);
    const std::string cpus = reply.text(PMIX_ALLOC_CPU_LIST);
    return {{"status", status},
            {"id", id},
            {"nodes", split(nodes, ',')},
            {"cpus", count_in(reply, PMIX_ALLOC_NUM_CPUS)},
            {"cpu_lists", split(cpus, ';')},
            {"slots", count_in(reply, PMIX_NUM_SLOTS)}};
}

int explain(const Arguments& arguments, const InfoArray& request) {
    Json answer = Json::parse(Session(arguments.server).ask(ALLOT_QUERY_EXPLAIN, request));
    const std::string verdict = answer.at("verdict");
    const std::string detail = verdict == "granted" ? answer.value("nodes", "")
                                                    : in_terms_of_flags(answer.value("reason", ""));
    answer["status"] = verdict;
    answer.erase("verdict");
    if (arguments.json)
        print_json(answer);
    else
        fmt::print("{}: {}\n", verdict == "granted" ? "would be granted" : verdict,
                   without_controls(detail));
    const std::map<std::string, int> codes{{"granted", exit_ok},
                                           {"busy", exit_busy},
                                           {"impossible", exit_impossible},
                                           {"undecided", exit_undecided},
                                           {"invalid", exit_invalid}};
    return codes.at(verdict);
}

/// The answer to --no-wait has no nodes if the request waits.
bool has_nodes(const Reply& reply) {
    return reply.find(PMIX_ALLOC_NUM_NODES) != nullptr;
}

/// Returns the whole id.
std::string allocate_in(Session& session, const Arguments& arguments, const InfoArray& request) {
    const Reply reply = session.request(PMIX_ALLOC_NEW, request, arguments.name);
    if (!reply.ok())
        session.throw_refusal(reply.status, arguments.name);
    std::string id = reply.text(PMIX_ALLOC_ID);
    remember_id(id);
    if (arguments.json) {
        print_json(json_of(reply, has_nodes(reply) ? "granted" : "pending", id));
    } else {
        fmt::print(stderr, "{}\n",
                   has_nodes(reply) ? summary_of(reply)
                                    : fmt::format("request {} is waiting", number_of(id)));
        fmt::print("{}\n", id);
    }
    return id;
}

bool is_held_or_waiting(Session& session, const std::string& id) {
    const Json list = Json::parse(session.ask(ALLOT_QUERY_LIST, {{PMIX_ALLOC_ID, number_of(id)}}));
    return !list.at("allocations").empty() || !list.at("waiting").empty();
}

int allocate_for_shell(Keeper& keeper, const Arguments& arguments, const InfoArray& request) {
    // No event says that an allocation was released, and a shell can last for weeks.
    constexpr std::chrono::minutes between_checks{1};
    Session session(arguments.server);
    const std::string id = allocate_in(session, arguments, request);
    keeper.detach();
    while (!keeper.shell_ends_within(between_checks))
        if (!is_held_or_waiting(session, id))
            return exit_ok;
    return exit_ok;
}

int allocate(const Arguments& arguments) {
    const InfoArray request = arguments.attributes();
    if (arguments.dry_run)
        return explain(arguments, request);
    if (arguments.ephemeral)
        return Keeper::run(
            [&](Keeper& keeper) { return allocate_for_shell(keeper, arguments, request); });
    Session session(arguments.server);
    allocate_in(session, arguments, request);
    return exit_ok;
}

/// Proves the right to `arguments.id` by the whole id if that is known, or else by the operator's
/// key. A remembered id can be stale, since a daemon that keeps no state reuses numbers.
Reply request_as_holder(Session& session, const Arguments& arguments,
                        pmix_alloc_directive_t directive, const std::string& name) {
    const InfoArray request = arguments.attributes();
    const auto send = [&](InfoArray proof) {
        return session.request(directive, std::move(proof.append(request)), name);
    };
    if (const std::string whole = recall_id(arguments.id); whole.find('.') != std::string::npos) {
        Reply reply = send({{PMIX_ALLOC_ID, whole}});
        if (reply.status != PMIX_ERR_NO_PERMISSIONS || whole == arguments.id)
            return reply;
    }
    InfoArray proof{{PMIX_ALLOC_ID, arguments.id}};
    arguments.add_key(proof);
    return send(proof);
}

int change(const Arguments& arguments, pmix_alloc_directive_t directive) {
    const std::string number = number_of(arguments.id);
    Session session(arguments.server);
    const Reply reply = request_as_holder(session, arguments, directive, arguments.name);
    if (!reply.ok())
        session.throw_refusal(reply.status, arguments.name);
    const bool has_ended = !has_nodes(reply);
    if (has_ended)
        forget_id(number);
    if (arguments.json)
        print_json(
            json_of(reply, directive == PMIX_ALLOC_RELEASE ? "released" : "granted", number));
    else if (has_ended)
        fmt::print("allocation {} has ended\n", number);
    else
        fmt::print("{}\n", summary_of(reply));
    return exit_ok;
}

/// A cancellation goes without a name, which would be taken for that of the request to cancel.
int cancel(const Arguments& arguments) {
    const std::string number = number_of(arguments.id);
    Session session(arguments.server);
    const Reply reply = request_as_holder(session, arguments, ALLOT_CANCEL, "");
    if (reply.status == PMIX_ERR_NOT_FOUND)
        throw Failure(exit_not_found, fmt::format("no request {} is waiting", number));
    if (!reply.ok())
        session.throw_refusal(reply.status, "");
    if (arguments.json)
        print_json({{"status", "cancelled"}, {"id", number}});
    else
        fmt::print("request {} is cancelled\n", number);
    return exit_ok;
}

int drain(const Arguments& arguments, pmix_alloc_directive_t directive, std::string_view done) {
    Session session(arguments.server);
    InfoArray request{{PMIX_ALLOC_NODE_LIST, arguments.hosts}};
    arguments.add_key(request);
    if (!arguments.reason.empty())
        request.add(ALLOT_REASON, arguments.reason);
    if (const Reply reply = session.request(directive, request, arguments.name); !reply.ok())
        session.throw_refusal(reply.status, arguments.name);
    if (arguments.json)
        print_json({{"status", done}, {"nodes", expand_hostlist(arguments.hosts)}});
    else
        fmt::print("{} {}\n", done, arguments.hosts);
    return exit_ok;
}

} // namespace

Command alloc_command() {
    const auto arguments = std::make_shared<Arguments>();
    return arguments->complete({
        .name = "alloc",
        .summary = "Ask allotd for resources, wait for them, and print the allocation's id",
        .options = joined(
            {arguments->flags.resource_options(),
             arguments->flags.order_options(),
             arguments->flags.yield_options(),
             arguments->flags.wait_options(),
             {{"--no-wait", "", "Print the id now, and let the request wait on",
               &arguments->no_wait},
              {"--ephemeral", "", "Release it when the calling shell ends", &arguments->ephemeral},
              {"-J,--name", "NAME", "A name for listings and `allot why`", &arguments->name},
              {"--dry-run", "", "Say what would happen", &arguments->dry_run},
              arguments->key_option()}}),
        .examples = {"allot alloc -N 2 -t 1h", "allot alloc -n 8 -c 4 -g 1 --mem 16G",
                     "allot alloc -N 15 --slot 4,c=1,g=1 --slot c=1+",
                     "allot alloc -N 4-16 --elastic --near switch",
                     "allot alloc -N 8 --begin 22:00 --after 17 --no-wait",
                     "allot alloc --dry-run --requires gpus=4 -N 100",
                     "allot alloc --json job.yaml"},
        .run = [arguments] { return allocate(*arguments); },
    });
}

Command extend_command() {
    const auto arguments = std::make_shared<Arguments>();
    return arguments->complete({
        .name = "extend",
        .summary = "Add resources or time to an allocation",
        .options = joined({{arguments->id_option()},
                           arguments->flags.resource_options(),
                           arguments->flags.order_options(),
                           arguments->flags.wait_options(),
                           {arguments->key_option()}}),
        .examples = {"allot extend 17 -N 2", "allot extend 17 -t 30m",
                     "allot extend 17 --slot 2,g=1,label=late --immediate"},
        .run = [arguments] { return change(*arguments, PMIX_ALLOC_EXTEND); },
    });
}

Command release_command() {
    const auto arguments = std::make_shared<Arguments>();
    return arguments->complete({
        .name = "release",
        .summary = "Give back, or lend, all or part of an allocation",
        .options = joined(
            {{arguments->id_option()}, arguments->flags.part_options(), {arguments->key_option()}}),
        .examples = {"allot release 17", "allot release 17 --nodelist 'n[2-3]'",
                     "allot release 17 -N 1 --lend 10m"},
        .run = [arguments] { return change(*arguments, PMIX_ALLOC_RELEASE); },
    });
}

Command reacquire_command() {
    const auto arguments = std::make_shared<Arguments>();
    return arguments->complete({
        .name = "reacquire",
        .summary = "Get back what an allocation has lent",
        .options = joined(
            {{arguments->id_option()}, arguments->flags.wait_options(), {arguments->key_option()}}),
        .examples = {"allot reacquire 17", "allot reacquire 17 --timeout 5m"},
        .run = [arguments] { return change(*arguments, PMIX_ALLOC_REAQUIRE); },
    });
}

Command cancel_command() {
    const auto arguments = std::make_shared<Arguments>();
    return arguments->complete({
        .name = "cancel",
        .summary = "End the wait of a request",
        .options = {{"ID", "", "Its number, as `allot status` shows it", &arguments->id, true},
                    arguments->key_option()},
        .examples = {"allot cancel 18"},
        .run = [arguments] { return cancel(*arguments); },
    });
}

Command drain_command() {
    const auto arguments = std::make_shared<Arguments>();
    return arguments->complete({
        .name = "drain",
        .summary = "Stop granting nodes; whoever holds them keeps them",
        .options = {{"HOSTS", "", "A host list", &arguments->hosts, true},
                    {"-r,--reason", "TEXT", "Why, for `allot status`", &arguments->reason},
                    arguments->key_option()},
        .examples = {"allot drain 'n[3,7]' --reason 'bad fan'"},
        .run = [arguments] { return drain(*arguments, ALLOT_DRAIN, "drained"); },
    });
}

Command undrain_command() {
    const auto arguments = std::make_shared<Arguments>();
    return arguments->complete({
        .name = "undrain",
        .summary = "Grant drained nodes again",
        .options = {{"HOSTS", "", "A host list", &arguments->hosts, true}, arguments->key_option()},
        .examples = {"allot undrain 'n[3,7]'"},
        .run = [arguments] { return drain(*arguments, ALLOT_UNDRAIN, "undrained"); },
    });
}

} // namespace allot::cli

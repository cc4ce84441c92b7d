// The commands that change an allocation, a waiting request or a node.

#include "include/allot.h"
#include "matcher/text/hostlist.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/remote/requests.hpp"
#include "tools/client/credentials.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace allot::cli {
namespace {

using pmix::Reply;

struct ChangeArguments : RequestArguments {
    std::string id;
    std::string hosts;
    std::string reason;
    std::vector<std::string> properties;

    Option id_option() { return {"ID", "", "The allocation's number, or its whole id", &id, true}; }
};

/// Proves the right to `arguments.id` by the whole id if that is known, or else by the operator's
/// key. A remembered id can be stale, since a daemon that keeps no state reuses numbers.
Reply request_as_holder(Session& session, const ChangeArguments& arguments,
                        pmix_alloc_directive_t directive, const std::string& name) {
    const InfoArray request = arguments.flags.attributes();
    const auto send = [&](const std::string& id) {
        InfoArray named{{PMIX_ALLOC_ID, id}};
        add_operator_key(named.append(request), arguments.flags.key_file());
        return session.request(directive, std::move(named), name);
    };
    if (const std::string whole = recall_id(arguments.id); whole.find('.') != std::string::npos) {
        Reply reply = send(whole);
        if (reply.status != PMIX_ERR_NO_PERMISSIONS || whole == arguments.id)
            return reply;
    }
    return send(arguments.id);
}

int change(const ChangeArguments& arguments, pmix_alloc_directive_t directive) {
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
int cancel(const ChangeArguments& arguments) {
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

int change_nodes(const ChangeArguments& arguments, pmix_alloc_directive_t directive,
                 std::string_view done, InfoArray request = {}) {
    Session session(arguments.server);
    request.add(PMIX_ALLOC_NODE_LIST, arguments.hosts);
    act_as_operator(request, arguments.flags.key_file());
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

/// `prefix` is "^" to remove the properties.
Command properties_command(Command command, const std::string& prefix, const std::string& help) {
    const auto arguments = std::make_shared<ChangeArguments>();
    command.options = all_options({{{"HOSTS", "", "A host list", &arguments->hosts, true},
                                    {"PROPERTY", "", help, &arguments->properties, true}},
                                   arguments->flags.key_options()});
    command.run = [arguments, prefix] {
        InfoArray request;
        for (const std::string& property : arguments->properties)
            request.add(ALLOT_PROPERTY, prefix + property);
        return change_nodes(*arguments, ALLOT_SET_PROPERTIES, "changed", std::move(request));
    };
    return arguments->complete(std::move(command));
}

} // namespace

Command extend_command() {
    const auto arguments = std::make_shared<ChangeArguments>();
    return arguments->complete({
        .name = "extend",
        .summary = "Add resources or time to an allocation",
        .options = all_options({{arguments->id_option()},
                                arguments->flags.resource_options(),
                                arguments->flags.order_options(),
                                arguments->flags.wait_options()}),
        .examples = {"allot extend 17 -N 2", "allot extend 17 -t 30m",
                     "allot extend 17 --slot 2,g=1,label=late --immediate"},
        .run = [arguments] { return change(*arguments, PMIX_ALLOC_EXTEND); },
    });
}

Command release_command() {
    const auto arguments = std::make_shared<ChangeArguments>();
    return arguments->complete({
        .name = "release",
        .summary = "Give back, or lend, all or part of an allocation",
        .options = all_options({{arguments->id_option()},
                                arguments->flags.part_options(),
                                arguments->flags.key_options()}),
        .examples = {"allot release 17", "allot release 17 --nodelist 'n[2-3]'",
                     "allot release 17 -N 1 --lend 10m"},
        .run = [arguments] { return change(*arguments, PMIX_ALLOC_RELEASE); },
    });
}

Command reacquire_command() {
    const auto arguments = std::make_shared<ChangeArguments>();
    return arguments->complete({
        .name = "reacquire",
        .summary = "Get back what an allocation has lent",
        .options = all_options({{arguments->id_option()},
                                arguments->flags.wait_options(),
                                arguments->flags.key_options()}),
        .examples = {"allot reacquire 17", "allot reacquire 17 --timeout 5m"},
        .run = [arguments] { return change(*arguments, PMIX_ALLOC_REAQUIRE); },
    });
}

Command cancel_command() {
    const auto arguments = std::make_shared<ChangeArguments>();
    return arguments->complete({
        .name = "cancel",
        .summary = "End the wait of a request",
        .options = all_options(
            {{{"ID", "", "Its number, as `allot status` shows it", &arguments->id, true}},
             arguments->flags.key_options()}),
        .examples = {"allot cancel 18"},
        .run = [arguments] { return cancel(*arguments); },
    });
}

Command drain_command() {
    const auto arguments = std::make_shared<ChangeArguments>();
    return arguments->complete({
        .name = "drain",
        .summary = "Stop granting nodes; whoever holds them keeps them",
        .options =
            all_options({{{"HOSTS", "", "A host list", &arguments->hosts, true},
                          {"-r,--reason", "TEXT", "Why, for `allot status`", &arguments->reason}},
                         arguments->flags.key_options()}),
        .examples = {"allot drain 'n[3,7]' --reason 'bad fan'"},
        .run = [arguments] { return change_nodes(*arguments, ALLOT_DRAIN, "drained"); },
    });
}

Command undrain_command() {
    const auto arguments = std::make_shared<ChangeArguments>();
    return arguments->complete({
        .name = "undrain",
        .summary = "Grant drained nodes again",
        .options = all_options({{{"HOSTS", "", "A host list", &arguments->hosts, true}},
                                arguments->flags.key_options()}),
        .examples = {"allot undrain 'n[3,7]'"},
        .run = [arguments] { return change_nodes(*arguments, ALLOT_UNDRAIN, "undrained"); },
    });
}

Command set_command() {
    return properties_command({.name = "set",
                               .summary = "Give nodes properties that requests can require",
                               .examples = {"allot set 'n[0-3]' burned_in image=rocky9"}},
                              "", "name, or name=value");
}

Command unset_command() {
    return properties_command({.name = "unset",
                               .summary = "Take properties from nodes",
                               .examples = {"allot unset n3 burned_in"}},
                              "^", "Its name");
}

} // namespace allot::cli

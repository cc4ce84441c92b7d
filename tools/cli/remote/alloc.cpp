#include "include/allot.h"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/remote/keeper.hpp"
#include "tools/cli/remote/requests.hpp"
#include "tools/client/credentials.hpp"

#include <fmt/core.h>

#include <map>

namespace allot::cli {
namespace {

using pmix::Reply;

struct AllocArguments : RequestArguments {
    bool dry_run = false;
};

int explain(const AllocArguments& arguments, InfoArray request) {
    Session session(arguments.server);
    add_operator_key(request, arguments.flags.key_file());
    OrderedJson answer = parse_ordered_json(session.ask(ALLOT_QUERY_EXPLAIN, request));
    const std::string verdict = answer.at("verdict");
    const std::string detail =
        verdict == "granted"
            ? answer.value("nodes", "")
            : worded_with_flags(reason_from_parts(answer.value("refusal", OrderedJson())));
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

/// Returns the whole id.
std::string allocate_in(Session& session, const AllocArguments& arguments, InfoArray request) {
    add_operator_key(request, arguments.flags.key_file());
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
    const OrderedJson list =
        parse_ordered_json(session.ask(ALLOT_QUERY_LIST, {{PMIX_ALLOC_ID, number_of(id)}}));
    return !list.at("allocations").empty() || !list.at("waiting").empty();
}

int allocate_for_shell(Keeper& keeper, const AllocArguments& arguments, const InfoArray& request) {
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

int allocate(const AllocArguments& arguments) {
    const InfoArray request = arguments.flags.attributes();
    if (arguments.dry_run)
        return explain(arguments, request);
    if (arguments.flags.is_on(ALLOT_EPHEMERAL))
        return Keeper::run(
            [&](Keeper& keeper) { return allocate_for_shell(keeper, arguments, request); });
    Session session(arguments.server);
    allocate_in(session, arguments, request);
    return exit_ok;
}

} // namespace

Command alloc_command() {
    const auto arguments = std::make_shared<AllocArguments>();
    return arguments->complete({
        .name = "alloc",
        .summary = "Ask allotd for resources, wait for them, and print the allocation's id",
        .options = all_options(
            {arguments->flags.resource_options(),
             arguments->flags.order_options(),
             arguments->flags.yield_options(),
             arguments->flags.wait_options(),
             arguments->flags.allocation_options(),
             {{"-J,--name", "NAME", "A name for listings and `allot why`", &arguments->name},
              {"--dry-run", "", "Say what would happen", &arguments->dry_run}}}),
        .examples = {"allot alloc -N 2 -t 1h", "allot alloc -n 8 -c 4 -g 1 --mem 16G",
                     "allot alloc -N 15 --slot 4,c=1,g=1 --slot c=1+",
                     "allot alloc -N 4-16 --elastic --near switch",
                     "allot alloc -N 8 --begin 22:00 --after 17 --no-wait",
                     "allot alloc --dry-run --requires gpus=4 -N 100",
                     "allot alloc --json job.yaml"},
        .run = [arguments] { return allocate(*arguments); },
    });
}

} // namespace allot::cli

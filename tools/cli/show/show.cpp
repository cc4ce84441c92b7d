#include "include/allot.h"
#include "matcher/search/matcher.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "plugin/config/configuration.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/cli/show/compose.hpp"
#include "tools/cli/show/dot.hpp"
#include "tools/client/credentials.hpp"
#include "tools/client/find_server.hpp"
#include "tools/dispatch/hub.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace allot::cli {
namespace {

struct ShowArguments {
    RemoteArguments remote;
    std::string cluster;
    std::string id;
    std::vector<std::string> jobspecs;
    std::string nodes;
    std::string colour = "auto";
    bool all = false;
    bool svg = false;
    bool dot = false;
};

plugin::Configuration configuration_of(const std::string& path) {
    if (path.empty())
        if (const auto job = dispatch::look_at_job())
            return plugin::parse_configuration(job->cluster_file(), "the job");
    return plugin::read_configuration(path);
}

Scene offline_scene(const ShowArguments& arguments) {
    const plugin::Configuration configuration = configuration_of(arguments.cluster);
    for (const std::string& warning : configuration.warnings)
        fmt::print(stderr, "allot show: warning: {}\n", without_controls(warning));
    Scene scene{configuration.cluster};
    if (arguments.jobspecs.empty())
        return scene;
    Occupancy occupancy(scene.cluster);
    Matcher matcher(scene.cluster);
    for (const std::string& path : arguments.jobspecs) {
        Outcome outcome = matcher.match(read_jobspec(path), occupancy);
        if (outcome.verdict != Verdict::granted)
            throw Failure(exit_code_of(outcome.verdict), path + ": " + outcome.reason);
        occupancy.take(holds_of(*scene.cluster, outcome.placement));
        scene.grants.push_back({std::ssize(scene.grants) + 1, path.substr(path.rfind('/') + 1),
                                std::move(outcome.placement)});
    }
    return scene;
}

Scene scene_of(const ShowArguments& arguments) {
    const bool offline = !arguments.cluster.empty() || !arguments.jobspecs.empty();
    if (offline && !arguments.remote.server.empty())
        throw Failure(exit_invalid, "--server goes with neither --cluster nor --match");
    if (offline)
        return offline_scene(arguments);
    try {
        return scene_from_json(Session(arguments.remote.server).ask(ALLOT_QUERY_STATE));
    } catch (const Failure& failure) {
        const bool wants_server =
            !client::named_server(arguments.remote.server).empty() || !arguments.id.empty();
        if (failure.code() != exit_no_server || wants_server)
            throw;
    }
    fmt::print(stderr, "allot show: no allotd answers, so nothing is shown as held\n");
    return offline_scene(arguments);
}

View view_of(const ShowArguments& arguments, const Scene& scene) {
    View view{.all = arguments.all || arguments.remote.json};
    if (!arguments.id.empty()) {
        const std::string number = number_of(arguments.id);
        const auto grant = std::ranges::find(scene.grants, to_integer(number), &ShownGrant::id);
        if (grant == scene.grants.end())
            throw Failure(exit_not_found,
                          fmt::format("allocation {} holds nothing", quote(number)));
        view.focus = &*grant;
    }
    if (!arguments.nodes.empty())
        for (const std::string& name : expand_hostlist(arguments.nodes)) {
            const std::optional<LocationId> found = scene.cluster->resolve_location(name);
            if (!found)
                throw Failure(exit_invalid,
                              fmt::format("--nodes: nothing is named {}", quote(name)));
            for (LocationId location = *found; location < scene.cluster->location(*found).end;
                 ++location)
                view.only.insert(location);
        }
    return view;
}

bool wants_colour(std::string_view choice) {
    if (choice != "auto")
        return choice == "always";
    return isatty(STDOUT_FILENO) && process::variable("NO_COLOR").empty() &&
           process::variable("TERM") != "dumb";
}

std::string draw(const ShowArguments& arguments) {
    if (arguments.svg + arguments.dot + arguments.remote.json > 1)
        throw Failure(exit_invalid, "choose one of --svg, --dot and --json");
    if (arguments.id.ends_with(".svg"))
        throw Failure(exit_invalid, "pictures go to standard output: use --svg > FILE");
    if (arguments.dot &&
        !(arguments.id.empty() && arguments.nodes.empty() && arguments.jobspecs.empty()))
        throw Failure(exit_invalid, "--dot writes the whole graph, and no allocations");
    const Scene scene = scene_of(arguments);
    if (arguments.dot)
        return to_dot(*scene.cluster, !arguments.all);
    const Picture picture = compose(scene, view_of(arguments, scene));
    if (arguments.remote.json)
        return to_json(picture);
    return arguments.svg ? to_svg(picture) : to_terminal(picture, wants_colour(arguments.colour));
}

} // namespace

void write_svg(const Scene& scene, const std::string& path) {
    process::write_file(path, to_svg(compose(scene, {})));
}

Command show_command() {
    const auto arguments = std::make_shared<ShowArguments>();
    return arguments->remote.complete({
        .name = "show",
        .summary = "Draw a cluster, and what is held of it",
        .options =
            {
                {"ID", "", "Draw this allocation's slots, on its nodes only", &arguments->id},
                {"--cluster", "FILE",
                 "Draw this cluster (default: allotd's, or else this batch job or machine)",
                 &arguments->cluster},
                {"--match", "JOBSPEC", "Place this jobspec first, with no server; repeatable",
                 &arguments->jobspecs},
                {"--nodes", "HOSTLIST", "Draw only these hosts or racks", &arguments->nodes},
                {"--all", "", "Leave nothing out, however long that gets", &arguments->all},
                {"--svg", "", "Print the picture as SVG", &arguments->svg},
                {"--dot", "", "Print the graph for Graphviz", &arguments->dot},
                {.names = "--color",
                 .value = "WHEN",
                 .help = "auto (default): on a terminal, unless NO_COLOR is set; always; never",
                 .target = &arguments->colour,
                 .choices = {"auto", "always", "never"}},
            },
        .examples = {"allot show", "allot show 17",
                     "allot show --cluster cluster.yaml --match job.yaml --svg > job.svg",
                     "allot show --cluster node.xml --dot | dot -Tpng > node.png"},
        .run =
            [arguments] {
                fmt::print("{}", draw(*arguments));
                return exit_ok;
            },
    });
}

} // namespace allot::cli

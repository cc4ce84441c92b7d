#include "test/e2e/support/client.hpp"
#include "test/e2e/support/daemon.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <sstream>

using namespace allot::test;

namespace {

/// Runs `allot` where it finds no daemon.
Finished allot_alone(Words arguments) {
    const ScratchFolder runtime;
    arguments.insert(arguments.begin(), build_path("allot"));
    return Process({arguments, {"ALLOT_RUNTIME_DIR=" + runtime.path()}}).wait();
}

/// What `allot show` prints for the texts of a cluster file and of jobspecs' resources.
std::string show(const std::string& cluster, const Words& jobs, Words flags = {}) {
    const ScratchFolder folder;
    flags.insert(flags.begin(), {"show", "--cluster", folder.write("c", "version: 1\n" + cluster)});
    for (std::size_t job = 0; job < jobs.size(); ++job)
        flags.insert(flags.end(), {"--match", folder.write(fmt::format("j{}", job + 1),
                                                           "resources: [" + jobs[job] + "]")});
    const Finished finished = allot_alone(flags);
    ASSERT_TEXT(finished.err, "");
    ck_assert_int_eq(finished.code, 0);
    return finished.out;
}

void assert_fits(const std::string& text, int most_lines) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line); --most_lines)
        ck_assert_msg(line.size() <= 100 && most_lines > 0, "too much at '%s'", line.c_str());
}

constexpr const char* small = "nodes: {hosts: 'n[0-2]', sockets: 2, cores: 8, threads: 2, gpus: 2, "
                              "memory: 16}\n";

TEST(folds_nodes_that_hold_the_same_slots) {
    const std::string out =
        show(small, {"{type: node, count: 2, with: ["
                     "{type: slot, count: 2, label: rank, with: [{type: core, count: 1}, "
                     "{type: gpu, count: 1}, {type: memory, count: 2}]},"
                     "{type: slot, count: 1, with: [{type: core, count: 5}]}]}"});
    ASSERT_CONTAINS(out, "  core      #######################.................  10 of 24 free\n");
    ASSERT_CONTAINS(out, R"(
n[0-1]  2 nodes: cores=8 gpus=2 memory=16GiB
           core  gpu  memory
  socket0  accc  a    6 GiB of 8 GiB free
  socket1  bcc.  b    6 GiB of 8 GiB free
  a-b slot rank   c slot 2

n2  1 node: cores=8 gpus=2 memory=16GiB
           core  gpu  memory
  socket0  ....  .    8 GiB
  socket1  ....  .    8 GiB
)");
}

TEST(letters_allocations_and_shows_threads_once_a_core_is_split) {
    ASSERT_CONTAINS(show(small, {"{type: core, count: 1}", "{type: hwthread, count: 3}"}),
                    R"(
           hwthread  gpu  memory
  socket0  aabbb...  .    8 GiB
  socket1  ........  .    8 GiB
  a allocation 1 (j1)   b allocation 2 (j2)
)");
}

TEST(draws_a_whole_rack_and_what_is_down) {
    const std::string out =
        show("racks: {count: 2, ssd: 4, nodes: {hosts: 'n[0-3]', cores: 2}}\ndown: n3",
             {"{type: rack, count: 1, id: '0'}"});
    ASSERT_CONTAINS(out, "1 of 4 free, 1 down\n");
    ASSERT_CONTAINS(out, "n[0-1]  2 nodes: cores=2 gpus=0\n           core\n  socket0  aa\n");
    ASSERT_CONTAINS(out, "n3  1 node, down: cores=2 gpus=0\n           core\n  socket0  !!\n");
    ASSERT_CONTAINS(out, "rack0  1 rack\n        ssd\n  rack  0 of 4 GiB free\n");
}

TEST(stays_short_for_ten_thousand_nodes) {
    const std::string cluster = "racks: {count: 625, nodes: {hosts: 'n[0-9999]', cores: 32}}";
    Words jobs;
    for (int cores = 17; cores < 32; ++cores)
        jobs.push_back(
            fmt::format("{{type: node, count: 300, with: [{{type: core, count: {}}}]}}", cores));
    const std::string out = show(cluster, jobs);
    assert_fits(out, 32);
    ASSERT_CONTAINS(out, "212000 of 320000 free");
    ASSERT_CONTAINS(out, "hosts  10 to a cell\n  n[0-639]      ");
    ASSERT_CONTAINS(out, "use --nodes");
    ASSERT_CONTAINS(show(cluster, jobs, {"--nodes", "rack624"}), "\nn[9984-9999]  16 nodes");
}

TEST(says_how_many_kinds_it_leaves_out) {
    std::string cluster = "nodes:\n";
    for (int cores = 1; cores <= 15; ++cores)
        cluster += fmt::format("- {{hosts: n{0}, cores: {0}}}\n", cores);
    ASSERT_CONTAINS(show(cluster, {}), "\n3 groups left out.");
    ASSERT_CONTAINS(show(cluster, {}, {"--all"}), "\nn15  1 node");
}

TEST(colours_only_a_terminal_that_wants_it) {
    const auto coloured = [](const std::string& text) {
        return text.find('\033') != std::string::npos;
    };
    ck_assert(!coloured(show(small, {})));
    ck_assert(coloured(show(small, {}, {"--color", "always"})));

    const std::string command = fmt::format("'{}' show --cluster '{}'", build_path("allot"),
                                            source_path("examples/clusters/siblings.yaml"));
    const auto on_terminal = [&](const std::string& no_colour) {
        return Process({{"script", "-qec", command, "/dev/null"}, {"TERM=xterm", no_colour}})
            .wait()
            .out;
    };
    ck_assert(coloured(on_terminal("NO_COLOR=")));
    ASSERT_CONTAINS(on_terminal("NO_COLOR=1"), "large[0-3]  4 nodes");
}

TEST(keeps_users_text_as_text) {
    const std::string cluster = "name: '<a> & \"b\\'\nnodes: {hosts: n, cores: 1}";
    const Words jobs{
        R"({type: slot, count: 1, label: "</text>é", with: [{type: core, count: 1}]})"};
    ASSERT_CONTAINS(show(cluster, jobs), "a slot </text>é\n");
    const std::string svg = show(cluster, jobs, {"--svg"});
    ASSERT_CONTAINS(svg, ">&lt;a&gt; &amp; &quot;b\\</text>");
    ASSERT_CONTAINS(svg, ">slot &lt;/text&gt;é</text>");
    ASSERT_CONTAINS(show(cluster, {}, {"--dot"}), R"(0[label="<a> & \"b\\\n"];)");
    ASSERT_TEXT(nlohmann::json::parse(show(cluster, jobs, {"--json"}))["name"].get<std::string>(),
                "<a> & \"b\\");
}

TEST(prints_no_escape_or_stray_byte_from_a_files_name) {
    const ScratchFolder folder;
    const std::string job = folder.write("\033[2J\xe9", "resources: [{type: core, count: 1}]");
    ASSERT_CONTAINS(show(small, {}, {"--match", job}), "a allocation 1 (?[2J?)\n");
    ASSERT_CONTAINS(show(small, {}, {"--match", job, "--svg"}), ">allocation 1 (?[2J?)</text>");
}

TEST(prints_json) {
    const auto json = nlohmann::json::parse(
        show(small, {"{type: gpu, count: 1}", "{type: memory, count: 1}"}, {"--json"}));
    ASSERT_TEXT(json["totals"]["gpu"].dump(),
                R"({"down":0,"drained":0,"free":5,"held":1,"total":6})");
    ASSERT_TEXT(json["groups"][1]["names"].get<std::string>(), "n[1-2]");
    const nlohmann::json& socket = json["groups"][0]["parts"]["socket0"];
    ASSERT_TEXT(socket["gpu"].dump(),
                R"j([{"holder":"allocation 1 (j1)","name":"gpu0","state":"held"}])j");
    ck_assert_int_eq(socket["memory"]["free"], 7LL << 30);
}

TEST(writes_the_graph_folded_or_whole) {
    const auto edges = [](const std::string& dot) { return std::ranges::count(dot, '>'); };
    ASSERT_CONTAINS(show(small, {}, {"--dot"}), R"([label="core[0-7]\n8 of them\n"])");
    ck_assert_int_eq(edges(show(small, {}, {"--dot"})), 6);
    ck_assert_int_eq(edges(show(small, {}, {"--dot", "--all"})), 3 * (1 + 2 + 8 + 16 + 2 + 2));
}

TEST(has_drawn_the_picture_in_the_readme) {
    const Finished finished =
        allot_alone({"show", "--cluster", source_path("examples/clusters/mixed-slots.yaml"),
                     "--match", source_path("examples/jobspecs/mixed-slots.yaml"), "--svg"});
    ASSERT_TEXT(finished.out, contents(source_path("docs/images/mixed-slots.svg")));
}

TEST(counts_groups_in_plain_english) {
    ASSERT_CONTAINS(
        show("groups: {type: switch, count: 2, ssd: 4, nodes: {hosts: 'n[0-1]', cores: 1}}", {}),
        "2 switches");
}

constexpr const char* detailed =
    "nodes: {hosts: n, sockets: 2, numa: 1, cores: 2, memory: 8, properties: memory_channels=8,\n"
    "  gpus: {count: 2, vendor: nvidia, model: A100, memory: 40G},\n"
    "  nics: {fabric: ethernet, in: numa1, bandwidth: 10 Gb/s},\n"
    "  parts: {names: numa1, properties: {bandwidth_mib_s: 9000, latency_ns: 90}}}\n"
    "gpu_ids: {n: {gpu: 1, uuid: GPU-ab, bus_id: '0000:3b:00.0'}}\n";

TEST(shows_the_facts_of_the_hardware) {
    const std::string out = show(detailed, {}, {"--nodes", "n.hpc.example"});
    ASSERT_CONTAINS(out, "gpu_memory=40GiB gpu_model=A100");
    ASSERT_CONTAINS(out, "10 Gb/s    bandwidth_mib_s=9000 latency_ns=90\n");
    const auto group = nlohmann::json::parse(show(detailed, {}, {"--json"}))["groups"][0];
    ASSERT_TEXT(group["parts"]["socket0/numa0"]["gpu"][0]["properties"].dump(),
                R"(["memory=40GiB","model=A100","vendor=nvidia"])");
    ASSERT_CONTAINS(group["row_properties"]["socket1/numa1"].dump(), "latency_ns=90");
    ASSERT_CONTAINS(group["gpu_ids"].dump(), R"("uuid":"GPU-ab")");
}

TEST(the_inventory_has_the_facts_of_the_hardware) {
    const Daemon daemon(std::string("version: 1\n") + detailed);
    const auto kind = nlohmann::json::parse(Client(daemon).ask("allot.inventory"))[0];
    ASSERT_TEXT(
        kind["gpus"][1].dump(),
        R"({"memory_mib":40960,"model":"A100","name":"gpu1","numa":"numa1","vendor":"nvidia"})");
    ASSERT_TEXT(kind["gpu_ids"].dump(),
                R"([{"bus_id":"0000:3b:00.0","gpu":1,"host":"n","uuid":"GPU-ab"}])");
    ASSERT_TEXT(
        kind["nics"].dump(),
        R"([{"bandwidth_mbit_s":10000,"fabric":"ethernet","ip":true,"name":"nic0","numa":"numa1"}])");
    ASSERT_TEXT(kind["numa"][1].dump(),
                R"({"bandwidth_mib_s":9000,"latency_ns":90,"name":"numa1"})");
    ck_assert_int_eq(kind["memory_channels"], 8);
}

TEST(marks_a_gpu_of_which_a_share_is_left) {
    const Words jobs{"{type: gpu, count: 0.5}", "{type: gpu, count: 0.5}",
                     "{type: gpu, count: 0.25}"};
    const std::string cluster = "nodes: {hosts: n, cores: 1, gpus: 3}";
    const std::string out = show(cluster, jobs);
    ASSERT_CONTAINS(out, "1 of 3 free");
    ASSERT_CONTAINS(out, "  socket0  .     a+.\n");
    ASSERT_CONTAINS(out, "+ shared, with some left");
    const auto group = nlohmann::json::parse(show(cluster, jobs, {"--json"}))["groups"][0];
    ASSERT_TEXT(group["parts"]["socket0"]["gpu"][1].dump(),
                R"({"name":"gpu1","shared":0.25,"state":"held"})");
}

std::string linked_example() {
    const std::string file = contents(source_path("examples/clusters/links.yaml"));
    return file.substr(file.find("name: c0"));
}

TEST(shows_links_and_feeds) {
    ASSERT_CONTAINS(show(linked_example(), {}), R"(
GPU links  in n[0-7]
  800 Gb/s  within each of  gpu[0-1] gpu[2-3]

network  4 switches, 12 links
  leaf0       to  n[0-3]     200 Gb/s
  leaf1       to  n[4-7]     200 Gb/s
  spine[0-1]  to  leaf[0-1]  400 Gb/s

feeds  2 pools
  power0  to  n[0,2,4,6]  6000 W
  power1  to  n[1,3,5,7]  6000 W
)");
    const auto json = nlohmann::json::parse(show(linked_example(), {}, {"--json", "--nodes=n5"}));
    ASSERT_TEXT(json["groups"][0]["gpu_links"][1].dump(),
                R"({"bandwidth_mbit_s":800000,"between":"2-3"})");
    ASSERT_TEXT(json["links"].dump(),
                R"([{"bandwidth_mbit_s":200000,"switch":"leaf1","to":"n5"},)"
                R"({"bandwidth_mbit_s":400000,"switch":"spine[0-1]","to":"leaf1"}])");
    ck_assert(json["feeds"].size() == 1 && json["feeds"][0]["amounts"]["free"] == 6000);

    const std::string dot = show(linked_example(), {}, {"--dot"});
    ASSERT_CONTAINS(dot, R"([label="gpu[2-3]\n800 Gb/s\n", shape=ellipse)");
    ASSERT_CONTAINS(dot, R"([label="4 links\n400 Gb/s\n", style=dashed)");
    ASSERT_CONTAINS(dot, "[label=feeds, style=dashed");
}

TEST(folds_the_links_of_a_fat_tree) {
    const std::string out = show(
        "groups: {type: switch, names: 'leaf[0-31]', nodes: {hosts: 'n[0-1023]', cores: 1,\n"
        "  gpus: 24, gpu_links: [{between: 0-23}, {between: 0-7, switch: true, bandwidth: 900}]}}\n"
        "links: {switch: 'spine[0-15]', to: 'leaf[0-31]'}\n"
        "pools: {type: power, size: 9, unit: kW, count: 64, feeds: 'n[0-1023]'}",
        {});
    assert_fits(out, 30);
    for (const char* line :
         {"900 Mb/s      to switch 0 from each of  gpu[0-7]\n",
          "1 connection  between any two of        gpu[0-23]\n",
          "leaf[0-31]   to  n[0-1023]   32 each\n", "spine[0-15]  to  leaf[0-31]\n",
          "power[0-63]  to  n[0-1023]  9 kW  16 each\n"})
        ASSERT_CONTAINS(out, line);
}

TEST(keeps_the_name_of_a_switch_as_text) {
    const std::string cluster = "nodes: {hosts: n, cores: 1}\n"
                                "links: [{switch: '<a>&\"\\', to: n}, {switch: b, to: '<a>&\"\\'}]";
    const std::string svg = show(cluster, {}, {"--svg"});
    ASSERT_CONTAINS(svg, ">&lt;a&gt;&amp;&quot;\\</text>");
    ck_assert(svg.find("<a>") == std::string::npos);
    ASSERT_CONTAINS(show(cluster, {}, {"--dot"}), R"([label="<a>&\"\\\n", shape=ellipse)");
}

const struct {
    Words request;
    const char *nodes, *slot, *status;
} routes[] = {
    {{"-w", "n[0-1]", "-n2", "-g2"},
     R"("nodes":"n[0-1]","linked":true,"hops":1,"bandwidth_mbit_s":200000,)",
     R"("gpus":"0-1","linked":true,"hops":0,"bandwidth_mbit_s":800000})",
     "\nbetween nodes: up to 1 hop, at least 200 Gb/s\n"
     "between a slot's GPUs: direct, at least 800 Gb/s\n"},
    {{"-w", "n[0,4]", "-n2", "-g3"},
     R"("linked":true,"hops":3,"bandwidth_mbit_s":200000,)",
     R"("linked":false,"hops":null,"bandwidth_mbit_s":null})",
     "\nbetween nodes: up to 3 hops, at least 200 Gb/s\n"},
    {{"-w", "n0", "-n1", "-g1"},
     R"("linked":true,"hops":0,"bandwidth_mbit_s":null,)",
     R"("linked":true,"hops":0,"bandwidth_mbit_s":null})",
     ""},
    {{"-w", "n0,apart", "-n2"}, R"("linked":false,"hops":null,"bandwidth_mbit_s":null,)", "", ""}};

TEST_ROWS(tells_the_routes_of_an_allocation, std::size(routes)) {
    const Daemon daemon("version: 1\nnodes: {hosts: apart, cores: 1}\n" + linked_example());
    Words alloc = routes[row].request;
    alloc.insert(alloc.begin(), "alloc");
    ck_assert_int_eq(daemon.allot(alloc).code, 0);
    const std::string links = Client(daemon).ask("allot.links", {{PMIX_ALLOC_ID, "1"}});
    ASSERT_CONTAINS(links, routes[row].nodes + std::string("\"slots\""));
    ASSERT_CONTAINS(links, routes[row].slot);
    const std::string status = daemon.allot({"status", "1"}).out;
    ASSERT_TEXT(status.substr(std::min(status.find("\nbetween"), status.size())),
                routes[row].status);
}

TEST(draws_this_machine_when_no_daemon_runs) {
    const Finished finished = allot_alone({"show"});
    ck_assert_int_eq(finished.code, 0);
    ASSERT_CONTAINS(finished.out, "cluster0  1 host\n");
    ASSERT_CONTAINS(finished.err, "no allotd answers");
    ck_assert_int_eq(allot_alone({"show", "1"}).code, 8);
}

TEST(refuses_what_it_cannot_draw) {
    const std::string cluster = source_path("examples/clusters/siblings.yaml");
    const std::tuple<Words, int, const char*> refusals[] = {
        {{"--svg", "--dot"}, 2, "choose one"},
        {{"--svg", "out.svg"}, 2, "pictures go to standard output"},
        {{"--nodes", "absent"}, 2, "nothing is named 'absent'"},
        {{"7"}, 6, "holds nothing"},
        {{"--match", source_path("examples/jobspecs/mixed-slots.yaml")}, 4, "mixed-slots.yaml: "},
    };
    for (auto [arguments, code, message] : refusals) {
        arguments.insert(arguments.begin(), {"show", "--cluster", cluster});
        const Finished finished = allot_alone(arguments);
        ASSERT_CONTAINS(finished.err, message);
        ck_assert_int_eq(finished.code, code);
    }
}

TEST(draws_the_live_state) {
    const Daemon daemon(std::string("version: 1\n") + small);
    ck_assert_int_eq(daemon.allot({"alloc", "--nodelist", "n0", "-n", "2", "-c", "1"}).code, 0);
    ck_assert_int_eq(
        daemon.allot({"alloc", "--nodelist", "n0", "-n", "2", "-c", "2", "-g", "1"}).code, 0);
    ck_assert_int_eq(daemon.allot({"drain", "n2"}).code, 0);

    const std::string all = daemon.allot({"show"}).out;
    ASSERT_CONTAINS(all, "3 hosts, 2 allocations\n");
    ASSERT_CONTAINS(all, "  socket0  aabb  b    8 GiB\n  socket1  bb..  b    8 GiB\n");
    ASSERT_CONTAINS(all, "n2  1 node, drained");

    const std::string one = daemon.allot({"show", "2"}).out;
    ASSERT_CONTAINS(one, "  socket0  ##aa  a    8 GiB\n  socket1  bb..  b    8 GiB\n");
    ck_assert(one.find("\nn1 ") == std::string::npos);
}

} // namespace

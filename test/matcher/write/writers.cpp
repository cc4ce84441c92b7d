#include "matcher/read/read.hpp"
#include "matcher/search/matcher.hpp"
#include "matcher/write/hosts.hpp"
#include "matcher/write/json.hpp"
#include "matcher/write/rv1.hpp"
#include "matcher/write/slots.hpp"
#include "matcher/write/summary.hpp"
#include "matcher/write/text.hpp"
#include "matcher/write/tree.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>

namespace allot::test {
namespace {

// In each rack, two small nodes and then one with GPUs. b1 is down, and so is gpu1 of g1.
constexpr std::string_view machine = R"yaml(
version: 1
name: c
racks:
  - names: r0
    ssd: {size: 100 GB, count: 2}
    nodes:
      - {hosts: "a[0-1]", cores: 4, properties: [old, +local, "cpu=x(R)"]}
      - {hosts: g0, cores: 4, threads: 2, gpus: 2, memory: 8 GB, ssd: 1 GB,
         nics: {fabric: ib, bandwidth: 100}}
  - names: r1
    ssd: 100 GB
    nodes:
      - {hosts: "b[0-1]", cores: 4}
      - {hosts: g1, cores: 4, gpus: 2, parts: {names: gpu1, down: true}}
down: b1
)yaml";

struct Grant {
    std::shared_ptr<const Cluster> cluster;
    Jobspec jobspec;
    Placement placement;

    explicit Grant(const std::string& resources, std::string_view cluster_text = machine)
        : cluster(std::make_shared<const Cluster>(parse_cluster(cluster_text, "machine.yaml"))),
          jobspec(parse_jobspec("resources: [" + resources + "]", "job.yaml")) {
        Outcome outcome = Matcher(cluster).match_empty(jobspec, {.policy = Policy::low});
        ck_assert_msg(outcome.verdict == Verdict::granted, "%s", outcome.reason.c_str());
        placement = std::move(outcome.placement);
    }

    std::string rv1(Validity validity = {}) const {
        std::string out;
        append_rv1(out, *cluster, placement, validity);
        return out;
    }
};

std::string ask(std::string_view type, int count, std::string_view with = "",
                std::string_view more = "") {
    return fmt::format("{{type: {}, count: {}{}{}{}}}", type, count,
                       with.empty() ? "" : fmt::format(", with: [{}]", with),
                       more.empty() ? "" : ", ", more);
}

std::string slot(int count, std::string_view with, std::string_view label = "task") {
    return ask("slot", count, with, fmt::format("label: {}", label));
}

std::string host(std::string_view name, std::string_view with = "", std::string_view more = "") {
    return ask("node", 1, with, fmt::format("constraints: {{hostlist: [{}]}}, {}", name, more));
}

const std::string core = ask("core", 1);
const std::string gpu = ask("gpu", 1);

/// Lets a table give JSON with single quotes.
std::string json(std::string text) {
    std::ranges::replace(text, '\'', '"');
    return text;
}

std::string summary(const HostResources& held) {
    return fmt::format("c={} t={} os={} g={} m={} s={}", held.cores.text(), held.threads.text(),
                       held.cpuset.text(), held.gpus.text(), held.memory / gibibyte,
                       held.storage / gibibyte);
}

struct Case {
    std::string resources;
    std::string expected;
};

const Case summary_cases[] = {
    {host("g0"), "g0 whole c=0-3 t=0-7 os=0-7 g=0-1 m=8 s=1; 0 slots"},
    {host("g1"), "g1 whole c=0-3 t=0-3 os=0-3 g=0 m=0 s=0; 0 slots"},
    {host("g0", slot(2, core + "," + ask("memory", 3))),
     "g0 c=0-1 t=0-3 os=0-3 g= m=6 s=0; 2 slots"},
    {host("g0", ask("hwthread", 3)), "g0 c= t=0-2 os=0-2 g= m=0 s=0; 0 slots"},
    {host("a0", slot(1, core), "exclusive: true"),
     "a0 whole c=0-3 t=0-3 os=0-3 g= m=0 s=0; 1 slots"},
    {host("a0", "", "exclusive: false"), "a0 c= t= os= g= m=0 s=0; 0 slots"},
    {host("b0", core) + "," + host("a0", ask("core", 2)) + "," + host("a1", core),
     "b0 c=0 t=0 os=0 g= m=0 s=0; a0 c=0-1 t=0-1 os=0-1 g= m=0 s=0; "
     "a1 c=0 t=0 os=0 g= m=0 s=0; 0 slots"},
    {slot(2, ask("node", 1) + "," + ask("ssd", 30)),
     "a0 whole c=0-3 t=0-3 os=0-3 g= m=0 s=0; a1 whole c=0-3 t=0-3 os=0-3 g= m=0 s=0; "
     "/c/r0/ssd0 60; 2 slots"},
    {slot(1, ask("node", 1, slot(3, core)) + "," + ask("ssd", 2)),
     "a0 whole c=0-3 t=0-3 os=0-3 g= m=0 s=0; /c/r0/ssd0 2; 3 slots"},
};

TEST_ROWS(a_summary_sums_up_each_host, std::size(summary_cases)) {
    const Grant grant(summary_cases[row].resources);
    const Cluster& cluster = *grant.cluster;
    const std::vector<Hold> holds = holds_of(cluster, grant.placement);
    const Summary all = summary_of(cluster, grant.placement, holds);
    const std::vector<LocationId> hosts = hosts_of(cluster, grant.placement);
    ck_assert_uint_eq(all.hosts.size(), hosts.size());
    std::string text;
    for (const LocationId host : hosts) {
        std::vector<Hold> own = holds;
        std::erase_if(own, [&](const Hold& hold) { return hold.location != host; });
        const auto entry = std::ranges::find(all.hosts, host, &Summary::Host::location);
        ck_assert(entry != all.hosts.end());
        ck_assert(all.shares[entry->share] == PartCounter(cluster, Cpusets::skip).count(own));
        text += fmt::format("{}{} {}; ", cluster.location(host).name, entry->whole ? " whole" : "",
                            summary(PartCounter(cluster, Cpusets::gather).count(own)));
    }
    for (const Summary::Outside& held : all.outside)
        text += fmt::format("{} {}; ", cluster.path(held.vertex), held.amount / gibibyte);
    ASSERT_TEXT(text + fmt::format("{} slots", all.slots), summary_cases[row].expected);
}

TEST(a_whole_rack_gives_what_is_up_in_it) {
    const Grant grant(ask("rack", 1));
    const Cluster& cluster = *grant.cluster;
    const LocationId rack = cluster.find_location("r1").value_or(0);
    const Placement placement{
        {{.use = Use::whole, .location = rack, .end = cluster.part({rack, 0}).end}}};
    std::string text;
    append_text(text, cluster, placement);
    ASSERT_TEXT(text, "  b0: whole, cores 0-3\n"
                      "  g1: whole, cores 0-3, gpu 0\n"
                      "  /c/r1: whole\n"
                      "  /c/r1/ssd0: 100 GiB\n");
    ck_assert_uint_eq(hosts_of(cluster, placement).size(), 2);
    ck_assert_uint_eq(slots_of(cluster, placement).size(), 3);
}

const Case slot_cases[] = {
    {host("g0", slot(2, core + "," + gpu, "rank") + "," + slot(1, ask("core", 2), "rest")),
     "rank g0 cpus=0 g=0 s=0; rank g0 cpus=1 g=1 s=0; rest g0 cpus=2-3 g= s=0; "},
    {host("g0", slot(2, ask("hwthread", 1))), "task g0 cpus=0 g= s=0; task g0 cpus=1 g= s=0; "},
    {slot(1, ask("node", 2)), "task a0 cpus=0-3 g= s=0; task a1 cpus=0-3 g= s=0; "},
    {slot(1, ask("node", 2, core) + "," + ask("ssd", 7)),
     "task a0 cpus=0-3 g= s=7; task a1 cpus=0-3 g= s=0; "},
    {slot(1, ask("node", 1, slot(2, core, "inner")) + "," + ask("ssd", 7)),
     "inner a0 cpus=0 g= s=7; inner a0 cpus=1 g= s=0; "},
    {slot(1,
          ask("node", 1, slot(1, core, "a") + "," + slot(2, core, "b")) + "," +
              ask("ssd", 6, "", "label: b") + "," + ask("ssd", 1, "", "label: a"),
          "group"),
     "a a0 cpus=0 g= s=1; b a0 cpus=1 g= s=3; b a0 cpus=2 g= s=3; "},
    {host("g0", gpu + "," + slot(1, core)), "task g0 cpus=0 g= s=0;  g0 cpus= g=0 s=0; "},
    {host("g0", slot(1, core) + "," + ask("bandwidth", 40)), "task g0 cpus=0 g= s=0; "},
    {ask("node", 2), " a0 cpus=0-3 g= s=0;  a1 cpus=0-3 g= s=0; "},
    {slot(1, core) + "," + ask("ssd", 7), "task a0 cpus=0 g= s=0;  r0 cpus= g= s=7; "},
};

TEST_ROWS(slots_leave_nothing_out, std::size(slot_cases)) {
    const Grant grant(slot_cases[row].resources);
    std::string text;
    for (const Slot& entry : slots_of(*grant.cluster, grant.placement))
        text +=
            fmt::format("{} {} cpus={} g={} s={}; ", entry.label,
                        grant.cluster->location(entry.location).name, entry.resources.cpus().text(),
                        entry.resources.gpus.text(), entry.resources.storage / gibibyte);
    ASSERT_TEXT(text, slot_cases[row].expected);
}

TEST(slots_give_cpusets_in_os_numbers) {
    const Grant grant(slot(1, ask("core", 2) + "," + ask("memory", 1)), R"yaml(
        version: 1
        nodes: {hosts: n0, synthetic: "numa:1(memory=4GiB) core:4 pu:2(indexes=0,4,1,5,2,6,3,7)"}
    )yaml");
    ASSERT_TEXT(slots_json(*grant.cluster, slots_of(*grant.cluster, grant.placement)),
                json("[{'label':'task','node':'n0','cpus':'0-1','cpuset':'0-1,4-5','gpus':'',"
                     "'memory_mib':1024,'numa':'0'}]"));
}

constexpr std::string_view gpu_node = R"yaml(
version: 1
nodes: {hosts: n0, sockets: 2, numa: 1, cores: 4, gpus: {count: 2, vendor: nvidia},
        nics: {fabric: ib, count: 2, in: numa}}
)yaml";
const std::string nearest_nic = ask("nic", 1, "", "exclusive: false, nearest: true");
const std::string quarter_gpu = "{type: gpu, count: 0.25}";

const Case detail_cases[] = {
    {slot(1, core + "," + ask("gpu", 1, "", "id: 1") + "," + nearest_nic),
     "'gpus':'1','memory_mib':0,'numa':'0','nics':['nic1'],'gpu_vendor':'nvidia'}]"},
    {ask("node", 1), "'numa':'0-1','nics':['nic0','nic1'],"},
    {ask("node", 1, slot(1, core) + "," + ask("nic", 1, "", "exclusive: false")),
     "'numa':'0','nics':['nic0']}]"},
    {slot(1, core + "," + quarter_gpu),
     "'gpus':'0','memory_mib':0,'numa':'0','gpu_shares':{'0':0.25},"},
};

TEST_ROWS(slots_say_where_they_lie, std::size(detail_cases)) {
    const Grant grant(detail_cases[row].resources, gpu_node);
    ASSERT_CONTAINS(slots_json(*grant.cluster, slots_of(*grant.cluster, grant.placement)),
                    json(detail_cases[row].expected));
}

TEST(slots_name_their_cards) {
    const Grant grant(slot(2, core + "," + gpu),
                      std::string(gpu_node) +
                          "gpu_ids: {n0: [{gpu: 0, uuid: GPU-aa}, {gpu: 1, uuid: GPU-bb}]}");
    const auto slots = nlohmann::json::parse(
        slots_json(*grant.cluster, slots_of(*grant.cluster, grant.placement)));
    ASSERT_TEXT(slots.at(0).at("gpu_uuids").dump() + slots.at(1).at("gpu_uuids").dump(),
                R"(["GPU-aa"]["GPU-bb"])");
}

TEST(every_format_shows_a_share_of_a_gpu) {
    const Grant grant(slot(3, core + "," + quarter_gpu), gpu_node);
    ASSERT_CONTAINS(grant.rv1(), json("'children':{'core':'0-2','gpu':'0'}"));
    ASSERT_CONTAINS(grant.rv1(), json("'hosts':[{'rank':'0','gpu_shares':{'0':0.75}}]"));
    std::string out;
    append_text(out, *grant.cluster, grant.placement);
    ASSERT_TEXT(out, "  n0: cores 0-2, 0.75 of gpu 0\n"
                     "    3 x slot 'task' of 1 core, 0.25 gpu: cores 0-2, gpu 0\n");
    append_tree(out, *grant.cluster, grant.jobspec, grant.placement);
    ASSERT_CONTAINS(out, json("/gpu0','amount':0.25}"));
}

TEST(a_rewritten_request_leaves_no_trace_in_the_tree) {
    Grant grant(slot(2, core), gpu_node);
    grant.jobspec.spread = "socket";
    std::string out;
    append_tree(out, *grant.cluster, grant.jobspec,
                Matcher(grant.cluster).match_empty(grant.jobspec).placement);
    ASSERT_TEXT(out, json("[{'request':0,'slot':'task','with':["
                          "{'request':0,'path':'/cluster0/n0/socket0/numa0/core0'}]},"
                          "{'request':0,'slot':'task','with':["
                          "{'request':0,'path':'/cluster0/n0/socket1/numa1/core2'}]}]"));
}

const Case rv1_cases[] = {
    {ask("node", 4, slot(1, core)),
     "{'version':1,'execution':{'R_lite':[{'rank':'0-3','children':{'core':'0'}}],"
     "'nodelist':['a[0-1],g0,b0'],'nslots':4,"
     "'properties':{'cores=4':'0-3','gpus=0':'0-1,3','gpus=2':'2','memory=8GiB':'2','old':'0-1'}}"
     "}"},
    {host("g1") + "," + host("b0", core) + "," + host("a0", core),
     "'R_lite':[{'rank':'0,3','children':{'core':'0'}},"
     "{'rank':'5','children':{'core':'0-3','gpu':'0'}}],'nodelist':['a0,b0,g1'],'properties'"},
    {gpu, "'R_lite':[{'rank':'2','children':{'core':'','gpu':'0'}}]"},
    {host("g0", ask("hwthread", 3) + "," + ask("memory", 2)), "'children':{'core':'0-1'}"},
    {host("g0", ask("hwthread", 3) + "," + ask("memory", 2)),
     "'scheduling':{'writer':'allot','hosts':[{'rank':'2','hwthread':'0-2','memory_mib':2048}]}}"},
    {slot(2, ask("node", 1) + "," + ask("ssd", 75)),
     "'scheduling':{'writer':'allot','outside':[{'path':'/c/r0/ssd0','amount':100,'unit':'GiB'},"
     "{'path':'/c/r0/ssd1','amount':50,'unit':'GiB'}]}}"},
    {ask("ssd", 512, "", "unit: MB"),
     "{'version':1,'execution':{'R_lite':[],'nodelist':[]},'scheduling':{'writer':'allot',"
     "'outside':[{'path':'/c/r0/ssd0','amount':0.5,'unit':'GiB'}]}}"},
};

TEST_ROWS(rv1_follows_rfc_20, std::size(rv1_cases)) {
    ASSERT_CONTAINS(Grant(rv1_cases[row].resources).rv1(), json(rv1_cases[row].expected));
}

TEST(rv1_gives_times_in_full) {
    ASSERT_CONTAINS(Grant(core).rv1({1700000000, 1700003600.25}),
                    json(",'starttime':1700000000,'expiration':1700003600.25}"));
}

TEST(rv1_merges_like_ranks_however_far_apart) {
    std::string resources;
    for (int node = 0; node < 24; ++node)
        resources += host(fmt::format("n{}", node), ask("core", 1 + node % 12)) + ",";
    const Grant grant(resources, "{version: 1, nodes: {hosts: 'n[0-23]', cores: 12}}");
    for (int node = 1; node < 12; ++node)
        ASSERT_CONTAINS(grant.rv1(), json(fmt::format("'rank':'{},{}','children':{{'core':'0-{}'}}",
                                                      node, node + 12, node)));
}

std::string lacks_flux() {
    return std::system("command -v flux >/dev/null") == 0 ? "" : "flux";
}

TEST_ROWS_UNLESS(flux_reads_rv1, std::size(rv1_cases), lacks_flux()) {
    const Grant grant(rv1_cases[row].resources);
    const ScratchFolder folder;
    const std::string check = fmt::format("test \"$(flux R decode --count node <{})\" = {}",
                                          folder.write("R", grant.rv1({1700000000, 1700003600})),
                                          hosts_of(*grant.cluster, grant.placement).size());
    ck_assert_int_eq(std::system(check.c_str()), 0);
}

const Case tree_cases[] = {
    {host("g0", slot(1, core + "," + ask("memory", 4))),
     "[{'request':0,'path':'/c/r0/g0','with':[{'request':0,'slot':'task','with':["
     "{'request':0,'path':'/c/r0/g0/socket0/core0'},"
     "{'request':1,'path':'/c/r0/g0/socket0/memory0','amount':4}]}]}]"},
    {ask("core", 2) + "," + host("b0"),
     "[{'request':0,'path':'/c/r0/a0/socket0/core0'},{'request':0,'path':'/c/r0/a0/socket0/core1'},"
     "{'request':1,'path':'/c/r1/b0'}]"},
    {ask("memory", 1536, "", "unit: MB"),
     "[{'request':0,'path':'/c/r0/g0/socket0/memory0','amount':1536,'unit':'MB'}]"},
    {ask("xor_slot", 1, ask("gpu", 9), "label: no") + "," + ask("xor_slot", 1, gpu, "label: b"),
     "[{'request':1,'slot':'b','with':[{'request':0,'path':'/c/r0/g0/socket0/gpu0'}]}]"},
};

TEST_ROWS(the_tree_is_shaped_like_the_request, std::size(tree_cases)) {
    const Grant grant(tree_cases[row].resources);
    std::string out;
    append_tree(out, *grant.cluster, grant.jobspec, grant.placement);
    ASSERT_TEXT(out, json(tree_cases[row].expected));
}

const Case text_cases[] = {
    {ask("node", 3, slot(2, core)), "  a[0-1],g0, each of 3: cores 0-1\n"
                                    "    2 x slot 'task' of 1 core: cores 0-1\n"},
    {host("g0", slot(2, core + "," + gpu + "," + ask("memory", 1), "a") + "," +
                    slot(1, ask("core", 2), "b")),
     "  g0: cores 0-3, gpus 0-1, 2 GiB memory\n"
     "    2 x slot 'a' of 1 core, 1 gpu, 1 GiB memory: cores 0-1, gpus 0-1\n"
     "    1 x slot 'b' of 2 cores: cores 2-3\n"},
    {host("g0", ask("bandwidth", 40)), "  g0: nic0/bandwidth 40 Mb/s\n"},
    {host("a0", "", "exclusive: false"), "  a0: shared\n"},
    {ask("ssd", 200), "  /c/r0/ssd[0-1], each of 2: 100 GiB\n"},
};

TEST_ROWS(text_folds_like_nodes, std::size(text_cases)) {
    const Grant grant(text_cases[row].resources);
    std::string out;
    append_text(out, *grant.cluster, grant.placement);
    ASSERT_TEXT(out, text_cases[row].expected);
}

const std::pair<std::string, std::string> quoted_cases[] = {
    {"plain", R"("plain")"},
    {R"(a","b\)", R"("a\",\"b\\")"},
    {std::string("\n\x1b\0", 3), R"("\n\u001b\u0000")"},
    {"größe", R"("größe")"},
    {"bad\xff", "\"bad\xef\xbf\xbd\""},
};

TEST_ROWS(text_stays_text_in_json, std::size(quoted_cases)) {
    std::string out;
    append_quoted(out, quoted_cases[row].first);
    ASSERT_TEXT(out, quoted_cases[row].second);
}

TEST(a_long_id_set_is_written_whole) {
    IdSet ids;
    for (std::int64_t id = 1; id < std::int64_t{1} << 53; id += id / 8 + 3)
        ids.add(id, id + id % 2);
    std::string out;
    append_quoted(out, ids);
    ASSERT_TEXT(out, '"' + ids.text() + '"');
}

TEST(a_label_cannot_break_out) {
    const Grant grant(slot(1, core, R"('"}]')"));
    std::string tree;
    append_tree(tree, *grant.cluster, grant.jobspec, grant.placement);
    ASSERT_CONTAINS(tree, R"("slot":"\"}]")");
    ASSERT_CONTAINS(slots_json(*grant.cluster, slots_of(*grant.cluster, grant.placement)),
                    R"("label":"\"}]")");
}

} // namespace
} // namespace allot::test

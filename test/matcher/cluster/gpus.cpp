#include "matcher/graph/gpus.hpp"
#include "matcher/graph/gpu_links.hpp"
#include "matcher/graph/json.hpp"
#include "matcher/read/gather.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"
#include "tools/gpus/numbers.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <dlfcn.h>

#include <cstdlib>

using namespace allot;
using namespace allot::test;

namespace {

/// Has hwloc take `cards` for this machine's, with "NAME=VALUE ..." in the environment.
class Machine {
public:
    Machine(const std::string& cards, std::string_view variables,
            const std::string& matrices = "") {
        for (const char* inherited :
             {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES",
              "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK",
              "ONEAPI_DEVICE_SELECTOR"})
            unsetenv(inherited);
        set("HWLOC_XMLFILE",
            folder_.write("h.xml", replaced(synthetic_xml("numa:1 core:64 pu:1", {cards}),
                                            "</topology>", matrices + "</topology>")));
        for (std::string_view variable : split(variables, ' ')) {
            const std::string name(take_until(variable, '='));
            set(name, std::string(variable));
        }
    }
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;
    ~Machine() {
        for (const std::string& name : names_)
            unsetenv(name.c_str());
    }

private:
    void set(const std::string& name, const std::string& value) {
        setenv(names_.emplace_back(name).c_str(), value.c_str(), 1);
    }

    ScratchFolder folder_;
    std::vector<std::string> names_;
};

IdSet gpus_of(const Cluster& cluster, LocationId host) {
    IdSet ids;
    for (const Part& part : cluster.layout_of(host).parts)
        if (part.type == cluster.known().gpu)
            ids.add(part.id);
    return ids;
}

std::string text_of(const gpus::Environment& environment) {
    std::string text;
    for (const auto& [name, value] : environment)
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
    return text;
}

/// "2 | CUDA_VISIBLE_DEVICES=...": this machine's GPUs, and the environment that names them all.
std::string offered() {
    try {
        const Cluster cluster = read_cluster("");
        const IdSet ids = gpus_of(cluster, cluster.hosts()[0]);
        if (ids.empty())
            return "none";
        return ids.text() + " | " +
               text_of(gpus::environment_for(select_gpus(cluster, cluster.hosts()[0], ids)));
    } catch (const InputError& error) {
        return error.what();
    }
}

std::string nvml(int number, std::string_view digits, std::string_view also = "") {
    const std::string uuid = info("NVIDIAUUID", fmt::format("GPU-{}", digits));
    return card(number + 1, "0302",
                os_device(fmt::format("nvml{}", number), 1, uuid) +
                    (also.empty() ? "" : os_device(also, 5)));
}

std::string slower(const std::string& card) {
    return replaced(card, ":0001]", ":0002]");
}

std::string seen_by(int bus, std::string_view name) {
    return card(bus, "0302", name.empty() ? "" : os_device(name, 5));
}

std::string rsmi(int number, std::string_view uuid = "") {
    return card(number + 1, "0380",
                os_device(fmt::format("rsmi{}", number), 1, info("AMDUUID", uuid)), "1002");
}

std::string opencl_amd(int number) {
    return card(number + 1, "0380",
                os_device(fmt::format("opencl0d{}", number), 5, info("GPUVendor", "AMD")), "1002");
}

std::string intel(int number, const std::string& tiles = "") {
    return card(number + 1, "0380", os_device(fmt::format("ze{}", number), 5, tiles), "8086");
}

std::string four_nvidia() {
    return nvml(0, "aa00") + nvml(1, "aa11") + nvml(2, "cc22") + nvml(3, "dd33");
}

std::string first_is_slower() {
    return slower(nvml(0, "aa00")) + nvml(1, "bb11");
}

std::string four_amd() {
    return rsmi(0) + rsmi(1) + rsmi(2) + rsmi(3);
}

struct Case {
    std::string (*cards)();
    const char* variables;
    const char* expected; ///< a piece of offered()
};

const Case cases[] = {
    {four_nvidia, "", "0-3 | CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=GPU-aa00,GPU-aa11,"},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=GPU-cc22",
     "2 | CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=GPU-cc22"},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=GPU-D,1", "1,3 | "},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=3,1,", "1,3 | "},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=0,2,-1,1", "0,2 | "},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=0,3,9,1", "0,3 | "},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=NoDevFiles", "none"},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=", "none"},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=-1", "none"},
    {four_nvidia, "ROCR_VISIBLE_DEVICES=nonsense", "0-3 | "},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=all", "CUDA_VISIBLE_DEVICES is 'all', which is no list"},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=0-1", "CUDA_VISIBLE_DEVICES is '0-1', which is no list"},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=GPU-aa", "the UUID of several GPUs"},
    {four_nvidia, "CUDA_VISIBLE_DEVICES=GPU-ee", "the UUID of no GPU"},
    {first_is_slower, "CUDA_VISIBLE_DEVICES=0", "counts the fastest GPU first"},
    {first_is_slower, "CUDA_VISIBLE_DEVICES=1,0", "0-1 | "},
    {first_is_slower, "CUDA_VISIBLE_DEVICES=0 CUDA_DEVICE_ORDER=PCI_BUS_ID", "DEVICES=GPU-aa00"},
    {[] { return slower(nvml(0, "aa00")) + nvml(1, "bb11", "cuda0"); }, "CUDA_VISIBLE_DEVICES=0",
     "1 | CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=GPU-bb11"},
    {[] { return slower(seen_by(1, "")) + seen_by(2, "cuda0"); }, "CUDA_VISIBLE_DEVICES=0",
     "1 | CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=1"},
    {[] { return seen_by(2, "cuda0"); }, "CUDA_VISIBLE_DEVICES=1", "1 | "},
    {[] { return seen_by(1, "") + seen_by(2, "cuda0"); }, "CUDA_VISIBLE_DEVICES=GPU-bb11",
     "1 | CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=GPU-bb11"},
    {[] { return nvml(0, "0000") + nvml(1, "0000"); }, "", "CUDA_VISIBLE_DEVICES=0,1"},

    {four_amd, "ROCR_VISIBLE_DEVICES=3,2",
     "2-3 | CUDA_VISIBLE_DEVICES=0,1 GPU_DEVICE_ORDINAL=0,1 HIP_VISIBLE_DEVICES=0,1 "
     "ROCR_VISIBLE_DEVICES=2,3"},
    {four_amd, "ROCR_VISIBLE_DEVICES=3,2 HIP_VISIBLE_DEVICES=0", "ROCR_VISIBLE_DEVICES=3"},
    {four_amd, "HIP_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=2", "ROCR_VISIBLE_DEVICES=1"},
    {four_amd, "CUDA_VISIBLE_DEVICES=2", "ROCR_VISIBLE_DEVICES=2"},
    {four_amd, "GPU_DEVICE_ORDINAL=1,3", "1,3 | "},
    {four_amd, "ROCR_VISIBLE_DEVICES=2,3 CUDA_VISIBLE_DEVICES=2,3 GPU_DEVICE_ORDINAL=2,3",
     "2-3 | "},
    {four_amd, "ROCR_VISIBLE_DEVICES=", "none"},
    {four_amd, "HIP_VISIBLE_DEVICES=first", "HIP_VISIBLE_DEVICES is 'first'"},
    {[] { return rsmi(0, "aa") + rsmi(1, "122c188172e6212f"); },
     "ROCR_VISIBLE_DEVICES=GPU-00000000000000AA",
     "0 | CUDA_VISIBLE_DEVICES=0 GPU_DEVICE_ORDINAL=0 HIP_VISIBLE_DEVICES=0 "
     "ROCR_VISIBLE_DEVICES=GPU-00000000000000aa"},
    {[] { return opencl_amd(0) + opencl_amd(1); }, "ROCR_VISIBLE_DEVICES=5,3 HIP_VISIBLE_DEVICES=1",
     "ROCR_VISIBLE_DEVICES=3"},

    {[] { return intel(0) + intel(1); }, "ZE_AFFINITY_MASK=", "0-1 | ZE_AFFINITY_MASK=0,1"},
    {[] { return intel(0) + intel(1); }, "ZE_AFFINITY_MASK=5,2", "2,5 | ZE_AFFINITY_MASK=2,5"},
    {[] { return intel(0); }, "ZE_AFFINITY_MASK=3.1",
     "ZE_AFFINITY_MASK=3.1 ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE"},
    {[] { return intel(0, os_device("ze0.0", 5) + os_device("ze0.1", 5)); }, "",
     "ZE_AFFINITY_MASK=0.0,0.1 ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE"},
    {[] { return intel(0); }, "ZE_AFFINITY_MASK=0x3", "ZE_AFFINITY_MASK is '0x3'"},
    {[] { return intel(0); }, "ONEAPI_DEVICE_SELECTOR=level_zero:gpu", "0 | "},
    {[] { return intel(0); }, "ONEAPI_DEVICE_SELECTOR=level_zero:1",
     "pick them with ZE_AFFINITY_MASK"},

    {[] { return nvml(0, "aa00") + replaced(rsmi(0), ":01:", ":09:"); },
     "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=0"},
};

TEST_ROWS(offers_the_gpus_that_the_environment_means, std::size(cases)) {
    const Machine machine(cases[row].cards(), cases[row].variables);
    ASSERT_CONTAINS(offered(), cases[row].expected);
}

// As when a program that allot started runs allot itself.
TEST_ROWS(reads_what_it_writes, 3) {
    const std::string cards = std::array{four_nvidia, first_is_slower, four_amd}[row]();
    std::string first;
    {
        const Machine machine(cards, "CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID");
        first = offered();
    }
    ck_assert(first.starts_with("1 | "));
    const Machine machine(cards, first.substr(4));
    ASSERT_TEXT(offered(), first);
}

TEST(a_saved_topology_ignores_this_environment_and_keeps_its_own) {
    std::string gathered;
    {
        const Machine machine(four_nvidia(), "CUDA_VISIBLE_DEVICES=2");
        gathered = this_host().xml;
    }
    const Machine machine("", "CUDA_VISIBLE_DEVICES=0");
    ASSERT_TEXT(gpus_of(parse_cluster(gathered, "h.xml"), 1).text(), "2");
    ASSERT_TEXT(
        gpus_of(parse_cluster(synthetic_xml("numa:1 pu:1", {four_nvidia()}), "h.xml"), 1).text(),
        "0-3");
}

std::string environment_of(const Cluster& cluster, std::string_view host, std::string_view ids) {
    const LocationId location = cluster.find_host(host).value_or(0);
    return text_of(gpus::environment_for(select_gpus(cluster, location, IdSet::parse(ids))));
}

TEST(names_a_slower_first_card_by_the_order_of_the_bus) {
    const Cluster cluster = parse_cluster(
        synthetic_xml("numa:1 pu:1", {slower(seen_by(1, "cuda1")) + seen_by(2, "cuda0")}), "h.xml");
    ASSERT_TEXT(cluster.location(1).gpus.at(0).bus_id, "0000:01:00.0");
    ASSERT_TEXT(environment_of(cluster, "h", "0"),
                "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0");
}

TEST(hides_the_other_vendors_card) {
    const Cluster cluster = parse_cluster(
        synthetic_xml("numa:1 pu:1", {nvml(0, "aa00") + replaced(rsmi(0), ":01:", ":09:")}),
        "h.xml");
    ASSERT_TEXT(environment_of(cluster, "h", "1"),
                "CUDA_VISIBLE_DEVICES= GPU_DEVICE_ORDINAL=0 HIP_VISIBLE_DEVICES=0 "
                "ROCR_VISIBLE_DEVICES=0 ZE_AFFINITY_MASK=4096");
    ASSERT_TEXT(environment_of(cluster, "h", "0"),
                "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=GPU-aa00 GPU_DEVICE_ORDINAL= "
                "HIP_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES= ZE_AFFINITY_MASK=4096");
}

const std::pair<const char*, const char*> slots[] = {
    {R"({"gpus": "2"})", "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=2 GPU_DEVICE_ORDINAL=0 "
                         "HIP_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=2 ZE_AFFINITY_MASK=2"},
    {R"({"gpus": ""})", "CUDA_VISIBLE_DEVICES= GPU_DEVICE_ORDINAL= HIP_VISIBLE_DEVICES= "
                        "ROCR_VISIBLE_DEVICES= ZE_AFFINITY_MASK=4096"},
    {R"({"gpus": "1", "gpu_vendor": "intel"})", "ZE_AFFINITY_MASK=1"},
    {R"({"gpus": "0-1", "gpu_uuids": ["GPU-a"]})", "1 UUID for 2 GPUs"},
    {R"({"gpus": "0-99999999999"})", "a rank has more than 4096 GPUs"},
    {R"({"gpus": [1]})", "a slot's GPUs are malformed"}};

TEST(numbers_cards_as_a_process_that_may_use_only_some_of_them_does) {
    const test::ScratchFolder root;
    const auto add = [&](const std::string& path, const std::string& text) {
        std::filesystem::create_directories(std::filesystem::path{root.path(path)}.parent_path());
        root.write(path, text);
    };
    // The order of the bus is not that of the minor numbers, and card b is another job's.
    for (const auto& [bus, uuid, minor] :
         {std::tuple{"07", 'a', 2}, {"0f", 'b', 0}, {"b7", 'c', 1}}) {
        add(fmt::format("proc/driver/nvidia/gpus/0000:{}:00.0/information", bus),
            fmt::format("Model: \t\t A100\nGPU UUID: \t GPU-{}\nDevice Minor: \t {}\n", uuid,
                        minor));
        if (uuid != 'b')
            add(fmt::format("dev/nvidia{}", minor), "");
    }
    const auto visible = [&](const char* uuids) {
        return gpus::with_numbers({{"CUDA_VISIBLE_DEVICES", uuids}}, root.path()).begin()->second;
    };
    ASSERT_TEXT(visible("GPU-c,GPU-a"), "1,0");
    ASSERT_TEXT(visible("GPU-a,GPU-b"), "GPU-a,GPU-b");
    add("proc/driver/nvidia/capabilities/gpu2/mig/gi1/access", "");
    ASSERT_TEXT(visible("GPU-c"), "GPU-c");
}

TEST_ROWS(writes_the_environment_of_a_slot, std::size(slots)) {
    try {
        const GpuSelection selection = gpus::selection_in(nlohmann::json::parse(slots[row].first));
        ASSERT_TEXT(text_of(gpus::environment_for(selection)), slots[row].second);
    } catch (const InputError& error) {
        ASSERT_CONTAINS(error.what(), slots[row].second);
    }
}

TEST(like_hosts_share_a_layout_and_keep_their_own_uuids) {
    const auto xml = [](const char* digits) {
        return synthetic_xml("numa:1 pu:1", {nvml(0, digits)});
    };
    const std::vector<HostTopology> hosts{{"h", xml("aa")}, {"n2", xml("bb")}};
    const Cluster cluster =
        cluster_from_json(to_json(parse_cluster(cluster_file_of(hosts), "gathered")));
    ck_assert_uint_eq(cluster.location(1).kind, cluster.location(2).kind);
    ASSERT_CONTAINS(environment_of(cluster, "h", "0"), "=GPU-aa");
    ASSERT_CONTAINS(environment_of(cluster, "n2", "0"), "=GPU-bb");
}

TEST_ROWS(a_topology_lends_its_uuids_to_no_other_host, 2) {
    const ScratchFolder folder;
    for (const char* name : {"h.example.xml", "n2.xml"})
        folder.write(name, synthetic_xml("numa:1 pu:1", {nvml(0, "aa")}));
    const std::string file =
        folder.write("c.yaml", "{version: 1, nodes: {hosts: 'h.example,n2', xml: n2.xml}}");
    const Cluster cluster = read_cluster(row == 0 ? file : folder.path());
    ASSERT_CONTAINS(environment_of(cluster, "h.example", "0"), "CUDA_VISIBLE_DEVICES=GPU-aa");
    ASSERT_CONTAINS(environment_of(cluster, "n2", "0"), "CUDA_VISIBLE_DEVICES=0");
}

const std::pair<const char*, const char*> bad_ids[] = {
    {"n9: {gpu: 0}", "gpu_ids.n9: no host has this name"},
    {"n1: {gpu: 2}", "the host has no GPU 2"},
    {"n1: [{gpu: 0}, {gpu: 0}]", "GPU 0 is listed twice"},
    {"n1: {gpu: 0, uuid: 'GPU-a,GPU-b'}", "one word with no comma"}};

TEST_ROWS(refuses_bad_gpu_ids, std::size(bad_ids)) {
    ASSERT_CONTAINS(refusal_of(fmt::format(
                        "version: 1\nnodes: {{hosts: n1, cores: 1, gpus: 2}}\ngpu_ids: {{{}}}",
                        bad_ids[row].first)),
                    bad_ids[row].second);
}

/// Gives each OS device and NVSwitch an index for matrices to name it by, from 1000 up.
std::string indexed(std::string cards) {
    cards = replaced(cards, "type=\"OSDev\"", "type=\"OSDev\" gp_index=\"#\"");
    for (std::size_t at = 0, next = 1000; (at = cards.find('#', at)) != cards.npos; ++next)
        cards.replace(at, 1, std::to_string(next));
    return cards;
}

std::string nvswitch(int bus) {
    return replaced(card(bus, "0680", ""), "pci_busid",
                    R"(gp_index="#" subtype="NVSwitch" pci_busid)");
}

/// `kinds` has D for each OS device and P for each PCI device, from the index `first` up.
std::string matrix(std::string_view name, std::string_view kinds, std::string_view gigabytes,
                   int first = 1000) {
    std::string objects;
    for (const char kind : kinds)
        objects += fmt::format("{}:{} ", kind == 'D' ? "OSDev" : "PCIDev", first++);
    std::string values;
    for (const std::string_view value : split(gigabytes, ' '))
        values += fmt::format("{} ", 1000 * to_integer(value).value_or(0));
    return fmt::format(R"(<distances2hetero nbobjs="{}" kind="25" name="{}">)"
                       R"(<indexes length="{}">{}</indexes><u64values length="{}">{}</u64values>)"
                       "</distances2hetero>",
                       kinds.size(), name, objects.size(), objects, values.size(), values);
}

TEST(reads_the_links_between_visible_gpus) {
    const std::string chain = "999 50 0 0 50 999 25 0 0 25 999 50 0 0 50 999";
    const std::string tiles = os_device("ze0.0", 5) + os_device("ze0.1", 5);
    const struct {
        std::string cards, matrices;
        const char *variables, *links;
    } machines[] = {
        {four_nvidia(), matrix("NVLinkBandwidth", "DDDD", chain), "", "0-1:400 1-2:200 2-3:400"},
        {four_nvidia(), matrix("NVLinkBandwidth", "DDDD", chain), "CUDA_VISIBLE_DEVICES=3,2,0",
         "2-3:400"},
        {four_amd(), matrix("XGMIBandwidth", "DDDD", chain), "ROCR_VISIBLE_DEVICES=1,2", "1-2:200"},
        {four_amd(), matrix("XGMIHops", "DDDD", chain), "", ""},
        {nvml(0, "aa") + nvml(1, "bb") + nvswitch(8) + nvswitch(9),
         matrix("NVLinkBandwidth", "DDPP", "0 0 25 50 0 0 25 25 25 25 0 0 50 25 0 0"), "",
         "S-0:600 S-1:400"},
        {nvml(0, "aa") + nvml(1, "bb") +
             card(8, "0380", os_device("rsmi0", 1) + os_device("rsmi1", 1), "1002"),
         matrix("NVLinkBandwidth", "DD", "0 50 50 0") +
             matrix("XGMIBandwidth", "DD", "0 100 100 0", 1002),
         "", "0-1:400 2-3:800"},
        {intel(0, tiles) + intel(1, replaced(tiles, "ze0", "ze1")),
         matrix("XeLinkBandwidth", "DDDDDD",
                "0 0 0 40 0 0 0 0 9 0 20 0 0 9 0 0 0 20 40 0 0 0 0 0 0 20 0 0 0 9 0 0 20 0 9 0"),
         "", "0-1:320"}};
    for (const auto& [cards, matrices, variables, links] : machines) {
        const Machine machine(indexed(cards), variables, matrices);
        ASSERT_TEXT(gpu_links_of(read_cluster("")), links);
        const std::string gathered = cluster_file_of(std::vector{this_host()});
        ASSERT_TEXT(gpu_links_of(cluster_from_json(to_json(parse_cluster(gathered, "")))), links);
    }
}

TEST_ROWS(too_many_gpus_lose_their_links_unless_few_are_offered, 2) {
    std::string cards;
    for (int number = 0; number < 65; ++number)
        cards += rsmi(number);
    const Machine machine(indexed(cards), "", matrix("XGMIBandwidth", "DDD", "0 1 2 1 0 3 2 3 0"));
    HostTopology host = this_host();
    if (row == 1)
        host.share.gpus = IdSet::parse("1-8");
    const Cluster cluster = parse_cluster(cluster_file_of(std::vector{host}), "gathered");
    ck_assert_int_eq(total_of(cluster, "gpu"), row == 0 ? 65 : 8);
    ASSERT_TEXT(gpu_links_of(cluster), row == 0 ? "" : "1-2:24");
}

const struct {
    const char *file, *gpus;
    std::size_t links;
    std::optional<Route> route;
} linked_machines[] = {{"power8gpudistances", "0-1", 2, Route{0, 320'000}},
                       {"power8gpudistances", "1-2", 2, std::nullopt},
                       {"nvidiaDGX2", "0-15", 16, Route{1, 1'200'000}},
                       {"ipa20", "0-3", 6, Route{0, 1'200'000}},
                       {"tuo.SPX", "0-3", 6, Route{0, 800'000}},
                       {"tuo.CPX", "0-23", 276, Route{0, 800'000}},
                       {"sierra", "0-1", 0, std::nullopt}};

TEST_ROWS_UNLESS(reads_the_links_of_real_machines, std::size(linked_machines), lacks_shared()) {
    const auto& [file, gpus, links, route] = linked_machines[row];
    const Machine machine("",
                          "HWLOC_XMLFILE=" + shared_path(fmt::format("topologies/{}.xml", file)));
    HostTopology host = this_host();
    host.host = "h";
    const Cluster cluster = parse_cluster(cluster_file_of(std::vector{host}), "gathered");
    ck_assert_uint_eq(cluster.layout_of(1).gpu_links.size(), links);
    ck_assert(worst_route(cluster, 1, IdSet::parse(gpus)) == route);
}

TEST(takes_mig_instances_for_gpus) {
    // Once this is loaded, it answers to the real library's name.
    const ScratchFolder folder;
    const std::string library = folder.path("nvml.so");
    const std::string build =
        fmt::format("cc -shared -fPIC -Wl,-soname,libnvidia-ml.so.1 -o '{}' '{}'", library,
                    source_path("test/matcher/cluster/nvml.c"));
    ck_assert_int_eq(std::system(build.c_str()), 0); // NOLINT(cert-env33-c)
    ck_assert_ptr_nonnull(dlopen(library.c_str(), RTLD_NOW));

    const std::string cards = seen_by(1, "") + seen_by(2, "cuda0") + seen_by(3, "");
    const std::pair<std::string, const char*> lists[] = {
        {"", "0-2 | CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=GPU-10ab,MIG-21ab,MIG-23ab"},
        {" CUDA_VISIBLE_DEVICES=1", "DEVICES=MIG-21ab,MIG-23ab"},
        {" CUDA_VISIBLE_DEVICES=GPU-20", "DEVICES=MIG-21ab,MIG-23ab"},
        {" CUDA_VISIBLE_DEVICES=MIG-23ab", "DEVICES=MIG-23ab"},
        {" CUDA_VISIBLE_DEVICES=MIG-GPU-20ab/3/0", "DEVICES=MIG-23ab"},
        {" CUDA_VISIBLE_DEVICES=MIG-2", "several GPUs"}};
    for (const auto& [variable, expected] : lists) {
        const Machine machine(cards, "HWLOC_THISSYSTEM=1" + variable);
        ASSERT_CONTAINS(offered(), expected);
    }
    const Machine machine(cards, "HWLOC_THISSYSTEM=1");
    ASSERT_TEXT(properties_at(parse_cluster(this_host().xml, "h.xml"), "/cluster0/h/numa0/gpu2"),
                "memory=5GiB mig model=NVIDIA-A100-MIG-1g.5gb vendor=nvidia");

    const Machine linked(indexed(nvml(0, "aa") + nvml(1, "bb") + nvswitch(8)), "HWLOC_THISSYSTEM=1",
                         matrix("NVLinkBandwidth", "DDP", "0 25 50 25 0 50 50 50 0"));
    ASSERT_TEXT(gpu_links_of(read_cluster("")), "S-0:400");
}

} // namespace

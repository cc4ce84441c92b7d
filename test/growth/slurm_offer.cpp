#include "tools/batch/slurm/offer.hpp"

#include "matcher/read/read.hpp"
#include "test/support/suite.hpp"

namespace allot::batch::slurm {
namespace {

/// Two cores, 4 GiB and a NIC.
const std::string xml = R"(<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" allowed_cpuset="0x3"
        nodeset="0x1" complete_nodeset="0x1" allowed_nodeset="0x1">
<object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1"
        complete_nodeset="0x1" local_memory="4294967296"/>
<object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1"
        complete_nodeset="0x1"/>
<object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1"
        complete_nodeset="0x1"/>
<object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0207 [15b3:101b] [15b3:0007] 00">
<object type="OSDev" name="mlx5_0" osdev_type="3"/>
</object>
</object>
</topology>
)";

std::string node_line(const std::string& name, const std::string& features) {
    return "NodeName=" + name + " Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 CPUTot=2 " +
           "RealMemory=3072 Gres=gpu:a100:2 ActiveFeatures=" + features + '\n';
}

const std::vector<NodeRecord> partition =
    parse_nodes(node_line("n0", "ib") + node_line("n1", "ib") + node_line("n2", "eth,old"));

/// The hosts that are offered with a NIC.
std::string with_nics(const Cluster& offer) {
    std::string names;
    for (const LocationId host : offer.hosts())
        for (const Part& part : offer.layout_of(host).parts)
            if (offer.types()[part.type].name == "nic")
                names += offer.location(host).name;
    return names;
}

const struct {
    const char* cpus;
    const char* gpus;
    const char* with_nics;
} core_shares[] = {{"0-1", "0-1", "n0n1"}, {"1", "0-1", ""}, {"0-1", "1", ""}};

TEST_ROWS(a_node_that_is_held_whole_stands_for_those_that_are_like_it, std::size(core_shares)) {
    const HostTopology held{
        "n0",
        xml,
        {IdSet::parse(core_shares[row].cpus), mebibyte, IdSet::parse(core_shares[row].gpus)}};
    const Cluster offer = parse_cluster(offer_of(partition, {&held, 1}, {}), "the offer");
    ASSERT_TEXT(with_nics(offer), core_shares[row].with_nics);
    for (const LocationId host : offer.hosts()) {
        const Properties& properties = offer.kind_of(host).properties;
        for (const char* wanted : {"cores=2", "gpus=2", "gpu_model=a100", "memory=3GiB"})
            ck_assert_msg(has_property(properties, wanted), "%s is missing", wanted);
        ck_assert(has_property(properties, offer.location(host).name == "n2" ? "old" : "ib"));
    }
}

} // namespace
} // namespace allot::batch::slurm

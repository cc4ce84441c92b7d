// Hardware as people ask for it, from the command line down to the slots that are granted.

#include "matcher/text/words.hpp"
#include "test/e2e/requests/grants.hpp"

namespace allot::test {
namespace {

const std::string cluster = R"(
version: 1
groups:
  - type: switch
    names: switch[0-2]
    nodes: {hosts: "n[0-11]", cores: 8, memory: 16 GB, nics: {fabric: ethernet}}
nodes:
  - {hosts: big, cores: 40, memory: 64 GB}
  - hosts: a100
    sockets: 2
    cores: 8
    gpus: {count: 2, model: NVIDIA-A100-SXM4, memory: 40G}
    nics: {fabric: infiniband, count: 2, in: socket}
  - {hosts: v100, cores: 8, gpus: {count: 2, model: Tesla-V100, memory: 16G}}
)";

/// Commands with `;` between them, and a part of what the last one prints.
struct HardwareRow {
    const char* commands;
    const char* output;
};

const HardwareRow hardware_rows[] = {
    {"alloc -w big,n0 -n 48 --json", R"("cpu_lists":["0-39","0-7"],"slots":48)"},
    {"alloc -w big,n0 -n 47", "47 CPUs, 47 slots"},
    {"alloc -w big,n0 --cpus 48", "48 CPUs, 2 slots"},
    {"alloc -w n0; alloc -N 4 --near switch", "(n[4-7])"},
    {"alloc -N 5 --within switch", "switch"},
    {"alloc -N 3 --spread switch", "(n[0,4,8])"},
    {"alloc -g v100:2", "(v100)"},
    {"alloc -g 1 --gpu-requires memory>=40G", "(a100)"},
    {"alloc -g 1 --gpu-requires memory>=80G", "40"},
    {"alloc -n 4 -g a100:0.25; alloc -g a100:1; status 2 --json", R"("gpus":"1")"},
    {"alloc -n 4 -g a100:0.25; alloc -g a100:2 --dry-run", "busy: "},
    {"alloc -g a100:0.25; status 1", "0.25 of 0"},
    {"alloc -g a100:1; alloc -g a100:1 --nics 1; status 2", "nic1"},
    {"alloc -w big -n 4 --mem all; status 1", "16384"},
    {"alloc -N 1 --fabric tcp", "(n0)"},
    {"alloc -N 2-3 --requires memory=16GiB", "3 nodes (n[0-2]), 24 CPUs, 3 slots"},
    {"alloc -N 1 -x n0.hpc.example --requires memory=16GiB", "(n1)"},
    {"alloc -w n3.hpc.example,N3,n1 --json", R"("nodes":["n3","n1"])"},
};

TEST_ROWS(hardware_is_granted_as_it_was_asked_for, std::size(hardware_rows)) {
    const Daemon daemon(cluster, lowest_first);
    Finished last;
    for (const std::string_view command : split(hardware_rows[row].commands, ';')) {
        const std::vector<std::string_view> words = split(command, ' ');
        last = daemon.allot({words.begin(), words.end()});
    }
    ASSERT_CONTAINS(last.out + last.err, hardware_rows[row].output);
}

} // namespace
} // namespace allot::test

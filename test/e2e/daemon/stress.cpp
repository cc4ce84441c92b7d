#include "test/e2e/daemon/stress.hpp"

#include "matcher/text/idset.hpp"
#include "matcher/text/words.hpp"

namespace allot::test {

const char* const stress_cluster = R"(
version: 1
nodes:
  - {hosts: "n[0-11]", cores: 8, memory: 32 GB}
  - {hosts: "n[12-15]", cores: 8, gpus: 2, memory: 32 GB}
  - {hosts: n16, cores: 8, properties: [pinned]}
)";

Cores cores_in(const pmix::Reply& grant) {
    const std::string nodes = grant.text(PMIX_ALLOC_NODE_LIST);
    const std::string lists = grant.text(PMIX_ALLOC_CPU_LIST);
    std::string_view rest = lists;
    Cores cores;
    for (const std::string_view node : split(nodes, ',')) {
        const int first = cores_on_node * std::stoi(std::string(node.substr(1)));
        const IdSet held = IdSet::parse(take_until(rest, ';'));
        for (int core = 0; core < cores_on_node; ++core)
            if (held.contains(core))
                cores.insert(first + core);
    }
    return cores;
}

} // namespace allot::test

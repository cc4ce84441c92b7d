// A rank for `allot run`: takes a node, and learns its neighbour's through a fence.
// With the argument "abort", rank 1 aborts instead, and with "stop" it stops before the fence.

#include "tools/pmix/connection.hpp"

#include <fmt/core.h>
#include <pmix.h>
#include <unistd.h>

namespace {

void require(pmix_status_t status, const char* call) {
    if (status == PMIX_SUCCESS)
        return;
    fmt::print(stderr, "{}: {}\n", call, PMIx_Error_string(status));
    std::_Exit(1);
}

allot::pmix::Reply get(pmix_proc_t proc, pmix_rank_t rank, const char* key) {
    proc.rank = rank;
    pmix_value_t* value = nullptr;
    require(PMIx_Get(&proc, key, nullptr, 0, &value), key);
    const std::shared_ptr<pmix_value_t> owner(value, [](pmix_value_t* owned) {
        PMIx_Value_destruct(owned);
        std::free(owned);
    });
    return {.infos = {{key, *value, owner}}};
}

std::string allocate_node() {
    const allot::InfoArray request{{PMIX_ALLOC_NUM_NODES, 1}};
    std::promise<std::string> node;
    const auto done = [](pmix_status_t status, pmix_info_t* infos, std::size_t size, void* promise,
                         pmix_release_cbfunc_t release, void* release_data) {
        require(status, "PMIx_Allocation_request");
        const allot::pmix::Reply reply{status, allot::pmix::copy_of({infos, size})};
        release(release_data);
        static_cast<std::promise<std::string>*>(promise)->set_value(
            reply.text(PMIX_ALLOC_NODE_LIST));
    };
    require(PMIx_Allocation_request_nb(PMIX_ALLOC_NEW, request.data(), request.size(), done, &node),
            "PMIx_Allocation_request_nb");
    return node.get_future().get();
}

} // namespace

int main(int argc, char** argv) {
    pmix_proc_t self{};
    require(PMIx_Init(&self, nullptr, 0), "PMIx_Init");
    const std::string_view fault = argc > 1 && self.rank == 1 ? argv[1] : "";
    if (fault == "abort")
        PMIx_Abort(9, "giving up", nullptr, 0);
    const int size = std::stoi(get(self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE).text(PMIX_JOB_SIZE));

    const allot::InfoArray mine{{"node", allocate_node()}};
    const allot::InfoArray collect{{PMIX_COLLECT_DATA, true}};
    require(PMIx_Put(PMIX_GLOBAL, "node", &mine.data()->value), "PMIx_Put");
    require(PMIx_Commit(), "PMIx_Commit");
    fmt::print(stderr, "rank {} is {}\n", self.rank, getpid());
    if (fault == "stop")
        pause();
    require(PMIx_Fence(nullptr, 0, collect.data(), collect.size()), "PMIx_Fence");
    fmt::print("rank {} of {} sees {}\n", self.rank, size,
               get(self, (self.rank + 1) % size, "node").text("node"));
    require(PMIx_Finalize(nullptr, 0), "PMIx_Finalize");
}

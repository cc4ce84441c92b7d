// Defines a block of two cores through PMIx_Resource_block, which libpmix 6 has and no tool calls.

#include "attrs/blocks.hpp"
#include "tools/pmix/connection.hpp"

#include <dlfcn.h>

int main(int /*argc*/, char** argv) {
    using Call = pmix_status_t(std::uint8_t, const char*, const allot::ResourceUnit*, std::size_t,
                               const pmix_info_t*, std::size_t);
    constexpr std::uint8_t define = 1;
    constexpr allot::ResourceUnit two_cores{0x80, 2};
    allot::pmix::Connection::open(argv[1]);
    auto* const call = reinterpret_cast<Call*>(dlsym(RTLD_DEFAULT, "PMIx_Resource_block"));
    return call(define, "pair", &two_cores, 1, nullptr, 0) == PMIX_SUCCESS ? 0 : 1;
}

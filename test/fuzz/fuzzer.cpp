// The entry points of libFuzzer. ALLOT_FUZZ_TARGET names the parser, and its seeds are written to
// the folder ALLOT_FUZZ_CORPUS. With no target, the program lists them all.

#include "test/fuzz/targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

namespace {

const allot::fuzz::Target* chosen = nullptr;

} // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    const auto targets = allot::fuzz::targets();
    const char* const name = std::getenv("ALLOT_FUZZ_TARGET");
    const auto found = std::ranges::find(targets, name ? name : "", &allot::fuzz::Target::name);
    if (found == targets.end()) {
        for (const auto& target : targets)
            fmt::print("{}\n", target.name);
        std::exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    chosen = &*found;
    if (const char* const corpus = std::getenv("ALLOT_FUZZ_CORPUS"))
        for (std::size_t index = 0; index < chosen->seeds.size(); ++index)
            std::ofstream(fmt::format("{}/seed{}", corpus, index)) << chosen->seeds[index];
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    chosen->accepts({reinterpret_cast<const char*>(data), size});
    return 0;
}

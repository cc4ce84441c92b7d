// Shows why jobspecs have a JSON library of their own: the CPU time in which each of the two reads
// a small one. nlohmann's only checks the syntax here, which flatters it.

#include "matcher/text/document.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <ctime>

namespace {

constexpr std::string_view jobspec =
    R"({"version": 1, "resources": [{"type": "slot", "count": 1, "label": "task", "with": [)"
    R"({"type": "core", "count": 4}, {"type": "gpu", "count": 1}]}], "tasks": [{"command": )"
    R"(["app"], "slot": "task", "count": {"per_slot": 1}}], "attributes": {"system": )"
    R"({"duration": 3600}}})";

template <typename Read>
void measure(std::string_view name, Read read) {
    constexpr int rounds = 200'000;
    const std::clock_t start = std::clock();
    int accepted = 0;
    for (int round = 0; round < rounds; ++round)
        accepted += read();
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    fmt::print("{:<32} {:.2f} µs\n", name, 1e6 * seconds / accepted);
}

} // namespace

int main() {
    measure("simdjson, into a Document",
            [] { return allot::Document(jobspec, "job").root().is_map(); });
    measure("nlohmann::json, syntax only", [] { return nlohmann::json::accept(jobspec); });
    measure("nlohmann::json, into its tree",
            [] { return nlohmann::json::parse(jobspec).is_object(); });
}

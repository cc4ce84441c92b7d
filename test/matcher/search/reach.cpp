// Prints how far the search reaches on packings that fill a machine: `make reach`.
#include "test/matcher/search/planted.hpp"

#include <algorithm>
#include <ctime>
#include <fmt/core.h>

namespace allot::test {
namespace {

struct Record {
    int requests = 0;
    int undecided = 0;
    std::uint64_t most_work = 0;
    double most_seconds = 0;

    Verdict note(Planted& planted) {
        const std::clock_t start = std::clock();
        const Outcome outcome = planted.machine.match(planted.jobspec);
        most_seconds = std::max(most_seconds, double(std::clock() - start) / CLOCKS_PER_SEC);
        most_work = std::max(most_work, outcome.work);
        ++requests;
        undecided += outcome.verdict == Verdict::undecided;
        return outcome.verdict;
    }
};

/// Asks for the planted request, then finds by bisection how many more of one slot would fit. That
/// ends with the nearest miss, and the tightest fit, that there is in that direction.
void probe(Planted& planted, Record& record) {
    if (record.note(planted) != Verdict::granted)
        return;
    Count& count = planted.jobspec.resources.back().count;
    for (Amount fits = count.min, fails = 2 * fits + 8; fits + 1 < fails;) {
        count = Count::exactly((fits + fails) / 2);
        (record.note(planted) == Verdict::granted ? fits : fails) = count.min;
    }
}

} // namespace
} // namespace allot::test

int main(int argc, char** argv) {
    using namespace allot::test;
    const std::uint32_t seeds = argc > 1 ? std::stoul(argv[1]) : 10;
    const std::vector<Planted::Recipe> recipes = {{300, 3},
                                                  {300, 4},
                                                  {300, 4, true},
                                                  {300, 4, true, false, true},
                                                  {10000, 4},
                                                  {10000, 4, true, false, true},
                                                  {300, 6},
                                                  {300, 6, true},
                                                  {300, 8},
                                                  {300, 12},
                                                  {300, 1, true, true},
                                                  {300, 2, false, true},
                                                  {300, 3, false, true},
                                                  {300, 3, true, true}};
    fmt::print("| nodes | slot shapes | machine | requests | undecided | most steps | most ms |\n"
               "| --- | --- | --- | --- | --- | --- | --- |\n");
    for (const Planted::Recipe& recipe : recipes) {
        Record record;
        for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
            Planted planted(recipe, seed);
            probe(planted, record);
        }
        fmt::print("| {} | {}{}{} | {} | {} | {} | {} | {:.0f} |\n", recipe.nodes, recipe.shapes,
                   recipe.memory ? ", with memory" : "",
                   recipe.rack_storage ? ", and node + rack storage" : "",
                   recipe.fragmented ? "fragmented" : "empty", record.requests, record.undecided,
                   record.most_work, 1000 * record.most_seconds);
        std::fflush(stdout);
    }
}

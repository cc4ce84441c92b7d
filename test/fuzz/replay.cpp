// A moment of fuzzing that needs no libFuzzer. A fault ends the test's process.

#include "test/fuzz/targets.hpp"
#include "test/support/suite.hpp"

#include <random>

using allot::fuzz::targets;

namespace {

/// Cuts a piece out, copies one in, or changes a byte.
void mutate(std::string& input, const std::string& seed, std::mt19937& random) {
    const std::size_t at = random() % (input.size() + 1);
    const std::size_t length = 1 + random() % 3;
    switch (random() % 3) {
    case 0:
        input.erase(at, length);
        break;
    case 1:
        input.insert(at, seed, random() % seed.size(), length);
        break;
    default:
        input.replace(at, 1, 1, static_cast<char>(random()));
    }
}

TEST_ROWS(seeds_are_accepted, targets().size()) {
    for (const std::string& seed : targets()[row].seeds)
        ck_assert_msg(targets()[row].accepts(seed), "refused: %s", seed.c_str());
}

TEST_ROWS(mutated_seeds_are_read_or_refused, targets().size()) {
    constexpr int inputs = 500;
    const auto& target = targets()[row];
    std::mt19937 random(row);
    int accepted = 0;
    for (int count = 0; count < inputs; ++count) {
        const std::string& seed = target.seeds[count % target.seeds.size()];
        std::string input = seed;
        for (int edits = count % 3; edits >= 0; --edits)
            mutate(input, seed, random);
        accepted += target.accepts(input) ? 1 : 0;
    }
    ck_assert_msg(accepted > 0 && accepted < inputs, "%d of %d accepted", accepted, inputs);
}

} // namespace

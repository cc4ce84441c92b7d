#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace allot::batch {

/// What `allot doctor` has found out about one thing that allot depends on.
struct Finding {
    enum class Verdict : std::uint8_t {
        works,
        limited, ///< allot works, but not all of it
        untried,
        fails,
    };

    std::string topic;
    Verdict verdict = Verdict::works;
    std::string text;
    std::string advice; ///< what to do about it, if anything
};

using Findings = std::vector<Finding>;

} // namespace allot::batch

#pragma once

#include "test/matcher/search/machine.hpp"
#include "test/support/suite.hpp"

namespace allot::test {

struct Exchange {
    const char* job;
    const char* answer;
};

/// Jobs that come to one machine, and stay if they are granted.
struct Story {
    const char* cluster;
    std::vector<Exchange> exchanges;
};

inline void check_story(const Story& story) {
    Machine machine(story.cluster);
    for (const Exchange& exchange : story.exchanges)
        ASSERT_TEXT(machine.ask(exchange.job), exchange.answer);
}

} // namespace allot::test

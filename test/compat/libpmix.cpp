// test/e2e/daemon runs the overrides against real servers.

#include "test/support/suite.hpp"
#include "tools/compat/server/overrides.hpp"
#include "tools/compat/server/releases.hpp"
#include "tools/process/wait.hpp"

#include <sys/epoll.h>

#include <thread>

namespace allot::test {
namespace {

struct Release {
    const char* text;
    std::optional<std::size_t> slot;
    bool crashes_on_losses;
    bool crashes_on_attribute_query;
};

const std::vector<Release> releases{
    {"OpenPMIx 4.2.2 (PMIx Standard: 4.2, Stable ABI: 0.0)", {}, true, true},
    {"OpenPMIx 4.2.5, repo rev: v4.2.5 (PMIx Standard: 4.2)", {}, true, false},
    {"OpenPMIx 5.0.11 (PMIx Standard: 4.2)", {}, true, false},
    {"OpenPMIx 6.0.0 (PMIx Standard: 5.0)", 29, true, false},
    {"OpenPMIx 6.0.1a1", 29, true, false},
    {"OpenPMIx 6.1.0rc1", 31, true, false},
    {"OpenPMIx 6.1.0", 31, true, false},
    {"OpenPMIx 7.0.0a1, repo rev: abc", 31, true, false},
    {"OpenPMIx 7.0.0, repo rev: abc", 31, false, false},
};

TEST_ROWS(each_release_gets_what_it_needs, releases.size()) {
    const Release& release = releases[row];
    const pmix::Version version = pmix::Version::parse(release.text);
    const compat::Defects defects = compat::defects_of(version);
    ck_assert(compat::is_known(version));
    ck_assert(compat::slot_of_resource_block(version) == release.slot);
    ck_assert(defects.crashes_on_lost_tool == release.crashes_on_losses);
    ck_assert(defects.frees_fence_twice == release.crashes_on_losses);
    ck_assert(defects.crashes_on_attribute_query == release.crashes_on_attribute_query);
}

const std::array unknown_releases{"OpenPMIx 4.1.2", "OpenPMIx 8.0.0a1", "OpenPMIx 7",
                                  "AnotherPMIx 7.0.0", ""};

TEST_ROWS(any_other_release_is_unknown, unknown_releases.size()) {
    ck_assert(!compat::is_known(pmix::Version::parse(unknown_releases[row])));
}

/// How many of two events one call of epoll_wait gives.
int events_in_a_turn() {
    const process::Descriptor poller{epoll_create1(EPOLL_CLOEXEC)};
    const std::array<process::Interrupt, 2> sources;
    std::array<epoll_event, 2> events{{{EPOLLIN}, {EPOLLIN}}};
    for (const process::Interrupt& source : sources) {
        source.raise();
        epoll_ctl(poller.get(), EPOLL_CTL_ADD, source.descriptor(), events.data());
    }
    return epoll_wait(poller.get(), events.data(), events.size(), 0);
}

TEST(only_the_guarded_thread_takes_one_event_a_turn) {
    int guarded = 0;
    std::thread{[&] {
        compat::guard_event_loop();
        guarded = events_in_a_turn();
    }}.join();
    ck_assert_int_eq(guarded, compat::defects_of(pmix::loaded_version()).frees_fence_twice ? 1 : 2);
    ck_assert_int_eq(events_in_a_turn(), 2);
}

} // namespace
} // namespace allot::test

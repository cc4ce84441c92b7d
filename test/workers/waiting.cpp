#include "test/support/suite.hpp"
#include "tools/events/background_loop.hpp"
#include "tools/process/backoff.hpp"

#include <future>

namespace allot::test {
namespace {

using namespace std::chrono_literals;

TEST(pauses_double_up_to_their_limit) {
    process::Backoff pauses{1s, 5s};
    for (const auto expected : {1s, 2s, 4s, 5s, 5s})
        ck_assert(pauses.next() == expected);
    pauses.reset();
    ck_assert(pauses.next() == 1s);
}

void fail_on(const std::exception& fault) {
    ck_abort_msg("%s", fault.what());
}

TEST(work_that_throws_costs_neither_the_work_behind_it_nor_the_stop) {
    std::string order;
    events::Loop loop;
    loop.post([] { throw std::runtime_error("fault"); });
    loop.post([&] { order += "next "; });
    events::LoopThread thread{loop, [&](const std::exception& fault) { order += fault.what(); }};
    thread.stop([&] { order += " last"; });
    ASSERT_TEXT(order, "next fault last");
}

TEST(background_work_runs_in_order_and_delayed_work_after_it) {
    std::string order;
    std::promise<void> done;
    events::BackgroundLoop loop{fail_on};
    loop.run_after(24h, [&] { order += '!'; });
    for (const char letter : {'a', 'b', 'c'})
        loop.run_after(0s, [&, letter] { order += letter; });
    loop.run_after(1ms, [&] {
        order += 'd';
        loop.run_after(0s, [&] { done.set_value(); });
    });
    done.get_future().wait();
    loop.stop();
    ASSERT_TEXT(order, "abcd");
}

TEST(a_stopped_background_loop_has_finished_its_work_and_takes_no_more) {
    std::promise<void> started;
    int runs = 0;
    events::BackgroundLoop loop{fail_on};
    loop.run_after(0s, [&] {
        started.set_value();
        ++runs;
    });
    started.get_future().wait();
    loop.stop();
    loop.run_after(0s, [&] { ++runs; });
    loop.stop();
    ck_assert_int_eq(runs, 1);
}

} // namespace
} // namespace allot::test

#include "tools/cli/exec/control.hpp"

#include "include/allot.h"
#include "tools/host/signals.hpp"

#include <fmt/core.h>

#include <thread>

namespace allot::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Where the server does not say.
constexpr auto default_grace = 10s;
/// No one else has a use for it, and by default it is ignored.
constexpr int wake_signal = SIGURG;

void say(const std::string& line) {
    std::fprintf(stderr, "allot exec: %s\n", line.c_str());
}

std::chrono::seconds time_remaining(Infos details) {
    const pmix_info_t* seconds = find_info(details, PMIX_TIME_REMAINING);
    return seconds != nullptr ? std::chrono::seconds{read_integer(*seconds)} : default_grace;
}

} // namespace

void StepControl::on_event(pmix_status_t event, Infos details) {
    if (event == ALLOT_EVENT_EXPIRED) {
        say("the time limit has been reached");
    } else if (event == ALLOT_EVENT_PREEMPTED) {
        say("a request of higher priority is taking the allocation");
    } else if (event == PMIX_ERR_LOST_CONNECTION) {
        stop("allotd has gone; stopping all ranks", {default_grace});
    } else if (const pmix_info_t* named = find_info(details, ALLOT_RANKS);
               event == ALLOT_EVENT_STOP_STEP && named != nullptr) {
        const IdSet ranks = IdSet::parse(read_text(*named));
        const char* noun = ranks.size() == 1 ? "rank" : "ranks";
        stop(fmt::format("stopping {} {}, whose resources are taken back", noun, ranks.text()),
             {time_remaining(details), ranks});
    }
}

process::Exit StepControl::watch(RunningStep& step, std::chrono::duration<double> time_limit,
                                 const std::function<void(const IdSet& ranks)>& on_end) {
    const host::Signals signals{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, wake_signal};
    const Clock::time_point started = Clock::now();
    std::jthread forwarder{[&](const std::stop_token& finished) {
        const std::stop_callback wake{finished, [] { kill(getpid(), wake_signal); }};
        for (bool is_limited = time_limit > 0s; !finished.stop_requested();) {
            const auto left =
                std::chrono::ceil<std::chrono::milliseconds>(time_limit - (Clock::now() - started));
            if (is_limited && left <= 0s) {
                stop("the time limit has been reached", {default_grace});
                is_limited = false;
            }
            const auto signal = is_limited ? signals.wait_for(left) : signals.wait();
            // The terminal signals the ranks itself, since they are in our process group.
            if (signal && signal->si_signo != wake_signal && signal->si_code != SI_KERNEL)
                step.signal(signal->si_signo);
        }
    }};
    attach(&step);
    const std::unique_ptr<StepControl, void (*)(StepControl*)> detach{
        this, [](StepControl* control) { control->attach(nullptr); }};
    return step.wait(on_end);
}

void StepControl::stop(const std::string& why, Stop stop) {
    const std::scoped_lock lock{mutex_};
    say(why);
    undelivered_.push_back(std::move(stop));
    deliver_stops();
}

void StepControl::attach(RunningStep* step) {
    const std::scoped_lock lock{mutex_};
    step_ = step;
    deliver_stops();
}

void StepControl::deliver_stops() {
    if (step_ == nullptr)
        return;
    for (const Stop& stop : std::exchange(undelivered_, {})) {
        if (stop.ranks)
            step_->stop(stop.grace, *stop.ranks);
        else
            step_->stop(stop.grace);
    }
}

} // namespace allot::cli

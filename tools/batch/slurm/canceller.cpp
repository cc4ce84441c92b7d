#include "tools/batch/slurm/canceller.hpp"

#include "tools/batch/slurm/commands.hpp"
#include "tools/process/backoff.hpp"

#include <cstdio>
#include <utility>

namespace allot::batch::slurm {
namespace {

using namespace std::chrono_literals;

constexpr process::Backoff between_cancels{1s, 30s};
constexpr auto patience_at_exit = 5min;

/// False if the controller was away. Any other failure would only come again.
bool scancel(Words jobs) try {
    jobs.insert(jobs.begin(), {"scancel", "--quiet"});
    Commands().run(jobs);
    return true;
} catch (const std::runtime_error& error) {
    return !is_transient(error.what());
}

} // namespace

Canceller::Canceller(std::string name)
    : name_(std::move(name)), thread_(std::bind_front(&Canceller::keep_trying, this)) {}

Canceller::~Canceller() {
    thread_.request_stop();
    thread_.join();
    const auto deadline = std::chrono::steady_clock::now() + patience_at_exit;
    process::Backoff pauses = between_cancels;
    // By name, this also finds a job that a salloc made twice when it repeated its request.
    for (bool is_first = true;
         was_used_ && !scancel({"--name=" + name_, "--user=" + std::to_string(geteuid())});
         is_first = false) {
        const bool is_late = std::chrono::steady_clock::now() > deadline;
        if (is_late || is_first)
            std::fprintf(stderr, "allot: Slurm's controller is away; %s the jobs named %s\n",
                         is_late ? "please cancel" : "waiting to cancel", name_.c_str());
        if (is_late)
            return;
        std::this_thread::sleep_for(pauses.next());
    }
}

void Canceller::cancel(const std::string& job) {
    const std::scoped_lock lock{mutex_};
    was_used_ = true;
    if (!job.empty())
        jobs_.insert(job);
    has_work_.notify_one();
}

void Canceller::keep_trying(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    process::Backoff pauses = between_cancels;
    while (has_work_.wait(lock, stop, [this] { return !jobs_.empty(); }) &&
           !stop.stop_requested()) {
        std::set<std::string> due = std::exchange(jobs_, {});
        lock.unlock();
        const bool is_done = scancel({due.begin(), due.end()});
        lock.lock();
        if (is_done) {
            pauses.reset();
            continue;
        }
        jobs_.merge(due);
        has_work_.wait_for(lock, stop, pauses.next(), [] { return false; });
    }
}

} // namespace allot::batch::slurm

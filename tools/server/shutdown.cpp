#include "tools/server/shutdown.hpp"

#include "attrs/replies.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"
#include "tools/process/host_name.hpp"

#include <unistd.h>

#include <filesystem>
#include <future>
#include <thread>

namespace allot::server {
namespace {

constexpr std::chrono::seconds time_for_last_replies{1};

/// Returns once the progress thread has got to `then`.
void reach_progress_thread(void (*then)()) {
    const auto reached = std::make_shared<std::promise<void>>();
    const std::future<void> arrival = reached->get_future();
    const bool is_running = on_progress_thread([reached, then] {
        reached->set_value();
        then();
    });
    if (is_running)
        arrival.wait();
}

/// As libpmix chooses it.
std::string contact_folder() {
    for (const char* name : {"PMIX_SYSTEM_TMPDIR", "TMPDIR", "TEMP", "TMP"})
        if (std::string folder = process::variable(name); !folder.empty())
            return folder;
    return "/tmp";
}

} // namespace

/// libpmix writes one reply at a time, and does not tell when it has no more.
void send_last_replies(gate::Gate& gate) {
    constexpr int idle_turns_needed = 3;
    const auto deadline = std::chrono::steady_clock::now() + time_for_last_replies;
    for (int idle = 0; idle < idle_turns_needed && std::chrono::steady_clock::now() < deadline;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        reach_progress_thread([] {});
        idle = gate.has_been_idle() ? idle + 1 : 0;
    }
}

void halt_progress_thread() {
    reach_progress_thread([] {
        while (true)
            pause();
    });
}

void remove_contact_files(const std::string& uri) noexcept {
    // libpmix ends the name with the host's, in its long or its short form.
    for (const std::string& name : {own_host_name(), process::short_host_name()}) {
        const std::string path = contact_folder() + "/pmix.sched." + name;
        std::error_code absent;
        if (std::filesystem::is_regular_file(path, absent) && process::first_line_in(path) == uri)
            unlink(path.c_str());
    }
}

} // namespace allot::server

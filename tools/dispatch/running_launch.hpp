#pragma once

#include "tools/batch/subprocess.hpp"
#include "tools/batch/temporary_folder.hpp"
#include "tools/batch/workers.hpp"
#include "tools/wire/contact.hpp"
#include "tools/wire/messages.hpp"

namespace allot::dispatch {

/// One run of a launcher of workers. Destroying it kills the launcher.
class RunningLaunch {
public:
    struct Settings {
        std::uint64_t number = 0; ///< which its workers give in their hello
        wire::Contact contact;
        wire::Patience patience;
        bool wants_reports = false;
        /// A worker of this host keeps this open until its ranks have gone.
        std::optional<int> held;
    };
    struct Callbacks {
        /// What the launcher or its workers print once they all run.
        std::function<void(const std::string& line)> on_line;
        /// No more workers are to be expected. It may be called again, and may destroy the launch.
        std::function<void(const std::string& why)> on_failure;
    };

    /// Throws process::ProgramError.
    RunningLaunch(events::Loop& loop, batch::WorkerLaunch launch, const Settings& settings,
                  Callbacks callbacks);

    /// Notes that a worker has come, and returns the name of its node.
    std::string admit(const wire::NodeHello& hello);
    /// The nodes whose workers have not come, which are then expected no longer.
    std::vector<std::string> take_missing();
    bool is_complete() const { return missing_.empty() && !launch_.nodes.empty(); }

    const batch::WorkerLaunch& launch() const { return launch_; }
    bool has_ended() const { return launcher_.has_ended(); }
    /// Requires has_ended().
    int exit_code() { return launcher_.exit_code(); }
    /// Waits a little for the launcher to end after its workers.
    void finish();

private:
    batch::Subprocess start(const Settings& settings);
    void read();

    batch::WorkerLaunch launch_;
    Callbacks callbacks_;
    std::map<std::string, std::string> missing_; ///< by key_of_node
    std::optional<batch::TemporaryFolder> folder_;
    batch::Subprocess launcher_;
    process::Descriptor output_;
    events::Watch watch_;
    events::Alarm timeout_;
    std::string complaint_;
};

/// The same for all the names of one node.
std::string key_of_node(std::string_view name);

} // namespace allot::dispatch

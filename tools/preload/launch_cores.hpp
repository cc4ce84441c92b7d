#pragma once

#include "tools/preload/binding.hpp"
#include "tools/preload/requests.hpp"
#include "tools/process/environment.hpp"

#include <mutex>

namespace allot::preload {

/// Whether this launcher's command line names the very CPUs of its ranks.
bool command_line_pins_ranks();
/// Whether an option, or a mapping policy, does.
bool pins_ranks(std::string_view option);

/// The cores that the launcher's own jobs run on, on this host. The calls block, so they are not
/// for the progress thread.
class LaunchCores {
public:
    LaunchCores(Authority& authority, Requests& requests)
        : authority_(authority), requests_(requests) {}

    /// Gets the job those of its cores that are free. Throws if they can still be granted to
    /// others.
    void set_aside(const std::string& nspace, Bindings bindings);
    /// A launcher knows nothing of other jobs, and binds each from core 0 on. If others hold the
    /// rank's cores, this has it start on free ones, and warns if there are none.
    void move_if_taken(const pmix_proc_t& rank, process::Words& environment);
    void forget(const std::string& nspace);

private:
    struct JobCores {
        Bindings bound;
        std::optional<Bindings> moved; ///< found when its first rank starts
    };

    Bindings find_moves(const std::string& nspace, const Bindings& bound);
    std::vector<IdSet> slots_here(InfoArray allocation);

    Authority& authority_;
    Requests& requests_;
    std::mutex mutex_;
    std::map<std::string, JobCores> jobs_;
};

} // namespace allot::preload

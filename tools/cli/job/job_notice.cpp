#include "tools/cli/job/job_notice.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/client/find_server.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"
#include "tools/rendezvous/runtime.hpp"
#include "tools/secret/secret.hpp"
#include "tools/wire/contact.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

namespace allot::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* server_variable = "ALLOT_SERVER";
constexpr mode_t private_file = S_IRUSR | S_IWUSR;
/// A server that was killed leaves its folder behind. No job runs this long.
constexpr std::chrono::days longest_job{100};

/// Empty for a user with no home. Flux's name for a job is a URI.
fs::path folder_of(std::string job) {
    std::ranges::replace(job, '/', '_');
    const fs::path home = process::state_home();
    return home.empty() ? home : home / "allot/jobs" / job;
}

std::vector<std::string> ids_of_own_jobs() {
    std::vector<std::string> ids;
    for (const batch::System* system : batch::all_systems())
        if (!process::variable(system->names().job_variable).empty())
            std::ranges::copy(system->job_ids(), std::back_inserter(ids));
    return ids;
}

void remove_old(const fs::path& jobs) {
    for (const fs::directory_entry& entry : fs::directory_iterator{jobs})
        if (std::error_code gone;
            entry.last_write_time(gone) < fs::file_time_type::clock::now() - longest_job)
            fs::remove_all(entry, gone);
}

/// Its first line is the server's host and process id. Empty if there is none to trust.
std::string notice_in(const fs::path& folder) try {
    return process::is_own_folder(folder, S_IRWXG | S_IRWXO) ? read_file(folder / "variables") : "";
} catch (const InputError&) {
    return "";
}

bool has_ended(std::string_view notice) {
    return take_word(notice) == own_host_name() &&
           kill(static_cast<pid_t>(to_integer(take_word(notice)).value_or(0)), 0) != 0;
}

} // namespace

JobNotice::JobNotice(const std::string& uri, const std::string& key_file)
    : variables_(fmt::format("{} {}\n{}={}\n", own_host_name(), getpid(), server_variable, uri)) {
    for (const char* name : {secret::secret_variable, wire::dispatcher_variable})
        variables_ += fmt::format("{}={}\n", name, process::variable(name));
    try {
        for (const std::string& job : ids_of_own_jobs()) {
            const fs::path folder = folder_of(job);
            fs::create_directories(folder.parent_path().parent_path().parent_path());
            for (const fs::path& each :
                 {folder.parent_path().parent_path(), folder.parent_path(), folder})
                mkdir(each.c_str(), S_IRWXU);
            if (!process::is_own_folder(folder, S_IRWXG | S_IRWXO))
                continue;
            process::replace_file(folder / "key", read_file(key_file), private_file);
            process::replace_file(folder / "variables", variables_, private_file);
            folders_.push_back(folder);
            remove_old(folder.parent_path());
        }
    } catch (const std::runtime_error&) {
        // The job works all the same, and --job says what is missing.
    }
}

JobNotice::~JobNotice() {
    for (const std::string& folder : folders_)
        if (std::error_code gone; notice_in(folder) == variables_) // or a later server's is there
            fs::remove_all(folder, gone);
}

Option job_option(std::string& job) {
    return {"--job", "JOBID", "Use the server in this batch job of yours, as from a login node",
            &job};
}

void use_server_of_job(const std::string& job, const std::string& server) {
    if (!job.empty() && !server.empty())
        throw Failure(exit_invalid, "give either --job or --server");
    const std::vector<std::string> own = ids_of_own_jobs();
    if (job.empty() && (own.empty() || !client::named_server(server).empty() ||
                        rendezvous::RuntimeFolder::has_server()))
        return;
    const fs::path folder = folder_of(job.empty() ? own.front() : std::string{trim(job)});
    const std::string notice = notice_in(folder);
    const bool is_there = !notice.empty() && !has_ended(notice);
    if (!is_there && !job.empty())
        throw Failure(
            exit_no_server,
            fmt::format("job {} runs no `allot run`, `wrap` or `sweep` of yours, or cannot "
                        "write to this home folder",
                        quote(job)));
    if (!is_there)
        return;
    std::string_view rest = notice;
    for (take_line(rest); !rest.empty();) {
        std::string_view value = take_line(rest);
        const std::string name{take_until(value, '=')};
        setenv(name.c_str(), std::string{value}.c_str(), 1);
    }
    setenv(rendezvous::runtime_variable, folder.c_str(), 1);
}

} // namespace allot::cli

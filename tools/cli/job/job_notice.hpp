#pragma once

#include "tools/command/command.hpp"

// The server of a batch job leaves its address and its secrets in a folder of its user's home,
// which the login nodes share and no other user can read: ~/.local/state/allot/jobs/JOBID.

namespace allot::cli {

/// Lasts as long as the server. Where the folder cannot be made, there is none.
class JobNotice {
public:
    /// The server's secret and its dispatcher must be in the environment.
    JobNotice(const std::string& uri, const std::string& key_file);
    JobNotice(const JobNotice&) = delete;
    JobNotice& operator=(const JobNotice&) = delete;
    ~JobNotice();

private:
    std::string variables_;
    std::vector<std::string> folders_;
};

Option job_option(std::string& job);

/// Sets the variables that lead to the server of `job`, the value of --job. Without that, and with
/// no `server` or any other in sight, it does so for the job that this process runs in, if that has
/// a server. Throws Failure.
void use_server_of_job(const std::string& job, const std::string& server);

} // namespace allot::cli

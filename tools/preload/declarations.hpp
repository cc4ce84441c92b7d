#pragma once

#include "tools/relay/channel.hpp"

#include <map>
#include <string>
#include <vector>

namespace allot::preload {

/// What a launcher's daemon has told allotd that still holds, and must tell a restarted one again:
/// its jobs, and the ranks of job steps that it runs.
class Declarations {
public:
    void add_job(relay::Message started);
    void remove_job(const std::string& nspace) { jobs_.erase(nspace); }
    bool has_jobs() const { return !jobs_.empty(); }
    /// Passes over all requests but those that take over ranks or end them.
    void note(const relay::Message::Header& request, Infos attributes);

    std::vector<relay::Message> all() const;

private:
    std::map<std::string, relay::Message> jobs_;
    std::map<std::pair<std::int64_t, std::string>, relay::Message> ranks_; ///< by step and ranks
};

} // namespace allot::preload

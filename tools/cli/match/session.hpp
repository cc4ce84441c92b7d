#pragma once

#include "matcher/search/matcher.hpp"
#include "tools/cli/show/scene.hpp"
#include "tools/command/command.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace allot::cli {

enum class MatchFormat { text, tree, rv1 };

/// One run of `allot match`: what it has granted, and the answers that it has yet to print.
class MatchSession {
public:
    MatchSession(const std::shared_ptr<const Cluster>& cluster, SearchOptions options,
                 MatchFormat format, bool will_draw);

    /// Each of these three gives one answer. A file that cannot be read is `invalid`.
    Verdict allocate(const std::string& path);
    void check_satisfiable(const std::string& path);
    void refuse(const std::string& reason);

    /// Returns false if the id holds nothing.
    bool cancel(std::int64_t id);

    /// Writes the answers so far to standard output.
    void flush();

    /// The grants that are still held, oldest first. Requires `will_draw`.
    std::vector<Grant> grants() const;

private:
    Outcome match_file(const std::string& path, const Occupancy* now);
    void answer(std::optional<std::int64_t> id, std::string_view status, const Outcome& outcome);
    void append_json(std::optional<std::int64_t> id, std::string_view status,
                     const Outcome& outcome);
    void append_lines(std::optional<std::int64_t> id, std::string_view status,
                      const Outcome& outcome);

    Occupancy occupancy_;
    Matcher matcher_;
    SearchOptions options_;
    MatchFormat format_;
    bool will_draw_;
    Jobspec jobspec_; ///< the one being answered
    std::int64_t last_id_ = 0;
    std::unordered_map<std::int64_t, std::vector<Hold>> holds_by_id_;
    std::map<std::int64_t, Grant> grants_; ///< only a picture needs these
    std::string answers_;
};

/// Runs the commands on standard input, and returns the exit code.
int run_match_script(MatchSession& session);

} // namespace allot::cli

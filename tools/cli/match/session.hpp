#pragma once

#include "matcher/search/matcher.hpp"
#include "plugin/calendar/calendar.hpp"
#include "tools/cli/show/scene.hpp"
#include "tools/command/command.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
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
    Verdict allocate(const std::string& path, bool or_reserve = false);
    void check_satisfiable(const std::string& path);
    void refuse(const std::string& reason);

    /// Returns false if the id holds nothing.
    bool cancel(std::int64_t id);

    // These throw InputError, and then change nothing.

    /// Frees all that a grant holds on the hosts.
    void cancel_on(std::int64_t id, const std::vector<std::string>& hosts);
    /// Nothing more is granted at or below a vertex that is down.
    void set_down(std::string_view path, bool is_down);
    void set_property(std::string_view path, const std::string& property);
    /// These two give one answer.
    void list_properties(std::string_view path);
    void find(const Constraint& criteria);

    /// Writes the answers so far to standard output.
    void flush();

    /// The grants that are still held, oldest first. Requires `will_draw`.
    std::vector<ShownGrant> grants() const;

private:
    /// One answer. Only one with an id shows its placement, since no other holds one.
    struct Result {
        std::optional<std::int64_t> id;
        std::string_view status;
        const Outcome& outcome;
        std::span<const Hold> holds;
        plugin::Time start = 0;
    };

    const Cluster& cluster() const { return calendar_.held_now().cluster(); }
    plugin::Time length() const {
        return jobspec_.duration > 0 ? jobspec_.duration : plugin::never;
    }
    Vertex vertex_at(std::string_view path) const;
    void answer_list(const std::string& key, const std::vector<std::string>& entries);
    Outcome match_file(const std::string& path, bool on_empty_machine);
    plugin::Time reserve(Outcome& outcome);
    void answer(const Result& result);
    void append_json(const Result& result);
    void append_lines(const Result& result);

    plugin::Calendar calendar_;
    std::optional<Matcher> matcher_; ///< made anew when the cluster changes
    SearchOptions options_;
    MatchFormat format_;
    bool will_draw_;
    Jobspec jobspec_; ///< the one being answered
    std::int64_t last_id_ = 0;
    std::unordered_map<std::int64_t, plugin::BookingId> bookings_;
    std::map<Vertex, plugin::BookingId> down_;
    std::map<std::int64_t, ShownGrant> grants_; ///< only a picture needs these
    std::string answers_;
};

/// Runs the commands on standard input, and returns the exit code.
int run_match_script(MatchSession& session);

} // namespace allot::cli

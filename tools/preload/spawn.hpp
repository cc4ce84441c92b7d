#pragma once

#include "attrs/info.hpp"
#include "tools/ranks/table.hpp"

#include <pmix_server.h>

#include <optional>

namespace allot::preload {

/// The allocation that a spawn names for a program.
struct SpawnTarget {
    std::string id;
    std::string label; ///< empty for any
};

/// The arguments of one `spawn` upcall, which can be changed before the launcher gets them. The
/// originals must outlive it, as they do until the upcall is answered.
class Spawn {
public:
    Spawn(Infos job, std::span<const pmix_app_t> apps);

    std::size_t app_count() const { return apps_.size(); }
    std::size_t processes(std::size_t app) const;
    std::string program(std::size_t app) const { return apps_[app].command.at(0); }
    /// Its own, or else the job's, or else the allocation that another program names.
    /// Throws InputError.
    std::optional<SpawnTarget> target(std::size_t app) const;
    bool names_own_placement() const;
    /// Whether its mapping policy names the very CPUs.
    bool pins_its_ranks() const;

    /// Marks the ranks so that no daemon moves them to other cores.
    void pin();
    /// Has the launcher start `allot_program rank` on each rank's host, in place of the app's
    /// program.
    void place(std::size_t index, ranks::RankTable table, const std::string& allot_program);

    /// Behaves as the upcall. This object must then last until `cbfunc` is called.
    pmix_status_t send(pmix_server_spawn_fn_t launcher, const pmix_proc_t& requester,
                       pmix_spawn_cbfunc_t cbfunc, void* cbdata);

private:
    /// Some entries of the caller's, and some of our own.
    struct Attributes {
        std::vector<pmix_info_t> entries;
        InfoArray added;

        /// Drops those that say where ranks go, and adds `replacements`.
        void replace_placement(InfoArray replacements);
    };

    struct App {
        pmix_app_t original;
        process::Words command; ///< the program as it is looked up, and its arguments
        process::Words environment;
        Attributes attributes;
        bool is_placed = false;
        std::vector<char*> argv;
        std::vector<char*> env;
    };

    static std::optional<SpawnTarget> target_in(Infos attributes,
                                                const process::Words& environment);

    Attributes job_;
    std::vector<App> apps_;
    std::vector<pmix_app_t> sent_;
};

} // namespace allot::preload

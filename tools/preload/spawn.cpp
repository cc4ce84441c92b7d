#include "tools/preload/spawn.hpp"

#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/preload/environment.hpp"
#include "tools/preload/launch_cores.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace allot::preload {
namespace {

/// PMIX_SPAWN_TARGET, which PMIx 4's headers lack.
constexpr const char* key_spawn_target = "pmix.spwn.tgt";

constexpr std::array placement_keys{PMIX_HOST,
                                    PMIX_HOSTFILE,
                                    PMIX_ADD_HOST,
                                    PMIX_ADD_HOSTFILE,
                                    PMIX_MAPBY,
                                    PMIX_MAPPER,
                                    PMIX_BINDTO,
                                    PMIX_PPR,
                                    PMIX_CPU_LIST,
                                    PMIX_RANKBY,
                                    PMIX_CPUS_PER_PROC,
                                    PMIX_NO_PROCS_ON_HEAD,
                                    PMIX_NO_OVERSUBSCRIBE};
constexpr std::array target_keys{PMIX_ALLOC_ID, key_spawn_target, ALLOT_LABEL};

bool has_key_in(std::span<const char* const> keys, const pmix_info_t& info) {
    return std::ranges::find(keys, key_of(info)) != keys.end();
}

bool places_ranks(const pmix_info_t& info) {
    return has_key_in(placement_keys, info);
}

/// PMIX_SPAWN_TARGET may be an array of allocations, but the ranks of one program lie in one.
std::string id_in(const pmix_info_t& info) {
    if (info.value.type != PMIX_DATA_ARRAY)
        return info.value.type == PMIX_STRING ? std::string{read_text(info)}
                                              : std::to_string(read_integer(info));
    const pmix_data_array_t* ids = info.value.data.darray;
    if (ids == nullptr || ids->type != PMIX_STRING || ids->size != 1)
        throw InputError("a spawn can name only one allocation for each program");
    const char* id = *static_cast<char**>(ids->array);
    return id != nullptr ? id : "";
}

std::optional<std::string> spawn_variable_in(Infos attributes, const process::Words& environment) {
    for (const pmix_info_t& info : attributes) {
        const pmix_envar_t& variable = info.value.data.envar;
        if (info.value.type == PMIX_ENVAR && variable.envar != nullptr &&
            variable.value != nullptr && std::string_view{variable.envar} == ALLOT_SPAWN_VARIABLE)
            return variable.value;
    }
    return process::find_variable(environment, ALLOT_SPAWN_VARIABLE);
}

/// Both launchers start a daemon on an added host that has none. Open MPI 4 then takes the list for
/// the app's hosts. PRRTE sets a known host's slots from it, unless it is told to add none.
InfoArray attributes_for(std::span<const ranks::Rank> ranks) {
    std::vector<std::string_view> nodes;
    nodes.reserve(ranks.size());
    for (const ranks::Rank& rank : ranks)
        nodes.emplace_back(rank.node);
    const std::string hosts = joined(nodes, ",");
    if (dlsym(RTLD_DEFAULT, "prte_process_info") == nullptr)
        return {{PMIX_HOST, hosts}, {PMIX_ADD_HOST, hosts}};
    const std::set<std::string_view> distinct(nodes.begin(), nodes.end());
    return {{PMIX_HOST, hosts}, {PMIX_ADD_HOST, fmt::format("{}:+0", joined(distinct, ":+0,"))}};
}

} // namespace

Spawn::Spawn(Infos job, std::span<const pmix_app_t> apps) : job_{{job.begin(), job.end()}} {
    for (const pmix_app_t& app : apps) {
        const Infos attributes = infos_of(app.info, app.ninfo);
        process::Words command = process::words_of(app.argv);
        command.resize(std::max<std::size_t>(command.size(), 1));
        if (app.cmd != nullptr)
            command[0] = app.cmd;
        apps_.push_back({app, command, process::words_of(app.env),
                         Attributes{{attributes.begin(), attributes.end()}}});
    }
}

std::size_t Spawn::processes(std::size_t app) const {
    return static_cast<std::size_t>(std::max(apps_[app].original.maxprocs, 0));
}

std::optional<SpawnTarget> Spawn::target_in(Infos attributes, const process::Words& environment) {
    const pmix_info_t* label = find_info(attributes, ALLOT_LABEL);
    for (const char* key : {PMIX_ALLOC_ID, key_spawn_target})
        // To PMIx an empty target means the default session.
        if (const pmix_info_t* id = find_info(attributes, key);
            id != nullptr && !id_in(*id).empty())
            return SpawnTarget{id_in(*id), label != nullptr ? std::string{read_text(*label)} : ""};
    const std::string variable = spawn_variable_in(attributes, environment).value_or("");
    std::string_view rest = trim(variable);
    if (rest.empty())
        return std::nullopt;
    const std::string id{take_until(rest, ':')};
    return SpawnTarget{id, std::string{trim(rest)}};
}

std::optional<SpawnTarget> Spawn::target(std::size_t app) const {
    if (auto own = target_in(apps_[app].attributes.entries, apps_[app].environment))
        return own;
    std::optional<SpawnTarget> shared = target_in(job_.entries, {});
    for (auto other = apps_.begin(); !shared && other != apps_.end(); ++other)
        if (const auto theirs = target_in(other->attributes.entries, other->environment))
            shared = SpawnTarget{theirs->id};
    if (const pmix_info_t* label = find_info(apps_[app].attributes.entries, ALLOT_LABEL);
        shared && label != nullptr)
        shared->label = read_text(*label);
    return shared;
}

bool Spawn::names_own_placement() const {
    return std::ranges::any_of(job_.entries, places_ranks) ||
           std::ranges::any_of(apps_, [](const App& app) {
               return std::ranges::any_of(app.attributes.entries, places_ranks);
           });
}

bool Spawn::pins_its_ranks() const {
    const pmix_info_t* policy = find_info(job_.entries, PMIX_MAPBY);
    return find_info(job_.entries, PMIX_CPU_LIST) != nullptr ||
           (policy != nullptr && pins_ranks(read_text(*policy)));
}

void Spawn::pin() {
    for (App& app : apps_)
        process::set_variable(app.environment, pinned_variable, "1");
}

void Spawn::Attributes::replace_placement(InfoArray replacements) {
    std::erase_if(entries, [](const pmix_info_t& info) {
        return places_ranks(info) || has_key_in(target_keys, info);
    });
    added = std::move(replacements);
    entries.insert(entries.end(), added.data(), added.data() + added.size());
}

void Spawn::place(std::size_t index, ranks::RankTable table, const std::string& allot_program) {
    App& app = apps_[index];
    for (ranks::Rank& rank : table.ranks)
        rank.command = app.command;
    app.command = {allot_program, "rank"};
    std::ranges::move(ranks::variables_of(table), std::back_inserter(app.environment));
    app.original.maxprocs = static_cast<int>(table.ranks.size());
    app.attributes.replace_placement(attributes_for(table.ranks));
    app.is_placed = true;
    // The sequential mapper puts rank N on the Nth host of the list, whatever slots it knows of.
    job_.replace_placement({{PMIX_MAPBY, "seq:oversubscribe"}, {PMIX_BINDTO, "none"}});
}

pmix_status_t Spawn::send(pmix_server_spawn_fn_t launcher, const pmix_proc_t& requester,
                          pmix_spawn_cbfunc_t cbfunc, void* cbdata) {
    for (App& app : apps_) {
        pmix_app_t& sent = sent_.emplace_back(app.original);
        app.env = process::pointers_to(app.environment);
        if (!app.environment.empty())
            sent.env = app.env.data();
        if (app.is_placed) {
            app.argv = process::pointers_to(app.command);
            sent.cmd = app.argv[0];
            sent.argv = app.argv.data();
            sent.info = app.attributes.entries.data();
            sent.ninfo = app.attributes.entries.size();
        }
    }
    return launcher(&requester, job_.entries.data(), job_.entries.size(), sent_.data(),
                    sent_.size(), cbfunc, cbdata);
}

} // namespace allot::preload

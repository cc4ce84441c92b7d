#include "tools/dispatch/spawn_order.hpp"

#include "attrs/refusal.hpp"
#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/mpi/family.hpp"
#include "tools/wire/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace allot::dispatch {
namespace {

/// PMIx 7's PMIX_SPAWN_ALLOC and PMIX_ALLOC_REQ_DIRECTIVE.
constexpr const char* key_spawn_alloc = "pmix.spwn.alloc";
constexpr const char* key_directive = "pmix.alloc.dir";

constexpr std::array known_keys{key_spawn_alloc, PMIX_ALLOC_ID,         ALLOT_LABEL,
                                PMIX_WDIR,       PMIX_SET_ENVAR,        PMIX_FWD_STDOUT,
                                PMIX_FWD_STDERR, PMIX_NOTIFY_COMPLETION};

void refuse_unknown(Infos infos) {
    for (const pmix_info_t& info : infos)
        if (is_required(info) && std::ranges::count(known_keys, key_of(info)) == 0)
            throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                          fmt::format("a spawn does not take {}", quote(key_of(info))));
}

wire::RankProgram program_of(const pmix_app_t& app, Infos job) {
    wire::RankProgram program{.command = process::words_of(app.argv),
                              .count = std::max(app.maxprocs, 0),
                              .variables = process::words_of(app.env),
                              .directory = app.cwd != nullptr ? app.cwd : "."};
    program.command.resize(std::max<std::size_t>(program.command.size(), 1));
    if (app.cmd != nullptr)
        program.command[0] = app.cmd;
    if (program.command[0].empty())
        throw InputError("it names no program");
    for (const Infos infos : {job, infos_of(app.info, app.ninfo)}) {
        refuse_unknown(infos);
        for (const pmix_info_t& info : infos) {
            const pmix_envar_t& variable = info.value.data.envar;
            if (key_of(info) == PMIX_WDIR)
                program.directory = read_text(info);
            else if (key_of(info) == PMIX_SET_ENVAR && info.value.type == PMIX_ENVAR &&
                     variable.envar != nullptr && variable.value != nullptr)
                program.variables.push_back(fmt::format("{}={}", variable.envar, variable.value));
        }
    }
    program.directory = std::filesystem::absolute(program.directory);
    return program;
}

std::vector<wire::RequestAttribute> new_allocation(Infos request) {
    std::vector<pmix_info_t> attributes;
    for (const pmix_info_t& info : request) {
        if (key_of(info) != key_directive)
            attributes.push_back(info);
        else if ((info.value.type == PMIX_ALLOC_DIRECTIVE ? info.value.data.adir
                                                          : read_integer(info)) != PMIX_ALLOC_NEW)
            throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                          "PMIX_SPAWN_ALLOC can only ask for a new allocation");
    }
    return wire::attributes_of(attributes);
}

bool counts_its_slots(const std::vector<wire::RequestAttribute>& request) {
    constexpr std::array keys{PMIX_NUM_SLOTS, ALLOT_SLOT,          ALLOT_NODES,
                              ALLOT_JOBSPEC,  PMIX_ALLOC_NUM_CPUS, PMIX_ALLOC_CPU_LIST};
    return std::ranges::any_of(request, [&](const auto& attribute) {
        return std::ranges::count(keys, attribute.key) > 0;
    });
}

} // namespace

SpawnOrder read_spawn(Infos job, std::span<const pmix_app_t> apps) {
    if (apps.empty())
        throw InputError("it names no program");
    const auto find = [&](const char* key) {
        const pmix_info_t* shared = find_info(job, key);
        return shared != nullptr ? shared : find_info(infos_of(apps[0].info, apps[0].ninfo), key);
    };
    const auto is_set = [&](const char* key) {
        return find(key) != nullptr && read_flag(*find(key));
    };
    SpawnOrder order{{.name = ALLOT_SPAWN_REQUEST, .is_new = find(key_spawn_alloc) != nullptr},
                     is_set(PMIX_FWD_STDOUT),
                     is_set(PMIX_FWD_STDERR)};
    wire::Submit& task = order.task;
    double ranks = 0;
    mpi::Family family = mpi::Family::none;
    for (const pmix_app_t& app : apps) {
        const wire::RankProgram& program = task.programs.emplace_back(program_of(app, job));
        if (program.count == 0 && apps.size() > 1)
            throw InputError("each of several programs needs its maxprocs");
        ranks += static_cast<double>(program.count);
        if (family == mpi::Family::none)
            family = mpi::family_of_program(program.command[0]);
    }
    mpi::choose_launcher(task, family);
    if (task.is_new)
        task.request = new_allocation(read_infos(*find(key_spawn_alloc)));
    for (const char* key : {PMIX_ALLOC_ID, ALLOT_LABEL})
        if (find(key) != nullptr && !task.is_new)
            task.request.push_back(wire::attributes_of({find(key), 1})[0]);
    if (ranks > 0 && !counts_its_slots(task.request))
        task.request.push_back({PMIX_NUM_SLOTS, ranks});
    task.request.push_back({ALLOT_COMMAND, printable(task.programs[0].command[0])});
    return order;
}

} // namespace allot::dispatch

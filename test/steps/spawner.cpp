// spawner [KEY=VALUE...] -- COPIES PROGRAM... [: COPIES PROGRAM...]
//
// Spawns under `allot run`, and prints the status and the event of the end. "first:KEY" is an
// attribute of an allocation that it asks for beforehand, "alloc:KEY" one of PMIX_SPAWN_ALLOC, and
// any other key a required one of the spawn. "pull" takes the output through PMIx. The value ID
// stands for that first allocation's.

#include "attrs/info.hpp"
#include "include/allot.h"
#include "matcher/text/words.hpp"

#include <pmix.h>
#include <pmix_tool.h>

#include <cstdio>
#include <future>
#include <utility>

namespace {

using namespace allot;

std::promise<std::string> ended;

void on_end(std::size_t /*handler*/, pmix_status_t /*code*/, const pmix_proc_t* /*source*/,
            pmix_info_t* data, std::size_t size, pmix_info_t* /*results*/,
            std::size_t /*result_count*/, pmix_event_notification_cbfunc_fn_t handled,
            void* handled_data) {
    const Infos infos = infos_of(data, size);
    const pmix_info_t* reason = find_info(infos, ALLOT_REASON);
    ended.set_value(
        std::string{find_info(infos, PMIX_EVENT_AFFECTED_PROC)->value.data.proc->nspace} +
        " ended " + std::to_string(find_info(infos, PMIX_JOB_TERM_STATUS)->value.data.status) +
        " " + std::to_string(read_integer(*find_info(infos, PMIX_EXIT_CODE))) + " " +
        std::string{reason ? read_text(*reason) : ""});
    handled(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, handled_data);
}

void on_output(std::size_t /*handler*/, pmix_iof_channel_t /*channel*/, pmix_proc_t* /*source*/,
               pmix_byte_object_t* bytes, pmix_info_t* /*infos*/, std::size_t /*size*/) {
    std::fwrite(bytes->bytes, 1, bytes->size, stdout);
}

std::string allocate(const InfoArray& request) {
    pmix_info_t* answer = nullptr;
    std::size_t size = 0;
    PMIx_Allocation_request(PMIX_ALLOC_NEW, request.data(), request.size(), &answer, &size);
    return std::string{read_text(*find_info(infos_of(answer, size), PMIX_ALLOC_ID))};
}

InfoArray job_attributes(char**& word) {
    InfoArray first;
    InfoArray alloc;
    InfoArray job;
    for (; std::string_view{*word} != "--"; ++word) {
        std::string_view value = *word;
        const std::string_view key = take_until(value, '=');
        if (const pmix_proc_t any = proc_named("", PMIX_RANK_WILDCARD); key == "pull")
            PMIx_IOF_pull(&any, 1, nullptr, 0, PMIX_FWD_STDOUT_CHANNEL, on_output, nullptr,
                          nullptr);
        else if (key.starts_with("first:"))
            first.add(key.substr(key.find(':') + 1), value);
        else if (key.starts_with("alloc:"))
            alloc.add(key.substr(key.find(':') + 1), value);
        else if (value == "true")
            job.add(key, true);
        else
            job.add(
                Info{key, value == "ID" ? allocate(std::exchange(first, {})) : std::string{value}}
                    .required());
    }
    if (!first.empty())
        allocate(first);
    return alloc.empty() ? job : job.add("pmix.spwn.alloc", alloc);
}

} // namespace

int main(int /*argc*/, char** argv) {
    pmix_proc_t self{};
    pmix_status_t event = PMIX_EVENT_JOB_END;
    PMIx_Init(&self, nullptr, 0);
    PMIx_Register_event_handler(&event, 1, nullptr, 0, on_end, nullptr, nullptr);
    char** word = argv + 1;
    const InfoArray job = job_attributes(word);
    std::vector<pmix_app_t> apps;
    while (*word != nullptr) {
        *word = nullptr;
        apps.push_back({.cmd = word[2], .argv = word + 2, .maxprocs = std::atoi(word[1])});
        for (++word; *word != nullptr && std::string_view{*word} != ":";)
            ++word;
    }
    pmix_nspace_t child{};
    if (const pmix_status_t status =
            PMIx_Spawn(job.data(), job.size(), apps.data(), apps.size(), child);
        status != PMIX_SUCCESS)
        std::printf("refused %d\n", status);
    else
        std::printf("%s\n", ended.get_future().get().c_str());
    return PMIx_Finalize(nullptr, 0);
}

#include "tools/preload/queries.hpp"

#include "attrs/keys.hpp"
#include "attrs/replies.hpp"
#include "tools/pmix/connection.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>

namespace allot::preload {
namespace {

struct Whole;

/// One key of a query, asked on its own.
struct Part {
    Whole* whole = nullptr;
    bool for_allot = false;
    std::array<char*, 2> keys{};
    pmix_query_t query{};
    pmix_status_t status = PMIX_ERR_NOT_SUPPORTED;
    InfoArray answer;
};

/// Deletes itself once its last part is answered, on whichever thread that happens.
struct Whole {
    pmix_info_cbfunc_t cbfunc;
    void* cbdata;
    std::deque<Part> parts;
    std::atomic<std::size_t> unanswered = 1; ///< the one is for whoever is still asking

    void count_down() {
        if (--unanswered > 0)
            return;
        InfoArray answers;
        for (const Part& part : parts)
            answers.append(part.answer);
        // An error would reach the caller without the answers that there are.
        const pmix_status_t status = answers.empty() ? parts.front().status : PMIX_SUCCESS;
        reply(cbfunc, cbdata, status, std::move(answers));
        delete this;
    }
};

void take_answer(pmix_status_t status, pmix_info_t* info, std::size_t ninfo, void* cbdata,
                 pmix_release_cbfunc_t release, void* release_data) {
    Part& part = *static_cast<Part*>(cbdata);
    part.status = status;
    if (status == PMIX_SUCCESS)
        part.answer = pmix::copy_of(infos_of(info, ninfo));
    if (release != nullptr)
        release(release_data);
    part.whole->count_down();
}

/// Launchers answer these two as well, about the job's own nodes and time.
bool is_about_the_launcher(std::string_view key, const pmix_query_t& query) {
    const Infos qualifiers = infos_of(query.qualifiers, query.nqual);
    return (key == key_query_allocation || key == PMIX_TIME_REMAINING) &&
           find_info(qualifiers, PMIX_ALLOC_ID) == nullptr &&
           find_info(qualifiers, PMIX_ALLOC_REQ_ID) == nullptr;
}

std::unique_ptr<Whole> divide(const allot_plugin_t& plugin, std::span<pmix_query_t> queries,
                              pmix_info_cbfunc_t cbfunc, void* cbdata) {
    std::unique_ptr<Whole> whole{new Whole{cbfunc, cbdata}};
    for (const pmix_query_t& query : queries) {
        for (char** key = query.keys; key != nullptr && *key != nullptr; ++key) {
            Part& part = whole->parts.emplace_back();
            part.whole = whole.get();
            part.for_allot = plugin.answers(*key) != 0 && !is_about_the_launcher(*key, query);
            part.keys = {*key, nullptr};
            part.query = {part.keys.data(), query.qualifiers, query.nqual};
        }
    }
    return whole;
}

} // namespace

pmix_status_t QueryRouter::route(pmix_proc_t* client, std::span<pmix_query_t> queries,
                                 pmix_info_cbfunc_t cbfunc, void* cbdata) const {
    const auto ask_launcher = [&](auto... arguments) {
        return launcher != nullptr ? launcher(client, arguments...) : PMIX_ERR_NOT_SUPPORTED;
    };
    std::unique_ptr<Whole> divided = divide(plugin, queries, cbfunc, cbdata);
    if (std::ranges::none_of(divided->parts, &Part::for_allot))
        return ask_launcher(queries.data(), queries.size(), cbfunc, cbdata);

    Whole* whole = divided.release();
    whole->unanswered += whole->parts.size();
    for (Part& part : whole->parts) {
        const pmix_status_t asked =
            part.for_allot ? authority.query(client, part.query, take_answer, &part)
                           : ask_launcher(&part.query, std::size_t{1}, take_answer, &part);
        if (asked != PMIX_SUCCESS)
            take_answer(asked, nullptr, 0, &part, nullptr, nullptr);
    }
    whole->count_down();
    return PMIX_SUCCESS;
}

} // namespace allot::preload

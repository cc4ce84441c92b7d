#include "tools/preload/declarations.hpp"

#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "tools/pmix/connection.hpp"

namespace allot::preload {

using relay::Message;

void Declarations::add_job(Message started) {
    Message& entry = jobs_[started.header.proc.nspace];
    entry = std::move(started);
}

void Declarations::note(const Message::Header& request, Infos attributes) try {
    const pmix_info_t* step = find_info(attributes, ALLOT_STEP);
    const pmix_info_t* ranks = find_info(attributes, ALLOT_RANKS);
    if (step == nullptr)
        return;
    const std::pair<std::int64_t, std::string> key{read_integer(*step),
                                                   ranks != nullptr ? read_text(*ranks) : ""};
    if (request.code == ALLOT_START_STEP)
        ranks_[key] = {request, pmix::copy_of(attributes)};
    else if (request.code == ALLOT_END_STEP && ranks != nullptr)
        ranks_.erase(key);
    else if (request.code == ALLOT_END_STEP)
        ranks_.erase(ranks_.lower_bound(key), ranks_.lower_bound({key.first + 1, ""}));
} catch (const InputError&) {
    return; // allotd refuses it, and says why
}

std::vector<Message> Declarations::all() const {
    std::vector<Message> messages;
    messages.reserve(jobs_.size() + ranks_.size());
    for (const auto& [nspace, started] : jobs_)
        messages.push_back(started);
    for (const auto& [key, taken_over] : ranks_)
        messages.push_back(taken_over);
    return messages;
}

} // namespace allot::preload

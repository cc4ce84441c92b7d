#include "tools/dispatch/reply_poster.hpp"

namespace allot::dispatch {

pmix::Connection::Callback ReplyPoster::to(Then then) const {
    if (!then)
        return [](pmix_status_t /*status*/, Infos /*infos*/) {};
    return [&loop = loop_, poster = std::weak_ptr{lifetime_},
            then = std::move(then)](pmix_status_t status, Infos infos) {
        if (!poster.expired())
            loop.post([poster, then, reply = pmix::Reply{status, pmix::copy_of(infos)}] {
                if (!poster.expired())
                    then(reply);
            });
    };
}

} // namespace allot::dispatch

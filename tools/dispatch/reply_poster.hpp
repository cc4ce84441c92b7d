#pragma once

#include "tools/events/loop.hpp"
#include "tools/pmix/connection.hpp"

namespace allot::dispatch {

/// Carries PMIx's callbacks over to a loop's thread. Those that come after it has gone are dropped.
class ReplyPoster {
public:
    using Then = std::function<void(const pmix::Reply&)>;

    explicit ReplyPoster(events::Loop& loop) : loop_(loop) {}

    /// `then` may be empty.
    pmix::Connection::Callback to(Then then) const;

private:
    events::Loop& loop_;
    const std::shared_ptr<int> lifetime_ = std::make_shared<int>();
};

} // namespace allot::dispatch

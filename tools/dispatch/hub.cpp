#include "tools/dispatch/hub.hpp"

#include <future>

namespace allot::dispatch {

Hub::Hub(Warn warn)
    : warn_(std::move(warn)), router_(loop_, patience,
                                      {[this](wire::PeerId peer, wire::Message& message) {
                                           roster_->note_message(peer, message);
                                           if (listener.on_message)
                                               listener.on_message(peer, message);
                                       },
                                       [this](wire::PeerId peer) {
                                           roster_->note_end(peer);
                                           if (listener.on_end)
                                               listener.on_end(peer);
                                       }}),
      roster_(std::in_place, loop_, router_, patience, warn_), thread_([this] { serve(); }) {}

void Hub::stop() {
    if (!thread_.joinable())
        return;
    loop_.post([this] { loop_.stop(); });
    thread_.join();
}

void Hub::serve() {
    for (bool has_stopped = false; !has_stopped;) {
        try {
            loop_.run();
            has_stopped = true;
        } catch (const std::exception& error) {
            warn_(std::string{"the dispatcher has met a fault: "} + error.what());
        }
    }
    // Launchers get SIGTERM when the thread that started them ends.
    roster_.reset();
}

void Hub::call(const std::function<void()>& work) {
    const auto task = std::make_shared<std::packaged_task<void()>>(work);
    std::future<void> done = task->get_future();
    loop_.post([task] { (*task)(); });
    done.get();
}

batch::NodeReports Hub::start_workers(batch::WorkerLaunch launch, WorkerOwner owner,
                                      const batch::Interrupt* interrupt) {
    const batch::Interrupt done;
    batch::NodeReports reports;
    std::string error;
    owner.on_done = [&](batch::NodeReports received, std::string why) {
        reports = std::move(received);
        error = std::move(why);
        done.raise();
    };
    std::uint64_t number = 0;
    call([&] { number = roster_->launch(std::move(launch), std::move(owner)); });
    try {
        batch::wait_for_any(std::array{done.descriptor()}, {}, interrupt);
    } catch (const batch::Interrupted&) {
        call([&] { roster_->abandon(number); });
        throw;
    }
    call([] {}); // so that the callback has returned, and the workers count as up
    if (!error.empty())
        throw batch::CommandError(error.substr(0, error.find(' ')), error);
    return reports;
}

void Hub::dismiss(const std::set<std::string>& nodes) {
    call([&] {
        for (const std::string& node : nodes)
            roster_->dismiss(node);
    });
}

wire::Contact Hub::contact(bool for_other_hosts) {
    wire::Contact contact;
    call([&] {
        if (for_other_hosts)
            router_.open_to_network();
        contact = router_.contact();
    });
    return contact;
}

std::optional<batch::Job> look_at_job() {
    if (!batch::enclosing_system())
        return std::nullopt;
    Hub hub{[](const std::string& /*line*/) {}};
    return batch::discover_job(
        [&](batch::WorkerLaunch launch) { return hub.start_workers(std::move(launch)); });
}

} // namespace allot::dispatch

#include "tools/dispatch/hub.hpp"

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
      roster_(std::in_place, loop_, router_, patience, warn_),
      thread_(loop_, [this](const std::exception& fault) {
          warn_(std::string{"the dispatcher has met a fault: "} + fault.what());
      }) {}

void Hub::stop() {
    // Launchers get SIGTERM when the thread that started them ends.
    thread_.stop([this] { roster_.reset(); });
}

batch::NodeReports Hub::start(std::vector<batch::WorkerLaunch> launches,
                              const batch::WorkerOwner& owner,
                              const process::Interrupt* interrupt) {
    const process::Interrupt done;
    batch::NodeReports reports;
    std::string error;
    std::size_t unfinished = launches.size();
    const auto on_done = [&](batch::NodeReports received, const std::string& why) {
        reports.merge(received);
        error = error.empty() ? why : error;
        if (--unfinished == 0)
            done.raise();
    };
    std::vector<std::uint64_t> numbers;
    try {
        call([&] {
            for (batch::WorkerLaunch& launch : launches)
                numbers.push_back(roster_->launch(std::move(launch), owner, on_done));
        });
        process::wait_for_any(std::array{done.descriptor()}, {}, interrupt);
    } catch (...) {
        call([&] {
            for (const std::uint64_t number : numbers)
                roster_->abandon(number);
        });
        throw;
    }
    call([] {}); // so that the callback has returned, and the workers count as up
    if (!error.empty())
        throw batch::CommandError(error.substr(0, error.find(' ')), error);
    return reports;
}

void Hub::dismiss(const batch::Nodes& nodes) {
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

std::optional<batch::BatchJob> look_at_job() {
    if (batch::enclosing_system() == nullptr)
        return std::nullopt;
    Hub hub{[](const std::string& /*line*/) {}};
    return batch::discover_job(hub);
}

} // namespace allot::dispatch

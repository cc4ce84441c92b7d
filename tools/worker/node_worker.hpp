#pragma once

#include "tools/wire/uplink.hpp"
#include "tools/worker/input_pieces.hpp"
#include "tools/worker/process_stock.hpp"

namespace allot::worker {

struct WorkerSettings {
    wire::Contact contact;
    wire::Patience patience;
    /// From a SIGTERM to this process until its ranks get SIGKILL.
    events::Seconds kill_wait{10};
    /// Set if an MPI launcher has started this worker for one rank. It then ends as that rank does.
    bool has_launcher = false;
    std::vector<int> held; ///< as for process::Supervisor
};

/// Starts ranks as the dispatcher says, ends them when they must end, and reports how they did.
class NodeWorker {
public:
    enum class Ending : std::uint8_t { in_order, terminated, dispatcher_gone, dispatcher_silent };

    /// Takes over the signals, so make it before any thread. Throws wire::NoDispatcher.
    explicit NodeWorker(WorkerSettings settings);

    /// Returns when it is to leave, and no rank runs.
    Ending run(const wire::Message& hello);
    /// Of the last rank.
    int exit_code() const { return exit_code_; }

private:
    using Clock = std::chrono::steady_clock;

    struct ActiveRank {
        ActiveRank(NodeWorker& worker, RankKey key);

        RankProcess* process = nullptr; ///< null once it has ended
        wire::Mode mode = wire::Mode::command;
        wire::EndedBy cause = wire::EndedBy::itself;
        bool gives_way = false;
        bool is_told_to_end = false;
        enum class Limit : std::uint8_t { own, grants, grants_asked_about } limit_kind = Limit::own;
        process::Exit exit;
        Clock::time_point kill_time = Clock::time_point::max();
        events::Alarm limit;
        events::Alarm kill;
        events::Alarm report;
    };

    void obey(wire::Message& message);
    void give_input(const wire::Input& input);
    void start(const wire::StartRanks& order, const wire::RankSlot& slot);
    void stop(ActiveRank& rank, wire::EndedBy cause, events::Seconds grace);
    void check_limit(RankKey key);
    ActiveRank* find_running(RankKey key);

    void on_signal(int number);
    void relay_warnings();
    void begin_to_leave();
    void on_disconnection(bool was_silent);

    void on_end(RankProcess& process, process::Exit exit, bool has_exited);
    void report(RankKey key);
    void leave_if_done();

    const WorkerSettings settings_;
    events::Loop loop_;
    events::SignalWatch signals_;
    wire::Uplink uplink_;
    ProcessStock stock_;
    InputPieces pieces_;
    std::map<RankKey, ActiveRank> ranks_;
    std::map<int, Clock::time_point> last_relayed_;
    std::vector<int> warnings_;
    events::Alarm relay_;
    Clock::time_point last_continued_;
    bool is_terminated_ = false;
    bool is_released_ = false; ///< the dispatcher expects no more of it
    std::optional<Ending> ending_;
    int exit_code_ = 0;
};

} // namespace allot::worker

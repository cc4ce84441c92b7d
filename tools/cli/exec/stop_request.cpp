#include "tools/cli/exec/stop_request.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <cstring>
#include <filesystem>

namespace allot::cli {
namespace {

using namespace std::chrono_literals;

/// For a program to set its signal's handler, and for nodes that come together to make one change.
constexpr auto shortest_run = 2s;
constexpr int try_again = 75; ///< EX_TEMPFAIL

int signal_named(const std::string& name) {
    const std::string lower = lower_case(name);
    for (int number = 1; number < SIGRTMIN; ++number)
        if (const char* known = sigabbrev_np(number);
            known != nullptr && number != SIGKILL && number != SIGSTOP &&
            (lower == lower_case(known) || lower == "sig" + lower_case(known) ||
             to_integer(name) == number))
            return number;
    throw InputError(
        fmt::format("--stop-signal: {} is no signal that a program can catch", quote(name)));
}

class StopRequest final : public ResizeMethod {
public:
    StopRequest(Context context, int signal, std::string file)
        : ResizeMethod(context), signal_(signal), file_(std::move(file)),
          due_(foreground_.loop(), [this] { send(); }) {}
    ~StopRequest() override { remove_file(); }

    void prepare(wire::Submit& /*step*/) override {
        remove_file();
        nodes_in_use_ = nodes_.count();
    }

    void take(wire::Message& message) override {
        if (!std::holds_alternative<wire::Started>(message))
            return;
        started_ = Clock::now();
        // Reading its state again will take about as long as writing it did.
        if (const auto sent = std::exchange(sent_, std::nullopt))
            nodes_.set_cost_of_change(2 * events::Seconds(*started_ - *sent));
        note_change();
    }

    void note_change() override {
        const bool has_changed = nodes_.count() > nodes_in_use_ || !nodes_.leaving().empty() ||
                                 nodes_.is_being_replaced();
        if (has_changed && started_ && !sent_)
            due_.set(std::max<events::Seconds>(*started_ + shortest_run - Clock::now(), 0s));
    }

    Ending judge(const wire::Finished& outcome) override {
        started_.reset();
        due_.cancel();
        // Some sites send SIGTERM to every process, which may so have stopped before it was asked.
        if ((sent_ || nodes_.has_lost_nodes()) && outcome.stopped.empty() &&
            (outcome.exit.code == 0 || outcome.exit.code == try_again))
            return Ending::to_be_continued;
        sent_.reset();
        return Ending::final;
    }

private:
    void send() {
        sent_ = Clock::now();
        if (file_.empty())
            foreground_.send(wire::SendSignal{0, signal_});
        else
            process::open_file(file_, O_WRONLY | O_CREAT);
    }

    void remove_file() const {
        std::error_code absent;
        std::filesystem::remove(file_, absent);
    }

    const int signal_;
    const std::string file_;
    events::Alarm due_;
    std::optional<Clock::time_point> started_; ///< nothing between two runs
    std::optional<Clock::time_point> sent_;
    std::int64_t nodes_in_use_ = 0;
};

} // namespace

ResizeMethod::Maker stop_request(const std::string& signal, const std::string& file) {
    if (!signal.empty() && !file.empty())
        throw InputError("give either --stop-signal or --stop-file");
    // allot removes the file before each start, and must not remove one that has something in it.
    if (std::error_code absent;
        std::filesystem::exists(file, absent) && !std::filesystem::is_empty(file, absent))
        throw InputError(fmt::format("--stop-file: {} exists, and is not empty", quote(file)));
    return [number = signal.empty() ? SIGUSR1 : signal_named(signal),
            file](ResizeMethod::Context context) {
        return std::make_unique<StopRequest>(context, number, file);
    };
}

} // namespace allot::cli

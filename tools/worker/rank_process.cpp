#include "tools/worker/rank_process.hpp"

namespace allot::worker {
namespace {

using events::Watch;
using process::Descriptor;
using Then = InputPipe::Then;

/// What a rank may write before its submitter must have taken it.
constexpr std::size_t output_window = std::size_t{1} << 20;

bool has_input(const wire::RunOptions& options, wire::RankNumber rank) {
    return options.input_for == wire::InputFor::all_ranks ||
           (options.input_for == wire::InputFor::first_rank && rank == 0);
}

} // namespace

bool takes_calls(wire::Mode mode) {
    return mode == wire::Mode::forked_call || mode == wire::Mode::reused_call;
}

RankProcess::RankProcess(events::Loop& loop, std::unique_ptr<process::Supervisor> supervisor,
                         process::Task task, const wire::RunOptions& options, wire::RankNumber rank,
                         const Callbacks& callbacks)
    : loop_(loop), callbacks_(callbacks), takes_calls_(takes_calls(options.mode)),
      supervisor_(std::move(supervisor)),
      exit_(loop, supervisor_->descriptor(), Watch::For::reading, [this] {
          exit_.enable(false);
          process::Exit exit = supervisor_->wait();
          exit.use.cpu_seconds = std::max(exit.use.cpu_seconds - cpu_of_returned_, 0.0);
          callbacks_.on_exit(*this, std::move(exit));
      }) {
    if (has_input(options, rank))
        input_.emplace(loop, [this] { callbacks_.send(wire::InputWanted{task_, rank_}); });
    const Descriptor input = input_ ? input_->take_far_end() : Descriptor{};
    const Descriptor output = add_output(wire::Stream::output);
    const Descriptor error =
        options.merges_streams ? Descriptor{} : add_output(wire::Stream::error);
    task.streams = {takes_calls_ ? process::Streams::null : input.get(), output.get(),
                    error.is_open() ? error.get() : output.get()};
    std::vector<Descriptor> channels;
    if (takes_calls_) {
        process::Pipe returns = process::make_pipe();
        returns_ = std::move(returns.reading);
        return_.emplace(loop, returns_.get(), Watch::For::reading, [this] { read_return(); });
        task.channels = {input.get()};
        channels.push_back(add_output(wire::Stream::result));
        channels.push_back(std::move(returns.writing));
    } else if (options.has_channel && rank == 0) {
        channels.push_back(channel_.emplace(loop, [] {}).take_far_end());
        channels.push_back(add_output(wire::Stream::result));
    }
    for (const Descriptor& channel : channels)
        task.channels.push_back(channel.get());
    supervisor_->start(task);
}

Descriptor RankProcess::add_output(wire::Stream stream) {
    return outputs_
        .emplace_back(loop_, [this, stream](std::string data) { forward(stream, std::move(data)); })
        .take_far_end();
}

void RankProcess::serve(const wire::StartRanks& start, wire::RankNumber rank) {
    task_ = start.task;
    rank_ = rank;
    resume();
    if (!input_)
        return;
    if (start.options.mode == wire::Mode::end_of_calls)
        return input_->write("", Then::close);
    const std::optional<std::string>& whole = start.options.input;
    const std::string heading = takes_calls_ ? start.allocation + '\n' : "";
    input_->write(heading + whole.value_or(""), !whole         ? Then::ask
                                                : takes_calls_ ? Then::wait
                                                               : Then::close);
}

void RankProcess::finish_serving() {
    if (input_)
        input_->check_for_reading();
    for (OutputPipe& output : outputs_)
        output.drain();
    pause(true);
}

void RankProcess::take_input(const wire::Input& input) {
    if (input.is_for_channel && channel_)
        return channel_->write(input.data, Then::wait);
    const Then then = input.is_tentative    ? Then::ask_once_read
                      : !input.data.empty() ? Then::ask
                      : takes_calls_        ? Then::wait
                                            : Then::close;
    if (input_)
        input_->write(input.data, then);
}

void RankProcess::forward(wire::Stream stream, std::string data) {
    const bool was_within = unacknowledged_ < output_window;
    unacknowledged_ += data.size();
    const bool must_wait = was_within && unacknowledged_ >= output_window;
    callbacks_.send(wire::Output{task_, rank_, stream, std::move(data), must_wait});
    if (must_wait)
        pause(true);
}

void RankProcess::resume() {
    unacknowledged_ = 0;
    pause(false);
}

void RankProcess::pause(bool is_paused) {
    for (OutputPipe& output : outputs_)
        output.pause(is_paused);
}

void RankProcess::read_return() {
    struct {
        std::int64_t code;
        process::ResourceUse use;
    } call{};
    if (read(returns_.get(), &call, sizeof call) != sizeof call)
        return return_->enable(false);
    cpu_of_returned_ += call.use.cpu_seconds;
    has_returned_ = true;
    callbacks_.on_return(*this, {.code = static_cast<int>(call.code), .use = call.use});
}

} // namespace allot::worker

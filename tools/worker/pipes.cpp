#include "tools/worker/pipes.hpp"

#include <sys/ioctl.h>

#include <algorithm>

namespace allot::worker {
namespace {

using events::Watch;

std::size_t unread_in(const process::Descriptor& pipe) {
    int bytes = 0;
    ioctl(pipe.get(), FIONREAD, &bytes);
    return static_cast<std::size_t>(bytes);
}

} // namespace

OutputPipe::OutputPipe(events::Loop& loop, std::function<void(std::string)> on_data)
    : on_data_(std::move(on_data)),
      watch_(loop, pipe_.reading.get(), Watch::For::reading, [this] { read_once(); }) {
    fcntl(pipe_.reading.get(), F_SETFL, O_NONBLOCK);
}

/// All that is there is read at once, so no line that a rank wrote whole is split.
std::size_t OutputPipe::read_once() {
    std::string data(std::max<std::size_t>(unread_in(pipe_.reading), 1), '\0');
    const ssize_t size = read(pipe_.reading.get(), data.data(), data.size());
    if (size == 0) {
        has_ended_ = true;
        watch_.enable(false);
    }
    if (size <= 0)
        return 0;
    data.resize(static_cast<std::size_t>(size));
    on_data_(std::move(data));
    return static_cast<std::size_t>(size);
}

void OutputPipe::drain() {
    if (!has_ended_ && unread_in(pipe_.reading) > 0)
        read_once();
}

InputPipe::InputPipe(events::Loop& loop, std::function<void()> on_empty)
    : on_empty_(std::move(on_empty)), look_(loop, [this] { check_for_reading(); }) {
    fcntl(pipe_.writing.get(), F_SETFL, O_NONBLOCK);
    writable_.emplace(loop, pipe_.writing.get(), Watch::For::writing, [this] { flush(); });
    writable_->enable(false);
}

void InputPipe::write(std::string_view data, Then then) {
    if (!writable_)
        return;
    data_.erase(0, std::exchange(written_, 0)).append(data);
    then_ = then;
    flush();
}

void InputPipe::flush() {
    const ssize_t size =
        ::write(pipe_.writing.get(), data_.data() + written_, data_.size() - written_);
    const bool is_broken = size < 0 && errno == EPIPE;
    written_ += static_cast<std::size_t>(std::max<ssize_t>(size, 0));
    const bool has_more = written_ < data_.size() && !is_broken;
    writable_->enable(has_more);
    if (has_more)
        return;
    if (then_ == Then::close || is_broken) {
        writable_.reset();
        pipe_.writing = process::Descriptor{};
    } else if (then_ == Then::ask) {
        on_empty_();
    } else if (then_ == Then::ask_once_read) {
        pauses_.reset();
        look_.set(pauses_.next());
    }
}

/// No event says that a pipe has been read from.
void InputPipe::check_for_reading() {
    if (then_ != Then::ask_once_read || !writable_)
        return;
    if (unread_in(pipe_.writing) < written_) {
        then_ = Then::wait;
        on_empty_();
    } else {
        look_.set(pauses_.next());
    }
}

} // namespace allot::worker

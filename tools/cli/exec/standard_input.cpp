#include "tools/cli/exec/standard_input.hpp"

#include <sys/stat.h>

namespace allot::cli {
namespace {

constexpr std::size_t piece_size = std::size_t{1} << 20;
/// What a pipe holds.
constexpr std::size_t first_piece_size = std::size_t{64} << 10;

} // namespace

StandardInput::StandardInput(events::Loop& loop, Deliver deliver)
    : deliver_(std::move(deliver)), retry_(loop, [this] { want(); }) {
    struct stat status {};
    fstat(STDIN_FILENO, &status);
    type_ = status.st_mode & S_IFMT;
    may_look_ = type_ == S_IFREG || type_ == S_IFIFO || type_ == S_IFSOCK;
    if (type_ == S_IFIFO || type_ == S_IFSOCK || isatty(STDIN_FILENO) != 0)
        readable_.emplace(loop, STDIN_FILENO, events::Watch::For::reading, [this] { read_piece(); })
            .enable(false);
}

void StandardInput::want() {
    if (std::string taken(std::exchange(looked_at_, 0), '\0'); !taken.empty())
        process::checked(read(STDIN_FILENO, taken.data(), taken.size()), "standard input");
    if (readable_)
        readable_->enable(true);
    else
        read_piece();
}

void StandardInput::read_piece() {
    if (readable_)
        readable_->enable(false);
    const bool is_tentative = std::exchange(may_look_, false);
    std::string data(is_tentative ? first_piece_size : piece_size, '\0');
    const ssize_t size = is_tentative ? look(data) : read(STDIN_FILENO, data.data(), data.size());
    // A terminal refuses a process in the background, which may yet be brought to the front.
    if (size < 0 && (errno == EAGAIN || (errno == EIO && readable_)))
        return retry_.set(std::chrono::milliseconds{250});
    // nohup leaves a descriptor that cannot be read.
    data.resize(size < 0 && errno == EBADF
                    ? 0
                    : static_cast<std::size_t>(process::checked(size, "standard input")));
    looked_at_ = is_tentative ? data.size() : 0;
    deliver_(std::move(data), looked_at_ > 0);
}

ssize_t StandardInput::look(std::string& data) const {
    if (type_ == S_IFREG)
        return pread(STDIN_FILENO, data.data(), data.size(), lseek(STDIN_FILENO, 0, SEEK_CUR));
    if (type_ == S_IFSOCK)
        return recv(STDIN_FILENO, data.data(), data.size(), MSG_PEEK);
    const process::Pipe copy = process::make_pipe();
    const ssize_t size = tee(STDIN_FILENO, copy.writing.get(), data.size(), SPLICE_F_NONBLOCK);
    return size <= 0 ? size : read(copy.reading.get(), data.data(), data.size());
}

} // namespace allot::cli

#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace allot::process {

/// Passes on a system call's result, or throws its errno with `what` before the message.
template <class Result>
Result checked(Result result, const std::string& what) {
    if (result < 0)
        throw std::system_error(errno, std::generic_category(), what);
    return result;
}

/// To a descriptor that blocks. Throws as `checked` does.
inline void write_all(int descriptor, std::string_view data, const std::string& what) {
    while (!data.empty())
        data.remove_prefix(static_cast<std::size_t>(
            checked(TEMP_FAILURE_RETRY(write(descriptor, data.data(), data.size())), what)));
}

/// Owns a file descriptor, or a negative number.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (is_open())
            close(number_);
    }

    bool is_open() const { return number_ >= 0; }
    int get() const { return number_; }
    int release() { return std::exchange(number_, -1); }

private:
    int number_;
};

/// A socket with such a name leaves no file, and the name is free again when its holder dies.
inline sockaddr_un abstract_address(std::string_view name) {
    sockaddr_un address{AF_UNIX};
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    return address;
}

// All that follows is closed on exec.

inline Descriptor open_file(const std::string& path, int flags, mode_t mode = 0600) {
    return Descriptor{checked(open(path.c_str(), flags | O_CLOEXEC, mode), path)};
}

struct Pipe {
    Descriptor reading;
    Descriptor writing;
};

inline Pipe make_pipe() {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

inline std::array<Descriptor, 2> socket_pair(int type = SOCK_STREAM) {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

} // namespace allot::process

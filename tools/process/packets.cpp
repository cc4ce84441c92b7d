#include "tools/process/packets.hpp"

#include <cstring>

namespace allot::process {
namespace {

constexpr std::size_t max_files = 7;

struct Envelope {
    Envelope(const std::byte* bytes, std::size_t size)
        : data{const_cast<std::byte*>(bytes), size} {}

    iovec data;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(max_files * sizeof(int))> control{};
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control.data(),
                  .msg_controllen = control.size()};
};

} // namespace

void send_bytes(int socket, std::span<const std::byte> bytes, std::span<const int> files) {
    Envelope envelope{bytes.data(), bytes.size()};
    envelope.header.msg_controllen = files.empty() ? 0 : CMSG_SPACE(files.size_bytes());
    if (cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
        rights->cmsg_len = CMSG_LEN(files.size_bytes());
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(rights), files.data(), files.size_bytes());
    }
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL));
    if (sent < 0 && errno != EPIPE && errno != ECONNRESET)
        checked(sent, "sendmsg");
}

std::optional<std::vector<Descriptor>> receive_bytes(int socket, std::span<std::byte> bytes) {
    Envelope envelope{bytes.data(), bytes.size()};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC)) !=
            std::ssize(bytes) ||
        (envelope.header.msg_flags & MSG_CTRUNC) != 0)
        return std::nullopt;
    std::vector<Descriptor> files;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
        std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::memcpy(numbers.data(), CMSG_DATA(rights), numbers.size() * sizeof(int));
        for (const int number : numbers)
            files.emplace_back(number);
    }
    return files;
}

} // namespace allot::process

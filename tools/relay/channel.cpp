#include "tools/relay/channel.hpp"

#include "tools/pmix/connection.hpp"

#include <pmix.h>

#include <cerrno>
#include <cstdlib>
#include <sys/socket.h>

namespace allot::relay {
namespace {

struct Frame {
    Message::Header header;
    std::int32_t count = 0;
    std::size_t bytes = 0;
};

/// Repeats send or recv until all has passed.
template <class Call, class Byte>
bool transfer(Call call, int socket, Byte* data, std::size_t size) {
    while (size > 0) {
        const ssize_t passed = call(socket, data, size, MSG_NOSIGNAL);
        if (passed < 0 && errno == EINTR)
            continue;
        if (passed <= 0)
            return false;
        data += passed;
        size -= static_cast<std::size_t>(passed);
    }
    return true;
}

std::optional<InfoArray> unpack(std::vector<char>& bytes, std::int32_t count) {
    if (count == 0)
        return InfoArray{};
    pmix_data_buffer_t buffer{.base_ptr = bytes.data(),
                              .pack_ptr = bytes.data() + bytes.size(),
                              .unpack_ptr = bytes.data(),
                              .bytes_allocated = bytes.size(),
                              .bytes_used = bytes.size()};
    std::vector<pmix_info_t> infos(static_cast<std::size_t>(count));
    if (PMIx_Data_unpack(nullptr, &buffer, infos.data(), &count, PMIX_INFO) != PMIX_SUCCESS)
        return std::nullopt;
    InfoArray copy = pmix::copy_of(infos);
    for (pmix_info_t& info : infos)
        PMIx_Value_destruct(&info.value);
    return copy;
}

} // namespace

pmix_status_t Channel::send(const Message::Header& header, Infos infos) {
    Frame frame{header, static_cast<std::int32_t>(infos.size())};
    pmix_data_buffer_t buffer{};
    // libpmix cannot pack a PMIX_REGEX as it has itself unpacked it, and the copy mends that.
    const InfoArray copy = pmix::copy_of(infos);
    const pmix_status_t packed =
        copy.empty() ? PMIX_SUCCESS
                     : PMIx_Data_pack(nullptr, &buffer, copy.data(), frame.count, PMIX_INFO);
    const std::unique_ptr<char, void (*)(void*)> bytes{buffer.base_ptr, std::free};
    if (packed != PMIX_SUCCESS)
        return packed;
    frame.bytes = buffer.bytes_used;

    const std::scoped_lock lock{sending_};
    const bool sent =
        transfer(::send, socket_.get(), reinterpret_cast<char*>(&frame), sizeof frame) &&
        transfer(::send, socket_.get(), bytes.get(), frame.bytes);
    return sent ? PMIX_SUCCESS : PMIX_ERR_UNREACH;
}

std::optional<Message> Channel::receive() const {
    Frame frame;
    if (!transfer(recv, socket_.get(), reinterpret_cast<char*>(&frame), sizeof frame))
        return std::nullopt;
    std::vector<char> bytes(frame.bytes);
    if (!transfer(recv, socket_.get(), bytes.data(), bytes.size()))
        return std::nullopt;
    std::optional<InfoArray> infos = unpack(bytes, frame.count);
    if (!infos)
        return std::nullopt;
    return Message{frame.header, std::move(*infos)};
}

process::Descriptor Channel::copy() const {
    return process::Descriptor{fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0)};
}

void Channel::hang_up() const {
    shutdown(socket_.get(), SHUT_RDWR);
}

} // namespace allot::relay

#include "test/e2e/support/wire.hpp"

#include "tools/pmix/connection.hpp"

#include <pmix.h>
#include <sys/socket.h>

#include <cstdlib>
#include <stdexcept>
#include <vector>

namespace allot::test {
namespace {

struct Header {
    Message::Kind kind;
    std::int32_t ticket;
    std::int32_t code;
    std::int32_t count;
    std::size_t bytes;
};

void require(pmix_status_t status) {
    if (status != PMIX_SUCCESS)
        throw std::runtime_error(std::string("PMIx cannot carry these infos: ") +
                                 PMIx_Error_string(status));
}

bool receive_all(int socket, void* data, std::size_t size) {
    return size == 0 || recv(socket, data, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

InfoArray unpacked(std::vector<char>& bytes, std::int32_t count) {
    if (count == 0)
        return {};
    pmix_data_buffer_t buffer{.base_ptr = bytes.data(),
                              .pack_ptr = bytes.data() + bytes.size(),
                              .unpack_ptr = bytes.data(),
                              .bytes_allocated = bytes.size(),
                              .bytes_used = bytes.size()};
    std::vector<pmix_info_t> infos(count);
    require(PMIx_Data_unpack(nullptr, &buffer, infos.data(), &count, PMIX_INFO));
    InfoArray copy = pmix::copy_of(infos);
    for (pmix_info_t& info : infos)
        PMIx_Value_destruct(&info.value);
    return copy;
}

} // namespace

void send_message(int socket, const Message& message) {
    const auto count = static_cast<std::int32_t>(message.infos.size());
    pmix_data_buffer_t buffer{};
    if (count > 0)
        require(PMIx_Data_pack(nullptr, &buffer, message.infos.data(), count, PMIX_INFO));
    const Header header{message.kind, message.ticket, message.code, count, buffer.bytes_used};
    send(socket, &header, sizeof header, MSG_NOSIGNAL);
    if (count > 0)
        send(socket, buffer.base_ptr, buffer.bytes_used, MSG_NOSIGNAL);
    std::free(buffer.base_ptr);
}

std::optional<Message> receive_message(int socket) {
    Header header{};
    if (!receive_all(socket, &header, sizeof header))
        return std::nullopt;
    std::vector<char> bytes(header.bytes);
    if (!receive_all(socket, bytes.data(), bytes.size()))
        return std::nullopt;
    return Message{header.kind, header.ticket, header.code, unpacked(bytes, header.count)};
}

} // namespace allot::test

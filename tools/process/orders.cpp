#include "tools/process/orders.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <span>

namespace allot::process {
namespace {

/// A task's text, which may be larger than a packet, and its three streams.
constexpr std::size_t max_files = 4;

struct OrderPacket {
    Order order;
    Streams streams;
    std::int32_t is_launcher = 0;
    std::int64_t memory_mib = 0;
    std::size_t command_words = 0;
};

struct ExitPacket {
    int code = 0;
    int signal = 0;
    std::array<char, 1024> error{};
};

/// Room for one packet and its descriptors.
struct Envelope {
    explicit Envelope(OrderPacket& packet) : data{&packet, sizeof packet} {}

    iovec data;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(max_files * sizeof(int))> control{};
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control.data(),
                  .msg_controllen = control.size()};
};

std::array<int*, 3> each_of(Streams& streams) {
    return {&streams.input, &streams.output, &streams.error};
}

/// The directory, the CPUs, the command and the environment, each word ending with a zero byte.
Descriptor file_of(const Task& task) {
    std::string text;
    const Words settings{task.directory, task.cpus.text()};
    for (const Words* words : {&settings, &task.command, &task.environment})
        for (const std::string& word : *words)
            text.append(word.c_str()).push_back('\0');
    Descriptor file{checked(memfd_create("task", MFD_CLOEXEC), "memfd_create")};
    checked(write(file.get(), text.data(), text.size()), "cannot pass on a task");
    return file;
}

Words words_in(const Descriptor& file) {
    struct stat status {};
    checked(fstat(file.get(), &status), "cannot read a task");
    std::string text(static_cast<std::size_t>(status.st_size), '\0');
    checked(pread(file.get(), text.data(), text.size(), 0), "cannot read a task");
    Words words;
    for (std::size_t at = 0; at < text.size(); at += words.back().size() + 1)
        words.emplace_back(&text[at]);
    return words;
}

Task task_of(OrderPacket& packet, std::span<const Descriptor> files) {
    Words words = words_in(files[0]);
    std::size_t next = 1;
    for (int* stream : each_of(packet.streams))
        if (*stream != Streams::null)
            *stream = files[next++].get();
    const auto command = std::move_iterator{words.begin() + 2};
    const auto environment = command + static_cast<std::ptrdiff_t>(packet.command_words);
    return {.command = {command, environment},
            .environment = {environment, std::move_iterator{words.end()}},
            .directory = words[0],
            .streams = packet.streams,
            .cpus = IdSet::parse(words[1]),
            .memory_mib = packet.memory_mib,
            .is_launcher = packet.is_launcher != 0};
}

std::vector<Descriptor> files_in(const msghdr& header) {
    std::vector<Descriptor> files;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
        std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::memcpy(numbers.data(), CMSG_DATA(rights), numbers.size() * sizeof(int));
        for (const int number : numbers)
            files.emplace_back(number);
    }
    return files;
}

} // namespace

void send_order(int socket, Order order) {
    const OrderPacket packet{order};
    TEMP_FAILURE_RETRY(send(socket, &packet, sizeof packet, MSG_NOSIGNAL));
}

void send_task(int socket, const Task& task) {
    OrderPacket packet{.streams = task.streams,
                       .is_launcher = task.is_launcher ? 1 : 0,
                       .memory_mib = task.memory_mib,
                       .command_words = task.command.size()};
    const Descriptor text = file_of(task);
    std::vector<int> files{text.get()};
    for (const int* stream : each_of(packet.streams))
        if (*stream != Streams::null)
            files.push_back(*stream);

    Envelope envelope{packet};
    const std::size_t bytes = files.size() * sizeof(int);
    envelope.header.msg_controllen = CMSG_SPACE(bytes);
    auto* rights = reinterpret_cast<cmsghdr*>(envelope.control.data());
    rights->cmsg_len = CMSG_LEN(bytes);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), files.data(), bytes);
    if (TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL)) < 0 && errno != EPIPE)
        checked(-1, "cannot pass on a task");
}

std::optional<ReceivedOrder> receive_order(int socket) {
    OrderPacket packet;
    Envelope envelope{packet};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC)) <= 0 ||
        (envelope.header.msg_flags & MSG_CTRUNC) != 0)
        return std::nullopt;
    ReceivedOrder received{.order = packet.order, .files = files_in(envelope.header)};
    if (packet.order.kind == Order::Kind::start)
        received.task = task_of(packet, received.files);
    return received;
}

void send_exit(int socket, const Exit& exit) {
    ExitPacket packet{exit.code, exit.signal};
    exit.error.copy(packet.error.data(), packet.error.size() - 1);
    TEMP_FAILURE_RETRY(send(socket, &packet, sizeof packet, MSG_NOSIGNAL));
}

std::optional<Exit> receive_exit(int socket) {
    ExitPacket packet;
    if (TEMP_FAILURE_RETRY(recv(socket, &packet, sizeof packet, 0)) <= 0)
        return std::nullopt;
    return Exit{packet.code, packet.signal, packet.error.data()};
}

} // namespace allot::process

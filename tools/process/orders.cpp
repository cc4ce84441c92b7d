#include "tools/process/orders.hpp"

#include "tools/process/packets.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <span>

namespace allot::process {
namespace {

struct OrderPacket {
    Order order;
    Streams streams;
    bool own_session = false;
    std::optional<InheritedLimits> limits;
    std::int64_t memory_mib = 0;
    std::size_t command_words = 0;
};

struct ExitPacket {
    int code = 0;
    int signal = 0;
    bool exceeded_memory = false;
    ResourceUse use;
    std::array<char, 1024> error{};
};

std::array<int*, 3> each_of(Streams& streams) {
    return {&streams.input, &streams.output, &streams.error};
}

/// The directory, the CPUs, the command and the environment, each word ending with a zero byte.
/// It travels as a file, since it may be larger than a packet.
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

std::string bytes_in(const Descriptor& file) {
    struct stat status {};
    checked(fstat(file.get(), &status), "cannot read a task");
    std::string text(static_cast<std::size_t>(status.st_size), '\0');
    checked(pread(file.get(), text.data(), text.size(), 0), "cannot read a task");
    return text;
}

Task task_of(OrderPacket& packet, std::span<const Descriptor> files) {
    Words words = words_in(bytes_in(files[0]));
    std::size_t next = 1;
    for (int* stream : each_of(packet.streams))
        if (*stream != Streams::null)
            *stream = files[next++].get();
    std::vector<int> channels;
    for (const Descriptor& file : files.subspan(next))
        channels.push_back(file.get());
    const auto command = std::move_iterator{words.begin() + 2};
    const auto environment = command + static_cast<std::ptrdiff_t>(packet.command_words);
    return {.command = {command, environment},
            .environment = {environment, std::move_iterator{words.end()}},
            .directory = words[0],
            .streams = packet.streams,
            .channels = std::move(channels),
            .cpus = IdSet::parse(words[1]),
            .memory_mib = packet.memory_mib,
            .limits = packet.limits,
            .own_session = packet.own_session};
}

} // namespace

void send_order(int socket, Order order) {
    send_packet(socket, OrderPacket{order});
}

void send_task(int socket, const Task& task) {
    OrderPacket packet{.streams = task.streams,
                       .own_session = task.own_session,
                       .limits = task.limits,
                       .memory_mib = task.memory_mib,
                       .command_words = task.command.size()};
    const Descriptor text = file_of(task);
    std::vector<int> files{text.get()};
    for (const int* stream : each_of(packet.streams))
        if (*stream != Streams::null)
            files.push_back(*stream);
    files.insert(files.end(), task.channels.begin(), task.channels.end());
    send_packet(socket, packet, files);
}

std::optional<ReceivedOrder> receive_order(int socket) {
    OrderPacket packet;
    std::optional<std::vector<Descriptor>> files = receive_packet(socket, packet);
    if (!files)
        return std::nullopt;
    ReceivedOrder received{.order = packet.order, .files = std::move(*files)};
    if (packet.order.kind == Order::Kind::start)
        received.task = task_of(packet, received.files);
    return received;
}

void send_exit(int socket, const Exit& exit) {
    ExitPacket packet{exit.code, exit.signal, exit.exceeded_memory, exit.use};
    exit.error.copy(packet.error.data(), packet.error.size() - 1);
    send_packet(socket, packet);
}

std::optional<Exit> receive_exit(int socket) {
    ExitPacket packet;
    if (!receive_packet(socket, packet))
        return std::nullopt;
    return Exit{packet.code, packet.signal, packet.error.data(), packet.exceeded_memory,
                packet.use};
}

} // namespace allot::process

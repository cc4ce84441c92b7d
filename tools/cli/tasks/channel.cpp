#include "tools/cli/tasks/channel.hpp"

#include "matcher/text/json.hpp"
#include "tools/journal/record.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <numeric>

namespace allot::cli {
namespace {

using journal::json_string;

constexpr int driver_socket = STDIN_FILENO;

/// The parts of an order to run. The rest are its whole input, or else each of its "pieces".
enum Part : std::uint8_t { part_command, part_variables, part_directory, part_output, part_input };

/// Pairs of a key and a flag, a text or more pairs. As all are required, none is passed over in
/// silence.
std::vector<wire::RequestAttribute> attributes_in(const Json& pairs) {
    std::vector<wire::RequestAttribute> attributes;
    for (const Json& pair : pairs) {
        auto& attribute =
            attributes.emplace_back(wire::RequestAttribute{.key = pair.at(0), .is_required = true});
        if (const Json& value = pair.at(1); value.is_array())
            attribute.value = attributes_in(value);
        else if (value.is_boolean())
            attribute.value = value.get<bool>();
        else
            attribute.value = value.get<std::string>();
    }
    return attributes;
}

RunOrder run_order(const Json& header, std::vector<std::string> parts) {
    const Json& mode = header.at("mode");
    wire::Submit task{.task = header.at("task"),
                      .request = attributes_in(header.at("attributes")),
                      .programs = {{.command = process::words_in(parts.at(part_command)),
                                    .variables = process::words_in(parts.at(part_variables)),
                                    .directory = std::move(parts.at(part_directory))}},
                      .launcher = header.at("launcher"),
                      .options = {.mode = mode == "command" ? wire::Mode::command
                                          : mode == "fork"  ? wire::Mode::forked_call
                                                            : wire::Mode::reused_call}};
    std::size_t next = part_input;
    for (const Json& piece : header.at("pieces"))
        task.options.pieces.push_back({piece.at(0), std::move(parts.at(next++)), piece.at(1)});
    if (task.options.pieces.empty())
        task.options.input = std::move(parts.at(part_input));
    if (task.options.input != "")
        task.options.input_for = wire::InputFor::all_ranks;
    task.title = header.at("name");
    task.command = header.at("command");
    return {std::move(task), header.at("captures"), std::move(parts.at(part_output)),
            header.at("retries"), header.at("identity")};
}

} // namespace

TaskChannel::TaskChannel(events::Loop& loop, Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      readable_(loop, driver_socket, events::Watch::For::reading, [this] { receive(); }),
      flush_(loop, [this] { flush(); }) {}

void TaskChannel::receive() {
    int size = 0;
    ioctl(driver_socket, FIONREAD, &size);
    const std::size_t former = received_.size();
    received_.resize(former + static_cast<std::size_t>(size));
    if (size == 0 || recv(driver_socket, &received_[former], size, MSG_WAITALL) != size) {
        readable_.enable(false);
        return callbacks_.on_hang_up();
    }
    std::string_view rest = received_;
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
        const Json header = parse_json(rest.substr(0, end));
        const std::vector<std::size_t> sizes = header.at("sizes");
        if (rest.size() < std::accumulate(sizes.begin(), sizes.end(), end + 1))
            break;
        rest.remove_prefix(end + 1);
        std::vector<std::string> parts;
        for (const std::size_t length : sizes)
            rest.remove_prefix(parts.emplace_back(rest.substr(0, length)).size());
        if (const Json& order = header.at("order"); order == "run")
            callbacks_.on_run(run_order(header, std::move(parts)));
        else if (order == "input")
            callbacks_.on_order(wire::Input{.task = header.at("task"),
                                            .rank = header.at("rank"),
                                            .data = std::move(parts.at(0)),
                                            .is_shared = header.at("shared")});
        else
            callbacks_.on_order(wire::Withdraw{header.at("task")});
    }
    received_.erase(0, received_.size() - rest.size());
}

void TaskChannel::send_ready() {
    queue(R"("event":"ready")");
}

void TaskChannel::send_failed(std::string_view reason, bool is_journal) {
    queue(fmt::format(R"("event":"failed","reason":{},"journal":{})", json_string(reason),
                      is_journal));
}

void TaskChannel::send(wire::Message& news) {
    const auto about = [](const char* event, wire::TaskId task) {
        return fmt::format(R"("event":"{}","task":{})", event, task);
    };
    wire::handle(
        news, [&](wire::Withdrawn& it) { queue(about("withdrawn", it.task)); },
        [&](wire::Refused& it) {
            queue(fmt::format(R"({},"status":{},"refusal":{})", about("refused", it.task),
                              it.status, json_text(json_of_parts(it.reason))));
        },
        [&](wire::Started& it) {
            queue(fmt::format(R"({},"ranks":{})", about("started", it.task), it.nodes.size()));
        },
        [&](wire::InputWanted& it) {
            queue(fmt::format(R"({},"rank":{},"piece":{})", about("wanted", it.task), it.rank,
                              it.piece));
        },
        [&](wire::Output& it) {
            queue(fmt::format(R"({},"rank":{},"stream":{})", about("output", it.task), it.rank,
                              static_cast<int>(it.stream)),
                  it.data);
        },
        [&](wire::Finished& it) {
            queue(fmt::format(R"({},"code":{},"error":{},"stopped":{})", about("ended", it.task),
                              it.exit.signal != 0 ? -it.exit.signal : it.exit.code,
                              json_string(it.exit.error), json_string(it.stopped)),
                  journal::to_json(it.record));
        });
}

void TaskChannel::send_done_before(wire::TaskId task, std::string_view record) {
    queue(fmt::format(R"("event":"ended","task":{},"code":0,"error":"","stopped":"")", task),
          record);
}

void TaskChannel::queue(std::string header, std::string_view part) {
    header += part.empty() ? R"(,"sizes":[])" : fmt::format(R"(,"sizes":[{}])", part.size());
    unsent_.append("{").append(header).append("}\n").append(part);
    // A driver that is slow to read must hold the ranks up.
    if (unsent_.size() > std::size_t{1} << 15)
        flush();
    else if (!flush_.is_set())
        flush_.set({});
}

/// Gives up if the driver has gone, which `receive` will notice.
void TaskChannel::flush() {
    ssize_t sent = 0;
    for (std::string_view rest = unsent_; !rest.empty() && sent >= 0;
         rest.remove_prefix(std::max<ssize_t>(sent, 0)))
        sent = TEMP_FAILURE_RETRY(::send(driver_socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    unsent_.clear();
}

} // namespace allot::cli

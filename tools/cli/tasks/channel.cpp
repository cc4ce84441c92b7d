#include "tools/cli/tasks/channel.hpp"

#include <nlohmann/json.hpp>
#include <sys/socket.h>

#include <algorithm>
#include <vector>

namespace allot::cli {
namespace {

using Json = nlohmann::json;

/// The parts of an order to run.
enum Part : std::uint8_t { part_command, part_variables, part_directory, part_input };

/// Each ends with a zero byte.
process::Words words_in(const std::string& part) {
    process::Words words;
    for (std::size_t at = 0; at < part.size(); at += words.back().size() + 1)
        words.emplace_back(&part[at]);
    return words;
}

/// Pairs of a key and a flag or a text. As all are required, none is passed over in silence.
InfoArray attributes_in(const Json& pairs) {
    InfoArray attributes;
    for (const Json& pair : pairs) {
        const auto key = pair.at(0).get<std::string>();
        const Json& value = pair.at(1);
        const Info info =
            value.is_boolean() ? Info{key, value.get<bool>()} : Info{key, value.get<std::string>()};
        attributes.add(info.required());
    }
    return attributes;
}

RunOrder run_order(const Json& header, std::vector<std::string> parts) {
    const auto captures = [&captured = header.at("captured")](const char* stream) {
        return std::find(captured.begin(), captured.end(), stream) != captured.end();
    };
    return {.task = header.at("task"),
            .attributes = attributes_in(header.at("attributes")),
            .launcher = header.at("launcher"),
            .command = words_in(parts.at(part_command)),
            .variables = words_in(parts.at(part_variables)),
            .directory = std::move(parts.at(part_directory)),
            .input = std::move(parts.at(part_input)),
            .captures_output = captures("stdout"),
            .captures_error = captures("stderr")};
}

/// Gives up if the driver has gone, which the receiving thread will notice.
void send_all(int socket, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t sent =
            TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
        if (sent < 0)
            return;
        bytes.remove_prefix(static_cast<std::size_t>(sent));
    }
}

} // namespace

std::optional<std::variant<RunOrder, CancelOrder>> TaskChannel::receive() {
    std::string line;
    if (!std::getline(input_, line).good())
        return std::nullopt;
    const Json header = Json::parse(line);
    std::vector<std::string> parts;
    for (const std::size_t size : header.at("sizes"))
        input_.read(parts.emplace_back(size, '\0').data(), static_cast<std::streamsize>(size));
    if (!input_)
        return std::nullopt;
    if (header.at("order") == "cancel")
        return CancelOrder{header.at("task")};
    return run_order(header, std::move(parts));
}

void TaskChannel::stop_receiving() const {
    shutdown(socket_, SHUT_RD);
}

void TaskChannel::send_ready() {
    send({{"event", "ready"}});
}

void TaskChannel::send_failed(std::string_view reason) {
    send({{"event", "failed"}, {"reason", reason}});
}

void TaskChannel::send_withdrawn(TaskNumber task) {
    send({{"event", "withdrawn"}, {"task", task}});
}

void TaskChannel::send_refused(TaskNumber task, pmix_status_t status, std::string_view reason) {
    send({{"event", "refused"}, {"task", task}, {"status", status}, {"reason", reason}});
}

void TaskChannel::send_started(TaskNumber task) {
    send({{"event", "started"}, {"task", task}});
}

void TaskChannel::send_ended(TaskNumber task, const TaskOutcome& outcome) {
    send({{"event", "ended"},
          {"task", task},
          {"code", outcome.exit.code},
          {"signal", outcome.exit.signal},
          {"error", outcome.exit.error},
          {"stopped", outcome.stopped}},
         {outcome.output, outcome.error});
}

void TaskChannel::send(Json header, std::initializer_list<std::string_view> parts) {
    Json& sizes = header["sizes"] = Json::array();
    for (const std::string_view part : parts)
        sizes.push_back(part.size());
    const std::string line = header.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
    const std::scoped_lock lock{sending_};
    send_all(socket_, line);
    for (const std::string_view part : parts)
        send_all(socket_, part);
}

} // namespace allot::cli

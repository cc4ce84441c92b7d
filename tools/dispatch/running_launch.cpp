#include "tools/dispatch/running_launch.hpp"

#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"
#include "tools/process/host_name.hpp"
#include "tools/ranks/rank.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::dispatch {
namespace {

using namespace std::chrono_literals;

constexpr auto patience_with_nodes = 5min;

/// A launcher runs on while any of its workers does, so its exit cannot be waited for.
bool says_a_worker_failed(std::string_view line) {
    return line.find("allot worker: ") != std::string_view::npos ||
           line.find("launch failed") != std::string_view::npos;
}

} // namespace

std::string key_of_node(std::string_view name) {
    return canonical_host_name(
        short_host_name(ranks::is_this_host(name) ? ranks::name_of_this_host() : name));
}

RunningLaunch::RunningLaunch(events::Loop& loop, batch::WorkerLaunch launch,
                             const Settings& settings, Callbacks callbacks)
    : launch_(std::move(launch)), callbacks_(std::move(callbacks)), launcher_(start(settings)),
      output_(fcntl(launcher_.descriptor(), F_DUPFD_CLOEXEC, 0)),
      watch_(loop, output_.get(), events::Watch::For::reading, [this] { read(); }),
      timeout_(loop,
               [this] { callbacks_.on_failure("its worker did not come within five minutes"); }) {
    for (const std::string& node : launch_.nodes)
        missing_.emplace(key_of_node(node), node);
    if (!launch_.nodes.empty())
        timeout_.set(patience_with_nodes);
}

batch::Subprocess RunningLaunch::start(const Settings& settings) {
    process::Words& command = launch_.command;
    command.insert(command.end(), {fmt::format("--launch={}", settings.number),
                                   fmt::format("--timeout={}", settings.patience.lost.count())});
    if (settings.wants_reports)
        command.emplace_back("--report");
    process::set_variable(launch_.environment, wire::worker_variable, settings.contact.text());
    if (launch_.needs_contact_file) {
        const std::string file =
            folder_.emplace(process::variable("HOME") + "/.allot-").path() + "/contact";
        process::replace_file(file, settings.contact.text(), 0600);
        command.push_back("--contact=" + file);
    }
    return {command, launch_.environment, nullptr, launch_.is_local ? settings.held : std::nullopt};
}

std::string RunningLaunch::admit(const wire::NodeHello& hello) {
    std::string node = hello.node;
    if (!launch_.knows_node_names)
        node = launch_.nodes.at(launch_.is_local ? 0 : hello.place);
    if (const auto expected = missing_.extract(key_of_node(node)))
        node = expected.mapped();
    if (is_complete()) {
        timeout_.cancel();
        folder_.reset();
    }
    return node;
}

std::vector<std::string> RunningLaunch::take_missing() {
    std::vector<std::string> nodes;
    for (auto& [key, node] : std::exchange(missing_, {}))
        nodes.push_back(std::move(node));
    timeout_.cancel();
    folder_.reset();
    return nodes;
}

void RunningLaunch::read() {
    bool has_failed = false;
    while (const std::optional<std::string> line = launcher_.read_line(0ms)) {
        const bool has_words =
            std::ranges::any_of(*line, [](unsigned char c) { return std::isalpha(c); });
        if (is_complete()) {
            callbacks_.on_line(*line);
        } else if (!has_failed && says_a_worker_failed(*line)) {
            has_failed = true;
            complaint_ = *line;
        } else if (!has_failed && has_words &&
                   (complaint_.empty() || line->find("error") < complaint_.find("error"))) {
            complaint_ = *line;
        }
    }
    if (launcher_.has_ended())
        watch_.enable(false);
    if (has_failed || launcher_.has_ended())
        callbacks_.on_failure(batch::CommandError(launch_.command.front(), complaint_).what());
}

void RunningLaunch::finish() {
    launcher_.finish(0, 2s);
}

} // namespace allot::dispatch

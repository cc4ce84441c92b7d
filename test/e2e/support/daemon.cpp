#include "test/e2e/support/daemon.hpp"

#include <unistd.h>

namespace allot::test {
namespace {

std::string first_line(const std::string& path) {
    const std::string text = contents(path);
    return text.substr(0, text.find('\n'));
}

} // namespace

Daemon::Daemon(const std::string& cluster, Words flags, Words environment)
    : flags_(std::move(flags)), environment_(std::move(environment)) {
    for (std::string& flag : flags_)
        if (flag.starts_with('@'))
            flag = folder_.path(flag.substr(1));
    flags_.insert(flags_.end(), {"--uri-file", folder_.path("uri")});
    if (!cluster.empty())
        flags_.insert(flags_.end(), {"--cluster", folder_.write("cluster", cluster)});
    // The first entry of a name counts. Left to choose, PMIx would call on the machine's munged.
    environment_.insert(environment_.end(), {"ALLOT_RUNTIME_DIR=" + folder_.path("run"),
                                             "PMIX_MCA_psec=native", "ALLOT_RESTART_TIMEOUT=0.2s"});
    start();
}

Daemon::~Daemon() {
    if (uri_.empty())
        return;
    const int code = stop();
    const std::string text = log();
    const std::size_t tail = text.size() - std::min<std::size_t>(text.size(), 1500);
    ck_assert_msg(code == 0, "allotd ended with %d: %s", code, text.c_str() + tail);
}

void Daemon::start() {
    unlink(folder_.path("uri").c_str());
    process_ = std::make_unique<Process>(launch("allotd", flags_));
    eventually("allotd to start", [this] {
        uri_ = first_line(folder_.path("uri"));
        return !uri_.empty() || !process_->running();
    });
    ck_assert_msg(!uri_.empty(), "allotd did not start: %.1500s", log().c_str());
}

int Daemon::stop(int signal) {
    uri_.clear();
    process_->signal(signal);
    return process_->wait().code;
}

bool Daemon::reload(const std::string& cluster) {
    const std::size_t before = log().size();
    const auto logged = [&](const char* text) {
        return log().find(text, before) != std::string::npos;
    };
    folder_.write("cluster", cluster);
    process_->signal(SIGHUP);
    eventually("allotd to reload",
               [&] { return logged("reloaded the cluster") || logged("kept the old cluster"); });
    return !logged("kept the old cluster");
}

std::string Daemon::key() const {
    return first_line(folder_.path("run/key"));
}

Launch Daemon::launch(const std::string& program, const Words& arguments) const {
    Launch launch{.command = {build_path(program)}, .environment = environment_};
    launch.command.insert(launch.command.end(), arguments.begin(), arguments.end());
    return launch;
}

Finished Daemon::allot(const Words& arguments) const {
    return Process(launch("allot", arguments)).wait();
}

} // namespace allot::test

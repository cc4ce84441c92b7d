#include "tools/journal/lock.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/process/descriptor.hpp"
#include "tools/process/files.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace allot::journal {
namespace {

using namespace std::chrono_literals;
using process::text_in; // it opens the file anew, which makes NFS look for changes

constexpr auto beat = 1s;
constexpr auto time_to_give_up = 10s;
constexpr auto between_looks = 250ms;
constexpr mode_t readable = 0644;

/// Where this process's id means this process.
std::string machine() {
    std::error_code unknown;
    return fmt::format("{} {}-{}", own_host_name(),
                       trim(text_in("/proc/sys/kernel/random/boot_id")),
                       std::filesystem::read_symlink("/proc/self/ns/pid", unknown).string());
}

/// The first line of a lock is "PID HOST NAMESPACE".
bool has_ended_here(std::string_view lock) {
    const std::optional<std::int64_t> pid = to_integer(take_word(lock));
    return pid && take_line(lock) == machine() && kill(static_cast<pid_t>(*pid), 0) != 0 &&
           errno == ESRCH;
}

[[noreturn]] void refuse(const std::string& journal, std::string_view lock) {
    const std::string_view pid = take_word(lock);
    throw InputError(fmt::format("{} is in use, by process {} on {}", printable(journal),
                                 printable(pid), printable(take_word(lock))));
}

} // namespace

JournalLock::JournalLock(const std::string& journal)
    : path_(journal + ".lock"), holder_(fmt::format("{} {}\n", getpid(), machine())) {
    if (!try_to_create())
        take_over(journal);
    keeper_ = std::jthread{[this](const std::stop_token& stop) { keep(stop); }};
}

JournalLock::~JournalLock() {
    keeper_ = {};
    if (is_ours())
        unlink(path_.c_str());
}

bool JournalLock::try_to_create() const {
    const process::Descriptor file{
        open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, readable)};
    if (!file.is_open() && errno == EEXIST)
        return false;
    if (!file.is_open() || write(file.get(), holder_.data(), holder_.size()) < 0)
        throw InputError(
            fmt::format("cannot write {}: {}", printable(path_), std::strerror(errno)));
    return true;
}

void JournalLock::take_over(const std::string& journal) const {
    const std::string first = text_in(path_);
    for (auto waited = 0ms; waited < time_to_give_up && !has_ended_here(first);
         waited += between_looks) {
        std::this_thread::sleep_for(between_looks);
        if (try_to_create())
            return;
        if (const std::string latest = text_in(path_); latest != first && !latest.empty())
            refuse(journal, latest);
    }
    process::replace_file(path_, holder_, readable);
    // Of several that take it over at once, the last wins.
    std::this_thread::sleep_for(2 * between_looks);
    if (!is_ours())
        refuse(journal, text_in(path_));
}

bool JournalLock::is_ours() const {
    return text_in(path_).starts_with(holder_);
}

void JournalLock::keep(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any stopped;
    for (std::int64_t beats = 1;
         !stopped.wait_for(lock, stop, beat, [&] { return stop.stop_requested(); }); ++beats) {
        // It is opened before it is read, so that a successor's file is never written to.
        std::fstream file{path_};
        if (std::string holder; std::getline(file, holder) && holder + '\n' != holder_)
            return void(is_lost_ = true);
        file.seekp(std::ssize(holder_)) << beats << '\n';
    }
}

} // namespace allot::journal

#include "tools/journal/journal.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/journal/lines.hpp"
#include "tools/journal/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace allot::journal {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A crash of the node loses the records of so long.
constexpr auto between_syncs = 1s;
/// Beyond this, tasks wait for the disk.
constexpr std::size_t most_unwritten = std::size_t{4} << 20;

/// A pipe or a terminal has nothing to sync.
void sync_file(int file, const std::string& name) {
    if (fdatasync(file) != 0 && errno != EINVAL && errno != EROFS)
        process::checked(-1, "cannot write " + name);
}

} // namespace

TaskJournal::TaskJournal(const std::string& path, bool is_fresh) : path_(path), lock_(path) {
    file_ = process::open_file(path, O_RDWR | O_CREAT | O_APPEND, 0666);
    read_lines(path, [&](std::string_view line, std::int64_t offset) {
        if (const std::optional<TaskKey> key = is_fresh ? std::nullopt : key_of_success(line))
            successes_.push_back({*key, offset});
    });
    // The latest success of a task comes first.
    std::ranges::sort(successes_, [](const Success& one, const Success& other) {
        return std::tie(one.key, other.offset) < std::tie(other.key, one.offset);
    });
    if (is_fresh)
        process::checked(ftruncate(file_.get(), 0), "cannot empty " + path);
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    if (char last = 0; size == 0 || pread(file_.get(), &last, 1, size - 1) != 1 || last != '\n')
        write({fmt::format("{}\n", size == 0 ? first_line : "")});
    // A run that was killed has not recorded its end, which the time 0 stands for.
    if (size > 0)
        write({to_json(wire::Capacity{}) + '\n'});
    sync();
    writer_ = std::thread{&TaskJournal::write_batches, this};
}

TaskJournal::~TaskJournal() {
    try {
        close();
    } catch (const std::runtime_error&) {
        // Whoever cares has called it already.
    }
}

const TaskJournal::Success* TaskJournal::find(const TaskKey& key) const {
    const auto found = std::ranges::lower_bound(successes_, key, {}, &Success::key);
    return found != successes_.end() && found->key == key ? &*found : nullptr;
}

std::string TaskJournal::line_of_success(const TaskKey& key) const {
    std::string line;
    if (const Success* success = find(key))
        std::getline(std::ifstream{path_}.seekg(success->offset), line);
    return line;
}

void TaskJournal::add(const TaskKey& key, const wire::TaskRecord& record, std::string output,
                      std::string_view result) {
    append(line_for(key, to_json(record), result), std::move(output));
}

void TaskJournal::add(const wire::Capacity& capacity) {
    append(to_json(capacity) + '\n');
}

void TaskJournal::append(std::string_view line, std::string output) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock,
                  [this] { return unwritten_.lines.size() < most_unwritten || !failure_.empty(); });
    if (!failure_.empty())
        throw std::runtime_error(failure_);
    unwritten_.lines += line;
    if (!output.empty() && (unwritten_.outputs.empty() || unwritten_.outputs.back() != output))
        unwritten_.outputs.push_back(std::move(output));
    changed_.notify_all();
}

void TaskJournal::close() {
    if (writer_.joinable()) {
        std::unique_lock lock{mutex_};
        // With no nodes from now on, the time until the next run does not count as unused.
        unwritten_.lines += to_json(wire::Capacity{now()}) + '\n';
        is_closing_ = true;
        lock.unlock();
        changed_.notify_all();
        writer_.join();
    }
    if (!failure_.empty())
        throw std::runtime_error(failure_);
}

void TaskJournal::write_batches() try {
    std::optional<Clock::time_point> sync_due;
    for (bool is_last = false; !is_last;) {
        std::unique_lock lock{mutex_};
        changed_.wait_until(lock, sync_due.value_or(Clock::now() + 24h),
                            [this] { return !unwritten_.lines.empty(); });
        const Batch batch = std::exchange(unwritten_, {});
        is_last = is_closing_;
        lock.unlock();
        changed_.notify_all();
        write(batch);
        if (!sync_due && !batch.lines.empty())
            sync_due = Clock::now() + between_syncs;
        if (is_last || (sync_due && Clock::now() >= *sync_due)) {
            sync();
            sync_due.reset();
        }
    }
} catch (const std::runtime_error& error) {
    const std::scoped_lock lock{mutex_};
    failure_ = error.what();
    changed_.notify_all();
}

void TaskJournal::write(const Batch& batch) const {
    for (const std::string& output : batch.outputs)
        if (const process::Descriptor file{open(output.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
            file.is_open())
            sync_file(file.get(), output);
    if (lock_.is_lost())
        throw std::runtime_error(
            fmt::format("another process has taken {} over", printable(path_)));
    process::write_all(file_.get(), batch.lines, "cannot write " + path_);
}

void TaskJournal::sync() const {
    sync_file(file_.get(), path_);
}

} // namespace allot::journal

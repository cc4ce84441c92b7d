#pragma once

#include "tools/journal/key.hpp"
#include "tools/journal/lock.hpp"
#include "tools/process/descriptor.hpp"
#include "tools/wire/messages.hpp"

#include <condition_variable>
#include <mutex>

namespace allot::journal {

/// The record of every attempt at a campaign's tasks, over all its runs. A thread of its own
/// writes it, so make it after blocking signals.
class TaskJournal {
public:
    /// Makes the file if there is none. `is_fresh` empties it. Throws InputError.
    TaskJournal(const std::string& path, bool is_fresh);
    TaskJournal(const TaskJournal&) = delete;
    TaskJournal& operator=(const TaskJournal&) = delete;
    ~TaskJournal();

    /// In an earlier run.
    bool has_succeeded(const TaskKey& key) const { return find(key) != nullptr; }
    /// The line that says so, or nothing.
    std::string line_of_success(const TaskKey& key) const;

    // These throw std::runtime_error once anything could not be written.

    /// The file `output`, if one is named, reaches the disk first. `result` is JSON, or empty.
    void add(const TaskKey& key, const wire::TaskRecord& record, std::string output,
             std::string_view result = "");
    void add(const wire::Capacity& capacity);
    /// Returns when all has reached the disk.
    void close();

private:
    struct Success {
        TaskKey key;
        std::int64_t offset = 0;
    };
    struct Batch {
        std::string lines;
        std::vector<std::string> outputs;
    };

    const Success* find(const TaskKey& key) const;
    void append(std::string_view line, std::string output = "");
    void write_batches();
    void write(const Batch& batch) const;
    void sync() const;

    const std::string path_;
    const JournalLock lock_;
    process::Descriptor file_;
    std::vector<Success> successes_; ///< by key

    std::mutex mutex_;
    std::condition_variable changed_;
    Batch unwritten_;
    bool is_closing_ = false;
    std::string failure_;
    std::thread writer_;
};

} // namespace allot::journal

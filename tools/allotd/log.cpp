#include "tools/allotd/log.hpp"

#include "include/allot.h"

#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <future>
#include <thread>
#include <utility>

namespace allot::allotd {
namespace {

using ThreadPool = spdlog::details::thread_pool;

/// While standard error is this many lines behind, the oldest are dropped.
constexpr std::size_t most_queued_lines = 16384;
constexpr std::chrono::seconds time_for_last_lines{3};

/// Unlike spdlog's own sink, this says where lines were dropped, and holds no lock of stdio's that
/// could keep the process from exiting.
class StandardError : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
public:
    explicit StandardError(ThreadPool& pool) : pool_(pool) {}

private:
    void sink_it_(const spdlog::details::log_msg& message) override {
        const std::size_t dropped = pool_.overrun_counter();
        if (const std::size_t more = dropped - std::exchange(reported_, dropped))
            print({"", message.level,
                   fmt::format("warning: {} lines of the log were dropped", more)});
        print(message);
    }

    void flush_() override {}

    void print(const spdlog::details::log_msg& message) {
        spdlog::memory_buf_t line;
        formatter_->format(message, line);
        // A log that cannot be written must not stop the allocator.
        [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
    }

    ThreadPool& pool_;
    std::size_t reported_ = 0;
};

const char* severity(int level) {
    if (level <= ALLOT_LOG_ERROR)
        return "error: ";
    return level == ALLOT_LOG_WARNING ? "warning: " : "";
}

} // namespace

Log::Log(int level) : level_(level) {
    const auto pool = std::make_shared<ThreadPool>(most_queued_lines, 1);
    writer_thread_ = pool;
    logger_ =
        std::make_shared<spdlog::async_logger>("", std::make_shared<StandardError>(*pool), pool,
                                               spdlog::async_overflow_policy::overrun_oldest);
    logger_->set_pattern("%Y-%m-%dT%TZ %v", spdlog::pattern_time_type::utc);
}

/// spdlog's thread ends only when it has written every line.
Log::~Log() {
    std::packaged_task finish([pool = std::move(writer_thread_)]() mutable { pool.reset(); });
    const std::future<void> finished = finish.get_future();
    std::thread(std::move(finish)).detach();
    finished.wait_for(time_for_last_lines);
}

void Log::write(int level, std::string_view line) noexcept {
    if (level <= level_)
        logger_->info("{}{}", severity(level), line);
}

} // namespace allot::allotd

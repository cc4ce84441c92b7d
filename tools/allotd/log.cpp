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
constexpr std::size_t most_bytes_at_once = 4096;
constexpr std::chrono::milliseconds pause_between_writes{10};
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
            formatter_->format(
                {"", message.level, fmt::format("warning: {} lines of the log were dropped", more)},
                lines_);
        formatter_->format(message, lines_);
        const bool is_last = pool_.queue_size() == 0;
        if (is_last || lines_.size() >= most_bytes_at_once)
            flush_();
        // While this thread sleeps, a request that logs a line need not wake it.
        if (is_last)
            std::this_thread::sleep_for(pause_between_writes);
    }

    void flush_() override {
        // A log that cannot be written must not stop the allocator.
        [[maybe_unused]] const auto written = ::write(STDERR_FILENO, lines_.data(), lines_.size());
        lines_.clear();
    }

    ThreadPool& pool_;
    spdlog::memory_buf_t lines_;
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
    logger_->flush();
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

#include "test/fuzz/targets.hpp"
#include "tools/cli/sweep/task_file.hpp"
#include "tools/journal/lines.hpp"
#include "tools/journal/record.hpp"
#include "tools/process/descriptor.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <set>

namespace allot::fuzz {
namespace {

/// For the readers that take a path.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view text)
        : file_(process::checked(memfd_create("input", MFD_CLOEXEC), "memfd_create")) {
        process::write_all(file_.get(), text, "cannot write the input");
    }

    std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

private:
    process::Descriptor file_;
};

wire::Message decoded(std::string_view input) try {
    return wire::decode(std::string{input});
} catch (const std::runtime_error& error) {
    throw InputError(error.what());
}

wire::TaskRecord some_record() {
    return {.name = "tasks:1",
            .command = "echo \"é\"",
            .state = wire::TaskState::succeeded,
            .slots = {{"n0", "0-1", "", 0}, {"n1", "4", "0,2", 512}},
            .submitted = 1.5,
            .start = 2,
            .end = 3.25,
            .use = {0.5, 2048}};
}

bool survives_writing(const wire::TaskRecord& record) {
    const auto again =
        std::get<wire::TaskRecord>(journal::entry_in(journal::to_json(record)).value());
    return again.name == record.name && again.command == record.command &&
           again.state == record.state && again.attempt == record.attempt &&
           journal::nodes_of(again) == journal::nodes_of(record) &&
           journal::cpus_of(again) == journal::cpus_of(record);
}

} // namespace

void read_message(std::string_view input) {
    const std::string written = wire::encode(decoded(input));
    require([&] { return wire::encode(wire::decode(written)) == written; });
}

std::vector<std::string> message_seeds() {
    using namespace wire;
    const std::vector<RankProgram> programs{{{"sh", "-c", "true"}, "a", 2, {"A=1"}, "/tmp"}};
    const RunOptions options{.input = "in", .pieces = {{"digest", "data", true}}, .time_limit = 9};
    const std::vector<RequestAttribute> inner{{"count", 2.0}, {"flag", true, true}};
    return {encode(Ping{}),
            encode(Output{1, 2, Stream::error, "text", true}),
            encode(StopTask{1, 0.5, "why", {0, 3}}),
            encode(Submit{.task = 1,
                          .request = {{"name", std::string{"text"}}, {"nested", inner}},
                          .programs = programs,
                          .options = options}),
            encode(StartRanks{.inherited = {{"PATH=/bin"}},
                              .programs = programs,
                              .ranks = {{0, "a", "0-1", 2, 64, {{"CUDA_VISIBLE_DEVICES", "0"}}}},
                              .options = options}),
            encode(NodeHello{1, "n0", 0, "report", {"TMPDIR=/tmp"}}),
            encode(RankEnded{1, 0, {137, 9, "error", true}, EndedBy::time_limit}),
            encode(Finished{.task = 1, .record = some_record()}),
            encode(Capacity{1, {{"n[0-1]", 4}}})};
}

void read_task_file(std::string_view input) {
    const cli::TaskFile file{MemoryFile{input}.path()};
    const bool is_utf16 = input.starts_with("\xff\xfe") || input.starts_with("\xfe\xff");
    std::set<journal::TaskKey> keys;
    std::int64_t last_number = 0;
    for (std::size_t index = 0; index < file.size(); ++index) {
        const cli::TaskLine line = file[index];
        require([&] {
            return line.number > last_number && !process::split_words(line.command).empty() &&
                   (is_utf16 || input.find(line.command) != std::string_view::npos) &&
                   keys.insert(line.key).second &&
                   journal::TaskKey::parse(line.key.text()) == line.key;
        });
        last_number = line.number;
    }
}

std::vector<std::string> task_file_seeds() {
    return {"echo a\n\n# a comment\necho a\r\n-n 2  --mem 1G -- ./solve \\\\\n",
            "\xef\xbb\xbf-N1 -- a -- b\n-N1  -- a -- b"};
}

void read_journal(std::string_view input) {
    bool is_damaged = false;
    journal::read_lines(MemoryFile{input}.path(), [&](std::string_view line, std::int64_t offset) {
        require([&] { return input.substr(offset, line.size()) == line; });
        if (const std::optional<journal::TaskKey> key = journal::key_of_success(line))
            require([&] { return journal::TaskKey::parse(key->text()) == key; });
        const std::optional<wire::Message> entry = journal::entry_in(line);
        if (!entry)
            is_damaged = true;
        else if (const auto* record = std::get_if<wire::TaskRecord>(&*entry))
            require([&] { return survives_writing(*record); });
    });
    if (is_damaged)
        throw InputError("a line is damaged");
}

std::vector<std::string> journal_seeds() {
    const std::string start = fmt::format("{}\n", journal::first_line);
    journal::TaskKey repeat = journal::TaskKey::of("a");
    repeat.repeat = 1;
    return {start + journal::line_for(repeat, journal::to_json(some_record()), R"("result")"),
            start + journal::to_json(wire::Capacity{1, {{"n[0-1]", 4}}}) + '\n' +
                std::string(4, '\0') +
                journal::line_for({}, journal::to_json(wire::TaskRecord{.reason = "never"}), "")};
}

} // namespace allot::fuzz

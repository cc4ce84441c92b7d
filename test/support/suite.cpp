#include "test/support/suite.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <system_error>
#include <vector>

namespace allot::test {
namespace {

constexpr double seconds_until_hung = 300;
constexpr int exit_skipped = 77;

std::map<std::string, TCase*>& cases() {
    static std::map<std::string, TCase*> by_file;
    return by_file;
}

/// A line for each test that this run selects and cannot run.
std::vector<std::string>& skips() {
    static std::vector<std::string> lines;
    return lines;
}

std::string variable(const char* name, const char* otherwise) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : otherwise;
}

/// Check knows no skips, so a program that had any tells automake that it was skipped itself.
int exit_code(int failures) {
    // No package brings Flux, so it is never required.
    const bool may_skip =
        variable("ALLOT_NO_SKIP", "").empty() ||
        std::ranges::all_of(skips(), [](auto& line) { return line.ends_with(" needs flux"); });
    for (const std::string& line : skips())
        std::printf("%s: %s\n", may_skip ? "SKIP" : "FAIL", line.c_str());
    if (failures > 0)
        return EXIT_FAILURE;
    if (skips().empty())
        return EXIT_SUCCESS;
    return may_skip ? exit_skipped : EXIT_FAILURE;
}

} // namespace

Registration::Registration(const TTest& test, int rows, const std::string& lacking) {
    const std::string file = std::filesystem::path(test.file).stem();
    if (!lacking.empty()) {
        if (variable("CK_RUN_CASE", file.c_str()) == file)
            skips().push_back(test.name + (" needs " + lacking));
        return;
    }
    const auto [entry, is_new] = cases().try_emplace(file);
    if (is_new) {
        entry->second = tcase_create(entry->first.c_str());
        tcase_set_timeout(entry->second, seconds_until_hung);
    }
    tcase_add_loop_test(entry->second, &test, 0, rows);
}

std::string source_path(const std::string& relative) {
    return variable("ALLOT_SRCDIR", "..") + "/" + relative;
}

std::string build_path(const std::string& relative) {
    return variable("ALLOT_BUILDDIR", ".") + "/" + relative;
}

std::string shared_path(const std::string& relative) {
    return variable("ALLOT_SHARED", "") + "/" + relative;
}

std::string lacks_shared() {
    return variable("ALLOT_SHARED", "").empty() ? "ALLOT_SHARED" : "";
}

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "allot-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
        throw std::system_error(errno, std::generic_category(), path_);
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(const std::string& name, const std::string& text) const {
    std::ofstream(path(name), std::ios::binary) << text;
    return path(name);
}

} // namespace allot::test

int main(int /*argc*/, char** argv) {
    // nohup and `&` leave these ignored, which the programs under test would inherit.
    std::signal(SIGHUP, SIG_DFL);
    std::signal(SIGINT, SIG_DFL);
    const std::string name = std::filesystem::path(argv[0]).filename();
    Suite* suite = suite_create(name.c_str());
    for (const auto& [file, tests] : allot::test::cases())
        suite_add_tcase(suite, tests);
    SRunner* runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return allot::test::exit_code(failed);
}

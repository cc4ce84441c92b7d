#include "test/support/suite.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <system_error>

namespace allot::test {
namespace {

constexpr double seconds_until_hung = 300;

std::map<std::string, TCase*>& cases() {
    static std::map<std::string, TCase*> by_file;
    return by_file;
}

std::string folder_from(const char* variable, const char* otherwise) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : otherwise;
}

} // namespace

Registration::Registration(const TTest& test, int rows, const std::string& lacking) {
    if (!lacking.empty()) {
        std::fprintf(stderr, "SKIP: %s needs %s\n", test.name, lacking.c_str());
        return;
    }
    const auto [entry, is_new] = cases().try_emplace(std::filesystem::path(test.file).stem());
    if (is_new) {
        entry->second = tcase_create(entry->first.c_str());
        tcase_set_timeout(entry->second, seconds_until_hung);
    }
    tcase_add_loop_test(entry->second, &test, 0, rows);
}

std::string source_path(const std::string& relative) {
    return folder_from("ALLOT_SRCDIR", "..") + "/" + relative;
}

std::string build_path(const std::string& relative) {
    return folder_from("ALLOT_BUILDDIR", ".") + "/" + relative;
}

std::string shared_path(const std::string& relative) {
    return folder_from("ALLOT_SHARED", "") + "/" + relative;
}

std::string lacks_shared() {
    return folder_from("ALLOT_SHARED", "").empty() ? "ALLOT_SHARED" : "";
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
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#pragma once

#include <check.h>
// This macro would break every stream header that follows.
#undef fail

#include <string>
#include <string_view>

// Check tests that register themselves. Each source file is one test case, so
// CK_RUN_CASE=idset runs idset.cpp alone.

namespace allot::test {

struct Registration {
    /// If `lacking` names something that the test needs, it is skipped, and so reported. With
    /// ALLOT_NO_SKIP in the environment that is a failure.
    Registration(const TTest& test, int rows, const std::string& lacking);
};

inline std::string owned_text(std::string_view text) {
    return std::string(text);
}

/// A path in the source tree, or in the build tree.
std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

/// A path in the folder of real machines' files, and the `lacking` of tests that read it.
std::string shared_path(const std::string& relative);
std::string lacks_shared();

/// A folder that lasts as long as this object.
class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    std::string path(const std::string& name = "") const { return path_ + "/" + name; }
    /// Returns the file's path.
    std::string write(const std::string& name, const std::string& text) const;

private:
    std::string path_;
};

} // namespace allot::test

/// The body runs once for each `row` below `rows`.
#define TEST_ROWS_UNLESS(name, rows, lacking)                                                      \
    static void name(int row);                                                                     \
    static const TTest name##_test{#name, name, __FILE__, __LINE__};                               \
    static const allot::test::Registration name##_entry{name##_test, static_cast<int>(rows),       \
                                                        lacking};                                  \
    static void name([[maybe_unused]] int row)
#define TEST_ROWS(name, rows) TEST_ROWS_UNLESS(name, rows, "")
#define TEST_UNLESS(name, lacking) TEST_ROWS_UNLESS(name, 1, lacking)
#define TEST(name) TEST_ROWS(name, 1)

#define ASSERT_TEXT(actual, expected)                                                              \
    do {                                                                                           \
        const auto actual_text = allot::test::owned_text(actual);                                  \
        const auto expected_text = allot::test::owned_text(expected);                              \
        ck_assert_msg(actual_text == expected_text, "got '%.1500s', expected '%.1500s'",           \
                      actual_text.c_str(), expected_text.c_str());                                 \
    } while (false)

#define ASSERT_CONTAINS(actual, expected)                                                          \
    do {                                                                                           \
        const auto actual_text = allot::test::owned_text(actual);                                  \
        const auto expected_text = allot::test::owned_text(expected);                              \
        ck_assert_msg(actual_text.find(expected_text) != std::string::npos,                        \
                      "'%.1500s' lacks '%.1500s'", actual_text.c_str(), expected_text.c_str());    \
    } while (false)

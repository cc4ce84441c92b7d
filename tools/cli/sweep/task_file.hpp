#pragma once

#include "matcher/text/error.hpp"
#include "tools/journal/key.hpp"

#include <vector>

namespace allot::cli {

struct TaskLine {
    std::int64_t number = 0;
    std::string_view options; ///< before " -- ", if it begins with a dash
    std::string_view command;
    journal::TaskKey key;
};

/// The lines of a sweep, but for blank ones and comments.
class TaskFile {
public:
    /// "-" is standard input. Throws InputError.
    explicit TaskFile(const std::string& path);

    std::size_t size() const { return entries_.size(); }
    TaskLine operator[](std::size_t index) const;
    /// Without its folder.
    const std::string& name() const { return name_; }
    InputError error_in(std::int64_t line, std::string_view problem) const;

private:
    /// Small, since there may be millions.
    struct Entry {
        std::uint32_t offset = 0;
        std::uint32_t length = 0;
        std::uint32_t number = 0;
        journal::TaskKey key;
    };

    TaskLine split(std::string_view text, std::int64_t number) const;
    void number_repeats();

    const std::string path_;
    const std::string name_;
    const std::string text_;
    std::vector<Entry> entries_;
};

} // namespace allot::cli

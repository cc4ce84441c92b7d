#pragma once

#include <string>
#include <vector>

namespace allot::test {

/// Text that follows from one of the code's tables, and stands between two markers in a file.
struct Section {
    std::string file;
    std::string name;
    std::string text;
};

std::vector<Section> manual_sections();
std::vector<Section> python_sections();

} // namespace allot::test

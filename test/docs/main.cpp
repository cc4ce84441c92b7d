// Checks that the generated sections of the manual and of the Python package are current, or with
// --write makes them so.

#include "matcher/text/file.hpp"
#include "test/docs/sections.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace allot::test {
namespace {

std::string with_section(std::string text, const Section& section) {
    const bool is_page = section.file.ends_with(".md");
    const auto marker = [&](const std::string& name) {
        return is_page ? "<!-- " + name + " -->\n" : "# <" + name + ">\n";
    };
    const std::size_t opening = text.find(marker(section.name));
    const std::size_t closing = text.find(marker("end"), opening);
    if (closing == std::string::npos)
        throw std::runtime_error(fmt::format("{} has no section {}", section.file, section.name));
    const std::size_t start = text.find('\n', opening) + 1;
    return text.replace(start, text.rfind('\n', closing) + 1 - start,
                        is_page ? '\n' + section.text + '\n' : section.text);
}

/// Returns how many of them are left stale.
int refresh(const std::string& root, const std::vector<Section>& sections, bool writes) {
    int stale = 0;
    for (const Section& section : sections) {
        const std::string path = root + '/' + section.file;
        const std::string text = read_file(path);
        const std::string fresh = with_section(text, section);
        if (fresh == text)
            continue;
        if (!writes) {
            fmt::print("{}: the section {} is stale; run `make tables`\n", path, section.name);
            ++stale;
        } else if (!(std::ofstream{path} << fresh << std::flush)) {
            throw std::runtime_error("cannot write " + path);
        }
    }
    return stale;
}

} // namespace
} // namespace allot::test

int main(int argc, char** argv) try {
    using namespace allot::test;
    const char* named = std::getenv("ALLOT_SRCDIR");
    const std::string root = named != nullptr ? named : ".";
    const bool writes = argc == 2 && std::string_view{argv[1]} == "--write";
    const int stale =
        refresh(root, manual_sections(), writes) + refresh(root, python_sections(), writes);
    return stale == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return EXIT_FAILURE;
}

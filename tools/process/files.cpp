#include "tools/process/files.hpp"

#include "tools/process/descriptor.hpp"
#include "tools/process/environment.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace allot::process {

bool is_own_folder(const std::string& path, mode_t forbidden) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && (status.st_mode & forbidden) == 0;
}

std::string state_home() {
    if (std::string chosen = variable("XDG_STATE_HOME"); chosen.starts_with('/'))
        return chosen;
    const std::string home = variable("HOME"); // sudo may keep the former user's
    return is_own_folder(home) ? home + "/.local/state" : "";
}

std::string text_in(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream{path}.rdbuf();
    return text.str();
}

std::string first_line_in(const std::string& path) {
    std::string line;
    std::getline(std::ifstream{path}, line);
    return line;
}

std::vector<int> open_descriptors() {
    std::vector<int> numbers;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"})
        numbers.push_back(std::stoi(entry.path().filename()));
    return numbers;
}

void write_file(const std::string& path, std::string_view text) {
    write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666).get(), text, path);
}

void replace_file(const std::string& path, std::string_view text, mode_t mode) {
    const std::string failure = "cannot write " + path;
    std::string partial = path + ".XXXXXX";
    const Descriptor file(checked(mkostemp(partial.data(), O_CLOEXEC), failure));
    errno = ENOSPC; // what a short write means
    if (write(file.get(), text.data(), text.size()) != std::ssize(text) ||
        fchmod(file.get(), mode) < 0 || rename(partial.c_str(), path.c_str()) < 0) {
        const int cause = errno;
        unlink(partial.c_str());
        throw std::system_error(cause, std::generic_category(), failure);
    }
}

} // namespace allot::process

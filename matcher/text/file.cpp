#include "matcher/text/file.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

namespace allot {
namespace {

class InputFile {
public:
    explicit InputFile(const std::string& path)
        : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)) {
        if (descriptor_ < 0)
            refuse(std::generic_category().message(errno));
    }
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile() { close(descriptor_); }

    std::string read_all(std::size_t max_bytes) const {
        // System calls are most of what a small file costs. A short read ends a file but not a
        // pipe, and pread tells them apart at no charge, as it fails on a pipe.
        std::array<char, 16384> block;
        const ssize_t first = pread(descriptor_, block.data(), small_file, 0);
        if (first >= 0 && first < small_file) {
            limit(first, max_bytes);
            return {block.data(), static_cast<std::size_t>(first)};
        }

        const std::size_t expected = size();
        limit(expected, max_bytes);
        std::string text;
        text.reserve(expected);
        while (const std::size_t count = read_some(block.data(), block.size())) {
            limit(text.size() + count, max_bytes);
            text.append(block.data(), count);
        }
        return text;
    }

private:
    /// Less than a page, because /proc hands out a longer file about a page at a time.
    static constexpr ssize_t small_file = 2048;

    void limit(std::size_t bytes, std::size_t max_bytes) const {
        if (bytes > max_bytes)
            refuse(fmt::format("the file is past the limit of {} bytes", max_bytes));
    }

    std::size_t read_some(char* buffer, std::size_t room) const {
        for (;;) {
            if (const ssize_t count = read(descriptor_, buffer, room); count >= 0)
                return count;
            if (errno != EINTR)
                refuse(std::generic_category().message(errno));
        }
    }

    /// 0 for a pipe or a device.
    std::size_t size() const {
        struct stat status {};
        return fstat(descriptor_, &status) == 0 ? status.st_size : 0;
    }

    [[noreturn]] void refuse(std::string_view problem) const {
        throw InputError(fmt::format("{}: {}", path_, problem));
    }

    const std::string& path_;
    int descriptor_;
};

std::string from_utf16(std::string utf16, const std::string& path) {
    const iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
        throw InputError(path + ": the file is UTF-16; save it as UTF-8");
    const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(opened,
                                                                                      iconv_close);
    std::string utf8(utf16.size() / 2 * 3, '\0');
    char* in = utf16.data();
    char* out = utf8.data();
    std::size_t in_left = utf16.size();
    std::size_t out_left = utf8.size();
    if (iconv(converter.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1))
        throw InputError(path + ": the file starts like UTF-16 but is not; save it as UTF-8");
    utf8.resize(utf8.size() - out_left);
    return utf8;
}

} // namespace

std::string read_file(const std::string& path, std::size_t max_bytes) {
    std::string text = InputFile(path).read_all(max_bytes);
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        return from_utf16(std::move(text), path);
    text.erase(0, text.size() - without_byte_order_mark(text).size());
    return text;
}

} // namespace allot

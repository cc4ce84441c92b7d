#include "tools/cli/replay/gzip.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <memory>

namespace allot::cli {
namespace {

/// How their files begin, and what unpacks them.
constexpr std::pair<std::string_view, std::string_view> other_formats[] = {
    {"BZh", "bzcat"},
    {"\xfd"
     "7zXZ",
     "xzcat"},
    {"\x28\xb5\x2f\xfd", "zstdcat"},
    {"PK\x03\x04", "unzip -p"}};

std::string gunzip(std::string packed, const std::string& path) {
    constexpr int with_gzip_header = 16;
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                    .avail_in = static_cast<uInt>(packed.size())};
    if (inflateInit2(&stream, MAX_WBITS + with_gzip_header) != Z_OK)
        throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> opened(&stream, inflateEnd);
    std::string text;
    std::array<char, 65536> block{};
    for (;;) {
        stream.next_out = reinterpret_cast<Bytef*>(block.data());
        stream.avail_out = block.size();
        const int status = inflate(&stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            throw InputError(path + ": the compressed file is damaged or cut short");
        text.append(block.data(), block.size() - stream.avail_out);
        if (text.size() > limits::file_bytes)
            throw InputError(fmt::format("{}: unpacked, it is past the limit of {} bytes", path,
                                         limits::file_bytes));
        if (status == Z_STREAM_END && stream.avail_in == 0)
            return text;
        if (status == Z_STREAM_END) // Several files have been joined.
            inflateReset(&stream);
    }
}

} // namespace

std::string read_unpacked(const std::string& path) {
    std::string bytes = read_file(path);
    for (const auto& [magic, program] : other_formats)
        if (bytes.starts_with(magic))
            throw InputError(
                fmt::format("{0}: only gzip is unpacked; give <({1} {0}) instead", path, program));
    return bytes.starts_with("\x1f\x8b") ? gunzip(std::move(bytes), path) : std::move(bytes);
}

} // namespace allot::cli

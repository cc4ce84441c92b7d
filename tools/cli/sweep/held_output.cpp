#include "tools/cli/sweep/held_output.hpp"

#include "tools/dispatch/submitting.hpp"
#include "tools/process/temporary_file.hpp"

namespace allot::cli {
namespace {

constexpr std::size_t most_in_memory = std::size_t{1} << 16;

} // namespace

void HeldOutput::add(std::string_view data) {
    if (latest_.append(data).size() <= most_in_memory)
        return;
    if (!file_.is_open())
        file_ = process::temporary_file();
    process::write_all(file_.get(), std::exchange(latest_, {}), "cannot keep a task's output");
}

void HeldOutput::print(wire::Stream stream) const {
    const auto print_piece = [stream](std::string data) {
        if (const int error = dispatch::print_output({.stream = stream, .data = std::move(data)}))
            throw std::system_error(error, std::generic_category(), "cannot write the output");
    };
    for (off_t at = 0; file_.is_open();) {
        std::string piece(most_in_memory, '\0');
        piece.resize(process::checked(pread(file_.get(), piece.data(), piece.size(), at),
                                      "cannot read a task's output"));
        if (piece.empty())
            break;
        at += std::ssize(piece);
        print_piece(std::move(piece));
    }
    print_piece(latest_);
}

} // namespace allot::cli

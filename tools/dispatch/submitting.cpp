#include "tools/dispatch/submitting.hpp"

#include "tools/batch/variables.hpp"
#include "tools/process/wait.hpp"
#include "tools/wire/contact.hpp"

namespace allot::dispatch {

wire::Enrol inheritance() {
    process::Words environment = process::own_environment();
    batch::remove_outer_ranks(environment);
    process::unset_variable(environment, wire::worker_variable);
    process::unset_variable(environment, process::channels_variable);
    return {std::move(environment), process::InheritedLimits::of_this_process()};
}

bool streams_are_merged() {
    struct stat output {};
    struct stat error {};
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

int print_output(const wire::Output& output) {
    const int stream = output.stream == wire::Stream::output ? STDOUT_FILENO : STDERR_FILENO;
    for (std::string_view rest = output.data; !rest.empty();) {
        if (const ssize_t written = write(stream, rest.data(), rest.size()); written >= 0)
            rest.remove_prefix(static_cast<std::size_t>(written));
        else if (errno == EAGAIN || errno == EINTR)
            process::wait_until_writable(stream);
        else
            return errno;
    }
    return 0;
}

} // namespace allot::dispatch

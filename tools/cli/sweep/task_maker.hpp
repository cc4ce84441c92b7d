#pragma once

#include "tools/cli/submit/request.hpp"
#include "tools/cli/sweep/task_file.hpp"
#include "tools/client/flags.hpp"

namespace allot::cli {

/// What the command line says of all tasks, or a line of its own.
struct TaskOptions {
    RequestFlags flags;
    std::string name;
    std::string launcher;

    /// They refer to this object.
    std::vector<Option> options();
};

/// Makes a task of each line of a sweep. Its calls throw InputError, which names the line.
class TaskMaker {
public:
    /// A line's own options replace the same ones among the `defaults`.
    TaskMaker(events::Loop& loop, const TaskFile& file, const TaskOptions& defaults);

    struct Needs {
        std::vector<wire::RequestAttribute> request;
        std::string name;
        process::Words launcher;
        double time_limit = 0;
    };

    /// The result lasts until the next call.
    const Needs& needs_of(const TaskLine& line);
    wire::Submit task_for(const TaskLine& line);

private:
    Needs read_needs(const std::string& options);

    const TaskFile& file_;
    const TaskOptions& defaults_;
    const std::vector<wire::RequestAttribute> default_request_;
    const std::string directory_;
    TaskOptions own_;
    OptionParser parser_;
    std::map<std::string, Needs, std::less<>> known_; ///< by the text of their options
    ProgramFamilies families_;
};

} // namespace allot::cli

#pragma once

#include "attrs/info.hpp"
#include "tools/command/command.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace allot::cli {

/// Options that stand for attributes of a request. Their values go to the server as text, so that
/// one parser serves programs and people alike.
class RequestFlags {
public:
    /// Each set refers to this object.
    /// `jobspec` is the name of the option that takes a jobspec's file: by default a positional.
    std::vector<Option> resource_options(const std::string& jobspec = "JOBSPEC");
    /// When it is served: --begin, --after and --priority.
    std::vector<Option> order_options();
    /// For a new allocation only: --preemptible and --elastic.
    std::vector<Option> yield_options();
    std::vector<Option> part_options();
    std::vector<Option> wait_options();

    /// Warns on standard error of what is likely a slip. Throws InputError.
    InfoArray attributes() const;

private:
    /// Both by attribute.
    std::map<std::string, std::optional<std::string>> values_;
    std::map<std::string, bool> switches_;
    std::vector<std::string> slots_;
    std::optional<std::string> jobspec_;
};

/// A server's reason, with the names of attributes replaced by those of their options.
std::string in_terms_of_flags(std::string_view reason);

} // namespace allot::cli

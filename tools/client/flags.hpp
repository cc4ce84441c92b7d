#pragma once

#include "attrs/info.hpp"
#include "tools/command/command.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace allot::client {
struct RequestOption;
} // namespace allot::client

namespace allot::cli {

/// The table's options, which stand for attributes of a request. Their values go to the server as
/// text, so that one parser serves programs and people alike.
class RequestFlags {
public:
    /// Each set refers to this object.
    /// `jobspec` is the name of the option that takes a jobspec's file: by default a positional.
    std::vector<Option> resource_options(const std::string& jobspec = "JOBSPEC");
    /// When it is served: --begin, --after, and --priority with its --key-file.
    std::vector<Option> order_options() { return options_in("order"); }
    /// For a new allocation only: --preemptible and --elastic.
    std::vector<Option> yield_options() { return options_in("yield"); }
    std::vector<Option> part_options() { return options_in("part"); }
    std::vector<Option> wait_options() { return options_in("wait"); }
    /// --key-file, for a command that has no order_options.
    std::vector<Option> key_options() { return options_in("key"); }

    /// With the key of --key-file, if that is given and they need it. The user's own key is left
    /// to add_operator_key. Warns on standard error of what is likely a slip. Throws InputError.
    InfoArray attributes() const;
    /// As if no option had been given.
    void clear();
    const std::string& key_file() const { return key_file_; }

private:
    std::vector<Option> options_in(const std::string& set);
    Option::Target target_of(const client::RequestOption& option);

    /// Each by its row of the table.
    std::map<const client::RequestOption*, std::optional<std::string>> values_;
    std::map<const client::RequestOption*, std::vector<std::string>> lists_;
    std::map<const client::RequestOption*, bool> switches_;
    std::string key_file_;
};

/// A server's reason, with the names of attributes replaced by those of their options.
std::string in_terms_of_flags(std::string_view reason);

} // namespace allot::cli

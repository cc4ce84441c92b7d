#pragma once

#include "attrs/info.hpp"
#include "attrs/reason.hpp"
#include "tools/command/command.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace allot::attrs {
struct Attribute;
enum class OptionSet : std::uint8_t;
} // namespace allot::attrs

namespace allot::cli {

/// The options in attrs/table.cpp, which stand for attributes. Their values go to the server as
/// text, so that one parser serves programs and people alike.
class RequestFlags {
public:
    /// Each set refers to this object.
    /// `jobspec` is the name of the option that takes a jobspec's file: by default a positional.
    std::vector<Option> resource_options(const std::string& jobspec = "JOBSPEC");
    /// When it is served: --begin, --after, and --priority with its --key-file.
    std::vector<Option> order_options();
    /// For a new allocation only: --preemptible and --elastic.
    std::vector<Option> yield_options();
    std::vector<Option> part_options();
    std::vector<Option> wait_options();
    /// For `alloc` alone: --no-wait and --ephemeral.
    std::vector<Option> allocation_options();
    /// --key-file, for a command that has no order_options.
    std::vector<Option> key_options();

    /// With the key of --key-file, if that is given and they need it. The user's own key is left
    /// to add_operator_key. Warns on standard error of what is likely a slip. Throws InputError.
    InfoArray attributes() const;
    /// Whether the option for this attribute, which takes no value, was given.
    bool is_on(std::string_view key) const;
    /// As if no option had been given.
    void clear();
    const std::string& key_file() const { return key_file_; }

private:
    std::vector<Option> options_in(attrs::OptionSet set);
    Option option_for(const attrs::Attribute& attribute);
    Option::Target target_of(const attrs::Attribute& attribute);

    /// Each by its row of the table.
    std::map<const attrs::Attribute*, std::optional<std::string>> values_;
    std::map<const attrs::Attribute*, std::vector<std::string>> lists_;
    std::map<const attrs::Attribute*, bool> switches_;
    std::vector<std::string> others_; ///< --attribute
    std::string key_file_;
};

/// A server's reason, with each attribute called by its option if it has one.
std::string worded_with_flags(const Reason& reason);

} // namespace allot::cli

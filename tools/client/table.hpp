#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// python/allot/client.json, which drives both the command and the Python package. A new option of
// a request is a row there, and a typed field in python/allot/_request.py.

namespace allot::client {

/// How an option's value becomes attributes.
enum class Reading : std::uint8_t {
    text,       ///< as it is, for the server to read; the default
    on_off,     ///< "switch": a flag with no value
    time_limit, ///< the command reads a bare number as minutes
    date,       ///< the command reads it, in the user's time zone
    shapes,     ///< a nested array for each
    attributes, ///< keys with their values
    amounts,    ///< an attribute for each TYPE=N
    jobspec,    ///< the text of a file
    key_file,   ///< the key in a file, if the request needs one
};

/// A row of "options". Its "keyword" is for Python alone. What a row leaves out is empty.
struct RequestOption {
    std::string key;
    std::string macro; ///< what the server's reasons call the key, if not by the key itself
    std::string flags; ///< "-N,--nodes"
    std::string value; ///< what --help calls its value
    Reading reads = Reading::text;
    std::string shape;                       ///< its name inside --slot
    std::map<std::string, std::string> help; ///< by each set of RequestFlags that has the option
};

struct Table {
    std::vector<std::string> server_variables; ///< the first that is set names the server
    std::string site_uri_file;
    std::string no_server;             ///< the message if none is found
    std::vector<std::string> need_key; ///< attributes that may take the operator's key
    std::vector<RequestOption> options;
};

const Table& table();

/// The file's text, which make compiles in.
extern const char* const table_text;

} // namespace allot::client

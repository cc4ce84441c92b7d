#include "tools/host/plugin.hpp"

#include "matcher/text/error.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <vector>

namespace allot::host {
namespace {

allot_t* open_instance(const allot_plugin_t& table, const PluginOptions& options,
                       allot_host_t callbacks) {
    std::vector<allot_option_t> list;
    list.reserve(options.size());
    for (const auto& [key, value] : options)
        if (!value.empty())
            list.push_back({key.c_str(), value.c_str()});
    callbacks.size = sizeof callbacks;
    ErrorText error{};
    allot_t* instance =
        table.open(list.data(), list.size(), &callbacks, error.data(), error.size());
    if (instance == nullptr)
        throw InputError(error.data());
    return instance;
}

} // namespace

const allot_plugin_t& load_plugin(const std::string& path) {
    void* library = dlopen(path.c_str(), RTLD_NOW);
    const void* symbol = library != nullptr ? dlsym(library, ALLOT_PLUGIN_SYMBOL) : nullptr;
    if (symbol == nullptr)
        throw std::runtime_error(fmt::format("cannot load the plugin: {}", dlerror()));
    const auto& table = *static_cast<const allot_plugin_t*>(symbol);
    if (table.abi != ALLOT_ABI)
        throw std::runtime_error(
            fmt::format("{} has ABI {}, and this program needs {}", path, table.abi, ALLOT_ABI));
    if (table.size < sizeof table)
        throw std::runtime_error(fmt::format("{} is older than this program", path));
    return table;
}

Plugin::Plugin(const PluginOptions& options, allot_host_t callbacks, const std::string& path)
    : table_(load_plugin(path)), instance_(open_instance(table_, options, callbacks)) {}

Plugin::~Plugin() {
    table_.close(instance_);
}

pmix_status_t Plugin::allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                               std::span<const pmix_info_t> request, pmix_info_cbfunc_t reply,
                               void* reply_data) {
    return table_.allocate(instance_, &client, directive, request.data(), request.size(), reply,
                           reply_data);
}

pmix_status_t Plugin::query(pmix_proc_t* client, std::span<pmix_query_t> queries,
                            pmix_info_cbfunc_t reply, void* reply_data) {
    return table_.query(instance_, client, queries.data(), queries.size(), reply, reply_data);
}

void Plugin::identify(const char* nspace, uid_t uid) {
    table_.identify(instance_, nspace, uid);
}

void Plugin::gone(const pmix_proc_t& proc) {
    table_.gone(instance_, &proc);
}

void Plugin::stop() {
    table_.stop(instance_);
}

bool Plugin::answers(const char* key) const {
    return table_.answers(key) != 0;
}

void Plugin::reserve(const char* nspace, const char* node, const char* cpus) {
    ErrorText error{};
    if (table_.reserve(instance_, nspace, node, cpus, error.data(), error.size()) != PMIX_SUCCESS)
        throw InputError(error.data());
}

void Plugin::reload() {
    ErrorText error{};
    if (table_.reload(instance_, error.data(), error.size()) != PMIX_SUCCESS)
        throw InputError(error.data());
}

} // namespace allot::host

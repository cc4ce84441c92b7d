#pragma once

#include "include/allot.h"
#include "tools/host/allocator.hpp"
#include "tools/process/install.hpp"

#include <array>
#include <map>
#include <string>

namespace allot::host {

/// By ALLOT_OPTION_* key. An empty value leaves the plugin's default.
using PluginOptions = std::map<std::string, std::string>;

/// Room for the message of a call that has failed.
using ErrorText = std::array<char, 2048>;

/// It stays loaded. Throws std::runtime_error if `path` is no plugin of this ABI.
const allot_plugin_t& load_plugin(const std::string& path = process::installed_library("allot.so"));

/// allot.so, loaded and open. It must outlive the PMIx server that uses it.
class Plugin : public Allocator {
public:
    /// `callbacks.size` is filled in. Throws InputError if the plugin refuses the options or the
    /// files that they name, and as load_plugin does.
    explicit Plugin(const PluginOptions& options, allot_host_t callbacks = {},
                    const std::string& path = process::installed_library("allot.so"));
    ~Plugin() override;

    pmix_status_t allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                           std::span<const pmix_info_t> request, pmix_info_cbfunc_t reply,
                           void* reply_data) override;
    pmix_status_t query(pmix_proc_t* client, std::span<pmix_query_t> queries,
                        pmix_info_cbfunc_t reply, void* reply_data) override;
    void identify(const char* nspace, uid_t uid) override;
    void gone(const pmix_proc_t& proc) override;
    void stop() override;

    bool answers(const char* key) const;
    /// Both throw InputError, and then have changed nothing.
    void reserve(const char* nspace, const char* node, const char* cpus);
    void reload();

    /// For the calls that this class does not wrap.
    const allot_plugin_t& table() const { return table_; }
    allot_t* instance() const { return instance_; }

private:
    const allot_plugin_t& table_;
    allot_t* instance_;
};

} // namespace allot::host

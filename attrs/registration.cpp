#include "attrs/registration.hpp"

#include "attrs/table.hpp"

#include <pmix.h>
#include <pmix_server.h>

#include <string>
#include <vector>

namespace allot {

void register_attributes() {
    // PMIx lists nothing at all for a function if one name is missing from its own dictionary. That
    // rules out allot's own keys, and those of later releases.
    std::vector<char*> names;
    for (const attrs::Attribute& attribute : attrs::attribute_table()) {
        std::string key{attribute.key};
        if (const char* name = PMIx_Get_attribute_name(key.data()); name && key != name)
            names.push_back(const_cast<char*>(name));
    }
    names.push_back(nullptr);
    // The Standard names a host's function by its upcall, and PRRTE by the client's call.
    for (std::string function :
         {"allocate", "PMIx_Allocation_request", "PMIx_Allocation_request_nb"})
        PMIx_Register_attributes(function.data(), names.data());
    // libpmix 5 and 6 look a function up by the qualifier's key instead of its value, and their
    // pattrs crashes if there is none.
    const std::string_view version = PMIx_Get_version();
    if (std::string key = PMIX_HOST_ATTRIBUTES;
        version.starts_with("OpenPMIx 5.") || version.starts_with("OpenPMIx 6."))
        PMIx_Register_attributes(key.data(), names.data());
}

} // namespace allot

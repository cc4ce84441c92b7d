#include "test/e2e/support/libpmix.hpp"

#include "tools/process/environment.hpp"

namespace allot::test {

Words libpmix_in(const char* variable) {
    return {"LD_LIBRARY_PATH=" + process::variable(variable) + "/lib"};
}

std::string lacks_variable(const char* variable, const std::string& lacking) {
    return process::variable(variable).empty() ? variable : lacking;
}

} // namespace allot::test

#include "test/attrs/sketch.hpp"

#include "test/support/suite.hpp"

#include <unistd.h>

namespace allot::test {
namespace {

std::string sketch(const Constraint& constraint) {
    return constraint.always_holds() ? "" : "(" + to_text(constraint) + ")";
}

std::string sketch(const std::vector<Request>& requests) {
    std::string text;
    for (const Request& request : requests) {
        text += (text.empty() ? "" : " ") + request.type;
        text += request.label.empty() ? "" : ":" + request.label;
        text += request.exclusive == true ? "!" : request.exclusive == false ? "*" : "";
        const std::string count = request.share > 0   ? share_text(request.share)
                                  : request.takes_all ? "all"
                                                      : request.count.text();
        text += "[" + count + request.unit + (request.nearest ? " nearest" : "") + "]";
        text += request.ids.empty() ? "" : "#" + request.ids.text();
        text += sketch(request.constraints);
        text += request.with.empty() ? "" : "{" + sketch(request.with) + "}";
    }
    return text;
}

} // namespace

std::string sketch(const Jobspec& jobspec) {
    const std::string constraints = sketch(jobspec.constraints);
    return sketch(jobspec.resources) + (constraints.empty() ? "" : " where " + constraints);
}

AllocRequest parse(const InfoArray& attributes, pmix_alloc_directive_t directive) {
    return parse_request(directive, attributes, {geteuid()});
}

std::string outcome(const InfoArray& attributes) {
    try {
        return sketch(parse(attributes).jobspec.value_or(Jobspec{}));
    } catch (const Refusal& refused) {
        return refused.what();
    }
}

std::string refusal(Infos attributes, pmix_alloc_directive_t directive, pmix_status_t status) {
    try {
        parse_request(directive, attributes, {geteuid()});
    } catch (const Refusal& refused) {
        ck_assert_msg(refused.status() == status, "status %d for: %.200s", refused.status(),
                      refused.what());
        return refused.what();
    }
    ck_abort_msg("the request was accepted");
    return "";
}

} // namespace allot::test

#include "matcher/jobspec/jobspec.hpp"
#include "test/matcher/language/rows.hpp"

#include <fmt/core.h>

#include <glob.h>

using namespace allot;
using namespace allot::test;

namespace {

std::string shape(const std::vector<Request>& requests) {
    std::vector<std::string> parts;
    for (const Request& request : requests) {
        std::string text = request.type + "[" + request.count_text() + request.unit;
        text += request.label.empty() ? "" : " as " + request.label;
        text += request.ids.empty() ? "" : " id " + request.ids.text();
        text += request.constraints.always_holds() ? "" : " if " + to_text(request.constraints);
        text += !request.exclusive ? "" : *request.exclusive ? " whole" : " shared";
        text += request.nearest ? " nearest" : "";
        text += request.uneven ? " uneven" : "";
        parts.push_back(text + "]" + (request.with.empty() ? "" : "(" + shape(request.with) + ")"));
    }
    return joined(parts);
}

std::string shape_that_survives_writing(const Jobspec& jobspec) {
    ck_assert(parse_jobspec(to_json(jobspec), "written") == jobspec);
    std::string text = shape(jobspec.resources);
    text += jobspec.duration == 0 ? "" : fmt::format(" for {:g}", jobspec.duration);
    text += jobspec.queue.empty() ? "" : " in " + jobspec.queue;
    text += jobspec.within.empty() ? "" : " within " + jobspec.within;
    text += jobspec.spread.empty() ? "" : " spread " + jobspec.spread;
    text += jobspec.near.empty() ? "" : " near " + jobspec.near;
    for (const Dependency& dependency : jobspec.dependencies)
        text += " " + dependency.scheme + ":" + dependency.value;
    return text + (jobspec.constraints.always_holds() ? "" : " if " + to_text(jobspec.constraints));
}

const Row requests[] = {
    {"{type: core, count: '4'}", "core[4]"},
    {"{type: GPU, count: 2.0}, {type: FPGA, count: 1}", "gpu[2] FPGA[1]"},
    {"{type: node, count: {min: 2}}", "node[2+]"},
    {"{type: node, count: {min: 2, max: 20, operator: '*', operand: 2}}", "node[2-16:2:*]"},
    {"{type: node, count: '4,9,16'}", "node[4,9,16]"},
    {"{type: memory, count: 4+, unit: GB}", "memory[4+GB]"},
    {"{type: ssd, count: 1.5 TB}", "ssd[1536GiB]"},
    {"{type: ssd, count: 1.5, unit: tb}", "ssd[1536GiB]"},
    {"{type: power, count: 300, unit: W}", "power[300W]"},
    {"{type: gpu, count: 1, id: '2-3'}", "gpu[1 id 2-3]"},
    {"{type: node, count: 1, exclusive: True, with: [], label: ~}", "node[1 whole]"},
    {"{type: node, count: 1, constraints: {properties: [a]}}", "node[1 if a]"},
    {"{type: node, count: 1, label: '\"\\<é'}", "node[1 as \"\\<é]"},
    {"{type: XOR_slot, count: 1, label: a, with: &c [{type: core, count: 1}]},"
     "{type: xor_slot, count: 2, label: a, with: *c}",
     "xor_slot[1 as a](core[1]) xor_slot[2 as a](core[1])"},
    {"{type: GPU, count: 0.29}, {type: gpu, count: '.3333333333'}", "gpu[0.29] gpu[0.333333]"},
    {"{count: ALL, type: memory}", "memory[all]"},
    {"{type: nic, count: 1, exclusive: no, nearest: yes}", "nic[1 shared nearest]"},
    {"{type: core, count: 24, uneven: true}", "core[24 uneven]"},
    {"{type: gpu, count: 1, constraints: {properties: ['memory >= 40 GB']}}",
     "gpu[1 if memory>=40GB]"},
    {"{type: gpu, count: 1e-9}", "!resources[0].count: a share of a GPU is at least 0.000001"},
    {"{type: gpu, count: 1.5}", "!expected a whole number"},
    {"{type: core, count: 0.5}", "!expected a whole number"},
    {"{type: slot, count: all, with: [{type: core, count: 1}]}", "!as many slots as fit, write 1+"},
    {"", "!job:1: resources: the list is empty"},
    {"node", "!resources[0]: expected a mapping, not 'node'"},
    {"{count: 1}", "!resources[0]: 'type' is missing"},
    {"{type: '', count: 1}", "!the type is empty"},
    {"{type: core}", "!'count' is missing"},
    {"{type: core, count: 0}", "!resources[0].count: expected a whole number from 1 up, not '0'"},
    {"{type: core, count: 1.5}", "!expected a whole number"},
    {"{type: core, count: 1e30}", "!up to the limit"},
    {"{type: core, count: [1, 4]}", "!expected a single value, not a list"},
    {"{type: core, count: {max: 4}}", "!count: 'min' is missing"},
    {"{type: core, count: {min: 4, max: 2}}", "!count: the maximum 2 is below"},
    {"{type: core, count: {min: 1, mxa: 2}}", "!did you mean 'max'?"},
    {"{type: ssd, count: 1 TB, unit: GB}", "!the unit is given twice"},
    {"{type: ssd, count: 0 TB}", "!from 1 B up"},
    {"{Type: core, count: 1}", "!unknown key 'Type'; did you mean 'type'?"},
    {"{type: node, count: 1, constraint: a}", "!did you mean 'constraints'?"},
    {"{type: node, count: 1, constraints: a or}", "!resources[0].constraints: in 'a or'"},
    {"{type: node, count: 1, exclusive: 2}", "!expected true or false"},
    {"{type: node, count: 1, id: ''}", "!there are none"},
    {"{type: node, count: 1, label: \"a\\e\"}", "!control character"},
    {"{type: node, count: 1, with: {type: core}}", "!with: expected a list, not a mapping"},
    {"{type: slot, count: 1, with: []}", "!'slot' needs a 'with'"},
    {"{type: slot, count: 1, id: 1, with: [{type: core, count: 1}]}", "!no unit or id"},
};

TEST_ROWS(requests_are_read, std::size(requests)) {
    check_row(requests[row], [](auto text) {
        return shape_that_survives_writing(
            parse_jobspec(fmt::format("resources: [{}]", text), "job"));
    });
}

const Row jobspecs[] = {
    // The form that flux run --dry-run writes.
    {R"({"resources": [{"type": "node", "count": 2, "exclusive": true, "with": [{"type": "slot",
         "count": 1, "with": [{"type": "core", "count": 1}], "label": "task"}]}],
         "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
         "attributes": {"system": {"duration": 300.0, "environment": {"HOME": "/", "home": ""},
         "cwd": "/", "shell": {"options": {"rlimit": {"cpu": -1}}}, "queue": "debug",
         "constraints": {"and": [{"properties": ["a"]}, {"not": [{"hostlist": ["n[1-2]"]}]}]}},
         "user": {"any": 1}}, "version": 1})",
     "node[2 whole](slot[1 as task](core[1])) for 300 in debug if a and not host:n[1-2]"},
    {"resources: [{type: core, count: 1}]\nattributes:\ntasks:", "core[1]"},
    {"resources: [{type: core, count: 1}]\nattributes: {system: {duration: 5m}}",
     "core[1] for 300"},
    {"resources: [{type: core, count: 1}]\nattributes: {system: {duration: -1}}",
     "!job:2: attributes.system.duration: expected a time"},
    {"resources: [{type: core, count: 1}]\nattributes: {system: {Constraints: a}}",
     "!did you mean 'constraints'?"},
    {"resources: [{type: core, count: 1}]\nattributes: {constraints: a}", "!unknown key"},
    {"resources: [{type: core, count: 1}]\nattributes: {system: {within: Row, spread: RACK, near: "
     "switch, bank: a, job: {name: b}, hold: true, project: c, files: {}, exec: {}}}",
     "core[1] within Row spread rack near switch"},
    {"resources: [{type: core, count: 1}]\nattributes: {system: {witin: rack}}",
     "!did you mean 'within'?"},
    {"resources: [{type: core, count: 1}]\nattributes: {system: {dependencies: "
     "[{scheme: afterok, value: 7}, {scheme: string, value: a, type: in}]}}",
     "core[1] afterok:7 string:a"},
    {"resources: [{type: core, count: 1}]\nattributes: {system: {dependencies: [{value: 7}]}}",
     "!dependencies[0]: 'scheme' is missing"},
    {"Resources: []", "!did you mean 'resources'?"},
    {"version: 1", "!'resources' is missing"},
    {"", "!job: expected a jobspec"},
    {"[]", "!job: expected a jobspec"},
};

TEST_ROWS(jobspecs_are_read, std::size(jobspecs)) {
    check_row(jobspecs[row],
              [](auto text) { return shape_that_survives_writing(parse_jobspec(text, "job")); });
}

const Row examples[] = {
    {"mixed-slots", "node[15](slot[4 as gpu](core[1] gpu[1]) slot[1 as rest](core[1+]))"},
    {"grouping", "slot[3 as task](node[1](core[1]) rabbit[1 shared](ssd[2048]))"},
    {"siblings", "rack[1](node[1](core[1]) node[2](core[40]))"},
    {"properties", "node[1 if gpus=4](slot[2 as task](core[18] gpu[2]))"},
};

TEST_ROWS(the_examples_are_the_four_shapes, std::size(examples)) {
    check_row(examples[row], [](auto name) {
        return shape_that_survives_writing(
            read_jobspec(source_path(fmt::format("examples/jobspecs/{}.yaml", name))));
    });
}

TEST_UNLESS(every_example_of_rfc_14_loads, lacks_shared()) {
    glob_t found{};
    ck_assert_int_eq(glob(shared_path("jobspecs/rfc14/*.yaml").c_str(), 0, nullptr, &found), 0);
    for (std::size_t index = 0; index < found.gl_pathc; ++index)
        ASSERT_CONTAINS(shape_that_survives_writing(read_jobspec(found.gl_pathv[index])), "slot[");
    globfree(&found);
}

} // namespace

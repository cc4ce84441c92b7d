#include "test/support/suite.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdio>
#include <vector>

namespace allot::test {
namespace {

struct Run {
    std::string script; ///< for bash, where `match` is `allot match` on a node of two cores
    int code;
    std::vector<std::string> lines; ///< all of both outputs; each is a part of its line
};

const std::string grant_1 = R"({"id":1,"status":"granted","resources":[)";

const Run runs[] = {
    {"match one.json one.json", 0, {"1 granted", "  n0: core 0", "2 granted", "  n0: core 1"}},
    {"match --format tree one.json",
     0,
     {grant_1 + R"({"request":0,"path":"/c/n0/socket0/core0"}]})"}},
    {"match --format RV1 --policy low - <two.json",
     0,
     {R"({"id":1,"status":"granted","R":{"version":1,"execution":{"R_lite":[{"rank":"0")"}},

    {"match --format tree one.json two.json three.json one.json",
     3,
     {grant_1, R"({"id":2,"status":"busy","reason":")", R"({"id":3,"status":"impossible","reason")",
      R"({"id":4,"status":"granted")"}},
    {"match three.json", 4, {"1 impossible: "}},
    {"match absent.json one.json", 2, {"1 invalid: absent.json", "2 granted", "n0"}},
    {"echo 'resources: [' >bad.yaml; match --format rv1 bad.yaml",
     2,
     {R"({"id":1,"status":"invalid","reason":"bad.yaml)"}},
    {"allot match --cluster absent.yaml one.json", 2, {"allot match: absent.yaml"}},
    {"match --svg held.svg two.json >/dev/null; grep -o -e '<svg' -e two.json held.svg | uniq",
     0,
     {"<svg", "two.json"}},
    {"match one.json >/dev/full", 1, {"allot match: standard output: No space left on device"}},

    {"script 'match allocate two.json' 'match allocate one.json' 'match satisfiability one.json' "
     "'match satisfiability three.json' 'cancel 1' 'match allocate one.json' quit nonsense",
     0,
     {grant_1, R"({"id":2,"status":"busy")", R"({"status":"satisfiable"})",
      R"({"status":"impossible","reason":)", R"({"id":3,"status":"granted")"}},
    {"echo '{resources: [{type: core, count: 2}], attributes: {system: {duration: 60}}}' "
     ">timed.yaml;"
     "r='match allocate_orelse_reserve'; script \"$r timed.yaml\" \"$r timed.yaml\" \"$r "
     "timed.yaml\" "
     "'cancel 1' 'match allocate one.json' 'match allocate_with_satisfiability timed.yaml' "
     "'cancel 2' \"$r timed.yaml\" \"$r one.json\" \"$r two.json\" \"$r three.json\"",
     0,
     {grant_1, R"({"id":2,"status":"reserved","start":60,"resources")",
      R"({"id":3,"status":"reserved","start":120,)", R"({"id":4,"status":"busy")",
      R"({"id":5,"status":"granted")", R"({"id":6,"status":"reserved","start":60,)",
      R"({"id":7,"status":"reserved","start":180,)", R"({"id":8,"status":"busy")",
      R"({"id":9,"status":"impossible")"}},
    {"script 'set-status /c/n0/socket0/core0 down' 'match allocate one.json' 'set-status /c down' "
     "'cancel 1' 'match allocate one.json' 't /c UP' 'match allocate one.json' "
     "'set-status /c/n9 down' 'set-status /c'",
     2,
     {grant_1 + R"({"request":0,"path":"/c/n0/socket0/core1")", R"({"id":2,"status":"busy")",
      R"({"id":3,"status":"granted")", "line 8: the cluster has nothing at '/c/n9'",
      "line 9: set-status needs a path, and then up or down"}},
    {"f='find sched-now=free and status=up'; script \"$f\" 'multi-match allocate one.json "
     "two.json' "
     "\"$f\" 'find jobid-alloc=1' 't /c/n0/socket0/core1 down' \"$f\" 'find rank:0'",
     2,
     {R"({"paths":["/c"]})", grant_1, R"({"id":2,"status":"busy")",
      R"({"paths":["/c/n0/socket0/core1"]})", R"({"paths":["/c/n0/socket0/core0"]})",
      R"({"paths":[]})", R"({"status":"invalid")", "line 7: find takes only"}},
    {"echo 'resources: [{type: node, count: 1, constraints: a=2}]' >a.yaml; m='m allocate a.yaml';"
     "script 'p /c/n0 a=1' \"$m\" 'set-property /c/n0 a=2' 'get-property /c/n0' \"$m\" 'p /c/n0 b' "
     "\"$m\" 'p /c/n0 a>1' 'p /c/n0/socket0 a=1'",
     2,
     {R"({"id":1,"status":"impossible")", R"({"properties":["a=2","cores=2",)",
      R"({"id":2,"status":"granted")", R"({"id":3,"status":"busy")",
      "line 8: a property is name or", "line 9: only nodes"}},
    {R"(echo '{version: 1, name: c, nodes: {hosts: "n[0-2]", cores: 1}}' >cluster.yaml
        echo 'execution: {R_lite: [{rank: 1, children: {core: 0}}], nodelist: [n1]}' >r
        echo 'graph: {nodes: [{metadata: {type: node, paths: {containment: /c/n2}}}]}' >g
        printf '%s\n' 'm allocate three.json' 'pc 1 rv1exec r' 'f jobid-alloc=1' 'pc 1 rv1exec r' \
            'partial-cancel 1 jgf g stats' 'm allocate two.json' | match --svg held.svg | grep -v '^ ')",
     0,
     {"line 4: the allocation holds nothing on node 'n1'", "1 granted", "paths: /c/n0 /c/n2",
      "2 granted"}},
    {R"(echo '{version: 1, racks: {names: r, nodes: {hosts: "n[0-1]", cores: 1}}}' >cluster.yaml
        echo 'execution: {R_lite: [{rank: 1, children: {core: 0}}], nodelist: [n1]}' >r
        echo 'resources: [{type: rack, count: 1, exclusive: true}]' >rack.yaml
        printf '%s\n' 'm allocate rack.yaml' 'pc 1 rv1exec r' 'm allocate one.json' 'm allocate one.json' |
            match | grep -v '^ ')",
     0,
     {"1 granted", "2 granted", "3 busy"}},
    {"script 'match allocate absent' 'cancel 1' 'match allocate one.json' 'cancel 2' 'cancel 2'",
     0,
     {R"({"id":1,"status":"invalid")", "line 2: warning: id 1 holds nothing",
      R"({"id":2,"status":"granted")", "line 5: warning: id 2 holds nothing"}},
    {"script 'mach allocate one.json' 'match alocate one.json' 'match allocate' 'cancel 1 2' "
     "'m allocate one.json'",
     2,
     {"get-property, find, quit; did you mean 'match'?", R"({"status":"invalid")",
      "line 2: 'alocate' is not one of", R"({"status":"invalid")",
      "line 3: match allocate needs a jobspec file", "line 4: cancel needs one id", grant_1}},
    {R"(cp two.json 'My job'; printf '\xef\xbb\xbf# note\r\n\r\n Match\tALLOCATE  My job \r\n)"
     R"(CANCEL 1\r\nmatch allocate two.json' | match --format tree)",
     0,
     {grant_1, R"({"id":2,"status":"granted")"}},
    {"echo quit | iconv -t UTF-16 | match", 2, {"line 1 has a zero byte"}},
    {"match </dev/zero", 2, {"line 1 is longer than 65536 bytes"}},
    {"match </dev/null", 0, {}},
    {"yes 'match satisfiability one.json' | head -n 3000 | match | uniq -c",
     0,
     {"3000 satisfiable"}},

    // Each answer comes before the next command is whole, and the file is read anew.
    {R"(coproc match --format tree; cp one.json job
        printf 'match allocate job\nmatch all' >&${COPROC[1]}; read -t 60 -u ${COPROC[0]} a
        cp three.json job; echo ocate job >&${COPROC[1]}; read -t 60 -u ${COPROC[0]} b
        echo quit >&${COPROC[1]}; echo "$a"; echo "$b"; wait)",
     0,
     {grant_1, R"({"id":2,"status":"impossible")"}},

    {"allot --version", 0, {"allot " PACKAGE_VERSION, "PMIx", "hwloc 2."}},
    {"allot match --help | grep -A 1 Examples", 0, {"Examples:", "  allot match "}},
    {"allot mtach", 2, {"'mtach' is not a command; did you mean 'match'?", "Try 'allot --help'"}},
    {"match --policy best one.json", 2, {"--policy", "Try 'allot match --help'"}},
    {"match --work-limit 0 one.json", 2, {"--work-limit must be at least 1"}},
};

TEST_ROWS(the_command_answers, std::size(runs)) {
    const Run& run = runs[row];
    const ScratchFolder folder;
    folder.write("cluster.yaml", "{version: 1, name: c, nodes: {hosts: n0, cores: 2}}");
    int cores = 0;
    for (const char* name : {"one.json", "two.json", "three.json"})
        folder.write(name,
                     fmt::format(R"({{"resources":[{{"type":"core","count":{}}}]}})", ++cores));
    const std::string script =
        folder.write("run.sh", fmt::format(R"(
        cd '{}'; PATH='{}':$PATH
        match() {{ allot match --cluster cluster.yaml "$@"; }}
        script() {{ printf '%s\n' "$@" | match --format tree; }}
        {})",
                                           folder.path(), build_path(""), run.script));

    FILE* output = popen(fmt::format("bash '{}' 2>&1", script).c_str(), "r");
    ck_assert_ptr_nonnull(output);
    std::string line(4096, '\0');
    for (const std::string& expected : run.lines) {
        const char* got = std::fgets(line.data(), static_cast<int>(line.size()), output);
        ASSERT_CONTAINS(got != nullptr ? got : "", expected);
    }
    ck_assert_msg(std::fgets(line.data(), static_cast<int>(line.size()), output) == nullptr,
                  "one line too many: %s", line.c_str());
    const int status = pclose(output);
    ck_assert_int_eq(WEXITSTATUS(status), run.code);
}

} // namespace
} // namespace allot::test

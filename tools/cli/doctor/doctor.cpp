#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/doctor/checks.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot::cli {
namespace {

using batch::Finding;
using batch::Findings;

struct Settings {
    bool json = false;
    bool submits = false;
    bool only_job = false;
};

const char* name_of(Finding::Verdict verdict) {
    constexpr std::array names{"works", "limited", "untried", "fails"};
    return names[static_cast<std::size_t>(verdict)];
}

/// The job's, or else the one whose login node this is.
const batch::System* system_here() {
    if (const batch::System* system = batch::system_of_job())
        return system;
    for (const batch::System* system : batch::all_systems())
        if (!process::find_program(system->names().submitter, process::variable("PATH")).empty())
            return system;
    return nullptr;
}

Findings check_batch_system(bool may_submit) {
    const batch::System* system = system_here();
    if (system == nullptr)
        return {
            {"batch system", Finding::Verdict::works, "there is none, so allot uses this machine"}};
    Findings findings;
    try {
        findings = system->examine(may_submit);
    } catch (const std::runtime_error& error) {
        findings = {{system->names().system, Finding::Verdict::fails, error.what()}};
    }
    if (findings.front().verdict == Finding::Verdict::fails)
        return findings;
    if (std::optional<Finding> job = check_job())
        findings.push_back(std::move(*job));
    else if (std::ranges::count(findings, "job", &Finding::topic) == 0)
        findings.push_back({"job", Finding::Verdict::untried,
                            "whether workers can reach each other's nodes",
                            "run `allot doctor` in a job of two nodes, or add --submit"});
    return findings;
}

void print(const Findings& findings, bool as_json) {
    OrderedJson list;
    for (const auto& [topic, verdict, text, advice] : findings) {
        list.push_back(
            {{"topic", topic}, {"verdict", name_of(verdict)}, {"text", text}, {"advice", advice}});
        if (as_json)
            continue;
        fmt::print("{:<8} {:<13} {}\n", name_of(verdict), topic, without_controls(text));
        if (!advice.empty())
            fmt::print("{:<22} -> {}\n", "", advice);
    }
    if (as_json)
        print_json({{"findings", list}});
}

int doctor(const Settings& settings) {
    if (settings.only_job) {
        const Finding job =
            check_job().value_or(Finding{"job", Finding::Verdict::fails, "this is no job"});
        fmt::print("{}\n", job.text);
        return job.verdict == Finding::Verdict::fails ? exit_failure : exit_ok;
    }
    Findings findings;
    for (const Findings& more : {check_hardware(), check_kernel(), Findings{check_mpi()},
                                 check_batch_system(settings.submits)})
        findings.insert(findings.end(), more.begin(), more.end());
    print(findings, settings.json);
    return std::ranges::count(findings, Finding::Verdict::fails, &Finding::verdict) > 0
               ? exit_failure
               : exit_ok;
}

} // namespace

Command doctor_command() {
    const auto settings = std::make_shared<Settings>();
    return {.name = "doctor",
            .summary = "Try what allot depends on, and say what will work here",
            .options = {{"--json", "", "Print the findings as JSON", &settings->json},
                        {"--submit", "",
                         "On a login node of Slurm, also try a job of two minutes at most",
                         &settings->submits},
                        {"--only-job", "", "Be the part that --submit runs in its job",
                         &settings->only_job}},
            .examples = {"allot doctor", "allot doctor --submit"},
            .run = [settings] { return doctor(*settings); }};
}

} // namespace allot::cli

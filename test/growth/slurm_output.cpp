#include "tools/batch/slurm_output.hpp"

#include "matcher/read/read.hpp"
#include "test/support/suite.hpp"
#include "tools/parent/slurm_offer.hpp"

namespace allot::batch {

TEST(jobs_keep_bars_in_their_features_and_may_lack_times) {
    const std::vector<SlurmJob> jobs =
        parse_jobs("squeue: warning: a site's notice\n"
                   "job|12|RUNNING|None|n[08-10],g1|100|700|physics|batch|high|(null)|a|b&c\n"
                   "job|13|PENDING|ReqNodeNotAvail, UnavailableNodes:n3||N/A|NONE|(null)|batch|"
                   "(null)|r1|(null)\n");
    ck_assert_uint_eq(jobs.size(), 2);
    ck_assert((jobs[0].nodes == std::vector<std::string>{"n08", "n09", "n10", "g1"}));
    ck_assert(jobs[0].end == 700 && jobs[1].start == 0 && jobs[1].end == 0);
    ASSERT_TEXT(jobs[0].account + jobs[0].qos + jobs[0].reservation, "physicshigh");
    ASSERT_TEXT(jobs[0].features, "a|b&c");
    ASSERT_TEXT(jobs[1].reason, "ReqNodeNotAvail, UnavailableNodes:n3");
    ck_assert(jobs[1].nodes.empty() && jobs[1].features.empty());
}

TEST(shares_are_those_of_one_job_of_an_array) {
    const auto shares =
        parse_shares("JobId=8 ArrayJobId=7 ArrayTaskId=0 JobName=x\n"
                     "     Nodes=n9 CPU_IDs=0 Mem=1 GRES=\n\n"
                     "JobId=7 ArrayJobId=7 ArrayTaskId=1 JobName=x\n"
                     "   NumNodes=3 NumCPUs=12\n"
                     "     Nodes=n[0-1] CPU_IDs=0-1,8-9 Mem=4000 GRES=nic:1(IDX:0)\n"
                     "  Nodes=g0 CPU_IDs=4-7 Mem=0 GRES=gpu:a100:2(IDX:0,3)\n",
                     "7");
    ck_assert_uint_eq(shares.size(), 3);
    ASSERT_TEXT(shares.at("n1").cpu_ids.text(), "0-1,8-9");
    ck_assert(shares.at("n1").memory_mib == 4000 && !shares.at("n1").has_gpus);
    ck_assert(shares.at("g0").memory_mib == 0 && shares.at("g0").has_gpus);
}

namespace {
const struct {
    const char* gres;
    int gpus;
    const char* model;
} gres_rows[] = {{"(null)", 0, ""},
                 {"gpu", 1, ""},
                 {"gpu:4", 4, ""},
                 {"gpu:a100:4(S:0,1),mps:400(S:0,1)", 4, "a100"},
                 {"gpu:v100:1(S:0),gpu:t4:2(S:1)", 3, ""},
                 {"bandwidth:lustre:no_consume:4G,gpu:1g.10gb:7", 7, "1g.10gb"}};
} // namespace

TEST_ROWS(nodes_have_the_gpus_of_their_gres, std::size(gres_rows)) {
    const std::string line =
        std::string("node|n0|10.0.0.1|2|8|2|64000|(null)|") + gres_rows[row].gres;
    const std::vector<SlurmNode> nodes = parse_nodes(line + "\n" + line);
    ck_assert_uint_eq(nodes.size(), 1);
    ck_assert_int_eq(nodes[0].gpus, gres_rows[row].gpus);
    ASSERT_TEXT(nodes[0].gpu_model, gres_rows[row].model);

    const Cluster cluster = parse_cluster(parent::offer_of(nodes, {}), "the offer");
    const Properties& properties = cluster.kind_of(cluster.hosts().at(0)).properties;
    ck_assert(has_property(properties, "cores=16"));
    ck_assert(has_property(properties, "gpus=" + std::to_string(gres_rows[row].gpus)));
}

TEST(salloc_announces_its_job_and_its_errors) {
    ASSERT_TEXT(job_announced_in("salloc: Pending job allocation 41").value_or(""), "41");
    ck_assert(!job_announced_in("salloc: job 41 queued and waiting for resources"));
    ck_assert(is_transient("salloc: error: Job submit/allocate failed: Unable to contact slurm "
                           "controller (connect failure)"));
    ck_assert(
        !is_transient("salloc: error: Job submit/allocate failed: Invalid qos specification"));
}

} // namespace allot::batch

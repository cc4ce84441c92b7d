#include "tools/batch/slurm/output.hpp"

#include "matcher/read/read.hpp"
#include "test/support/suite.hpp"
#include "tools/batch/slurm/offer.hpp"
#include "tools/batch/slurm/site.hpp"

namespace allot::batch::slurm {

TEST(jobs_keep_bars_in_their_features_and_may_lack_times) {
    const std::vector<JobRecord> jobs = parse_jobs(
        "squeue: warning: a site's notice\n"
        "job|12|12|RUNNING|None|n[08-10],g1|100|700|8|physics|batch|high|(null)|*|n7|a|b&c\n"
        "job|13|12+1|PENDING|ReqNodeNotAvail, UnavailableNodes:n3||N/A|NONE|1|(null)|batch|"
        "(null)|r1|(null)||(null)\n");
    ASSERT_TEXT(jobs[0].excluded, "n7");
    ck_assert_uint_eq(jobs.size(), 2);
    ck_assert((jobs[0].nodes == std::vector<std::string>{"n08", "n09", "n10", "g1"}));
    ck_assert(jobs[0].end == 700 && jobs[1].start == 0 && jobs[1].end == 0);
    ASSERT_TEXT(jobs[0].account + jobs[0].qos + jobs[0].reservation, "physicshigh");
    ASSERT_TEXT(jobs[0].features, "a|b&c");
    ASSERT_TEXT(jobs[1].reason, "ReqNodeNotAvail, UnavailableNodes:n3");
    ck_assert(jobs[1].nodes.empty() && jobs[1].features.empty());
}

TEST(old_and_new_releases_say_in_their_own_ways_that_a_job_is_exclusive) {
    ck_assert(is_exclusive(Record("OverSubscribe=NO")));
    ck_assert(!is_exclusive(Record("OverSubscribe=OK")));
    ck_assert(is_exclusive(Record("OverSubscribe=NO Exclusive=NODE")));
    ck_assert(!is_exclusive(Record("OverSubscribe=NO Exclusive=NO")));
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
    ck_assert(shares.at("n1").memory_mib == 4000 && !shares.at("n1").gres.value().has_gpus());
    ck_assert(shares.at("g0").memory_mib == 0 && shares.at("g0").gres.value().has_gpus());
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
    const std::vector<NodeRecord> nodes =
        parse_nodes(std::string("NodeName=n0 CoresPerSocket=8 CPUEfctv=28 CPUTot=32\n   Gres=") +
                    gres_rows[row].gres +
                    "\n   OS=Linux 6.1 #1 SMP\n   RealMemory=64000 Sockets=2 MemSpecLimit=1000 "
                    "ThreadsPerCore=2\n"
                    "   Reason=Sockets=9 are broken\n");
    ck_assert_uint_eq(nodes.size(), 1);
    ck_assert_int_eq(nodes[0].memory_mib, 63000);
    ck_assert_int_eq(nodes[0].gres.count("gpu"), gres_rows[row].gpus);
    ASSERT_TEXT(nodes[0].gres.gpu_type, gres_rows[row].model);

    const Cluster cluster = parse_cluster(offer_of(nodes, {}, {}), "the offer");
    const Properties& properties = cluster.kind_of(cluster.hosts().at(0)).properties;
    ck_assert(has_property(properties, "cores=14"));
    ck_assert(has_property(properties, "gpus=" + std::to_string(gres_rows[row].gpus)));
}

TEST(a_list_of_cpus_that_is_cut_short_loses_its_last_entry) {
    std::string list;
    for (int cpu = 10; list.size() < 127; cpu += 4)
        list += std::to_string(cpu) + '-' + std::to_string(cpu + 1) + ',';
    const Share share = parse_shares("JobId=1\n Nodes=n0 CPU_IDs=" + list.substr(0, 127) +
                                         " Mem=1 GRES=shard:2(2/4,0/4)",
                                     "1")
                            .at("n0");
    ck_assert(share.has_more_cpus && share.cpu_ids.size() == 42 && !share.cpu_ids.contains(9));
    ck_assert_int_eq(share.gres.value().count("shard"), 2);
}

namespace {
const struct {
    const char* words;
    Objection objection;
} objections[] = {
    {"Priority", Objection::none},
    {"ReqNodeNotAvail, UnavailableNodes:n3", Objection::none},
    {"MaxJobsPerAccount", Objection::none},
    {"AssocGrpCPURunMinutesLimit", Objection::none},
    {"AssocMaxJobsLimit", Objection::too_many_jobs},
    {"QOSMaxJobsPerUserLimit", Objection::too_many_jobs},
    {"QOSMaxSubmitJobPerUserLimit; Job submit/allocate failed", Objection::too_many_submitted},
    {"QOSMaxGRESPerUser", Objection::too_much_in_all},
    {"AssocGrpNodeLimit", Objection::too_much_in_group},
    {"QOSMaxNodePerJobLimit", Objection::too_large},
    {"AssocMaxCpuMinutesPerJobLimit", Objection::too_long},
    {"QOSMinNode", Objection::too_small},
    {"QOSMinGRES", Objection::hopeless},
    {"AssocMaxMemPerNode", Objection::hopeless}};
} // namespace

TEST_ROWS(a_reason_says_whether_waiting_helps, std::size(objections)) {
    ck_assert(objection_in(objections[row].words) == objections[row].objection);
}

TEST(salloc_announces_its_job_and_its_errors) {
    ASSERT_TEXT(job_announced_in("salloc: Pending job allocation 41").value_or(""), "41");
    ck_assert(!job_announced_in("salloc: job 41 queued and waiting for resources"));
    ck_assert(is_transient("salloc: error: Job submit/allocate failed: Unable to contact slurm "
                           "controller (connect failure)"));
    ck_assert(
        !is_transient("salloc: error: Job submit/allocate failed: Invalid qos specification"));
}

} // namespace allot::batch::slurm

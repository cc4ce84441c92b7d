// The state file, and clusters that change under their allocations.

#include "plugin/store/store.hpp"
#include "test/plugin/rig.hpp"

#include <sys/stat.h>

#include <fstream>

namespace allot::plugin {
namespace {

std::string edited(std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
}

std::string bytes_of(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

Snapshot through_a_file(Rig& rig) {
    const test::ScratchFolder folder;
    Store(folder.path("state")).save(rig.scheduler().take_changes());
    return Store(folder.path("state")).load();
}

TEST(everything_but_waiters_survives_a_restart) {
    const Settings settings{.operator_key = "sesame"};
    Rig before(two_racks, settings);
    const Result& lender =
        before.create("list=n1,n0 slot={label=it's cpp=2 gpus=1 mem=1000} name=';--");
    const Result& timed = before.create("cpus=1 threads time=100 warn=10 storage=1024 reach=rack");
    before.release(lender, "list=n0 lend=500");
    before.release(before.create("cpus=1"));
    before.ask(ALLOT_DRAIN, "list=n3 key=sesame why=fan");
    ASSERT_OUTCOME(before.create("nodes=4"), "waits");

    const Snapshot saved = through_a_file(before);
    ck_assert(saved == before.scheduler().ledger().snapshot());
    Rig after(two_racks, settings, saved, Rig::start + 50);
    ASSERT_TEXT(after.free(), before.free());
    ASSERT_TEXT(after.query(ALLOT_QUERY_SLOTS, "id=2"), before.query(ALLOT_QUERY_SLOTS, "id=2"));
    ASSERT_CONTAINS(after.status("';--"), "granted: allocation 1");
    ASSERT_OUTCOME(after.create("list=n0 gpus=2 slots=1 now"), "busy");
    ASSERT_OUTCOME(after.reacquire(lender), lender.holds);
    ck_assert_int_eq(after.create("cpus=1").number, 5);
    after.pass(50);
    ck_assert(after.events == std::vector<std::string>({"+90 warn 2 10", "+100 expire 2 30"}));
    ASSERT_OUTCOME(after.release(timed), "ended");
}

TEST(an_ephemeral_allocation_expires_at_a_restart_but_not_at_a_reload) {
    Rig before;
    before.create("nodes=4 ephemeral name=brief");
    before.reload(two_racks);
    before.pass(100);
    ASSERT_CONTAINS(before.status("brief"), "granted");
    Rig after(two_racks, {}, through_a_file(before));
    after.pass(29);
    ASSERT_CONTAINS(after.status("brief"), "expired");
    after.pass(1);
    ASSERT_TEXT(after.free(), all_free);
}

struct Edit {
    const char* request;
    const char* from;
    const char* to;
    const char* free;
    const char* vanished;
};

const Edit edits[] = {
    {"list=n1", "sockets: 2,", "properties: [new], sockets: 2,",
     "cores=12 gpus=6 memory=48 ssd=200", ""},
    {"list=n1", "name: c", "name: renamed", "cores=12 gpus=6 memory=48 ssd=200", ""},
    {"list=n1 storage=1024 reach=rack", "name: c", "name: d", "cores=12 gpus=6 memory=48 ssd=199",
     ""},
    {"list=n1", "n[0-3]", "n[3,2,1,0]", "cores=12 gpus=6 memory=48 ssd=200", ""},
    {"list=n1", "cores: 4", "cores: 8", "cores=24 gpus=6 memory=48 ssd=200", ""},
    {"list=n1 these=2-3", "sockets: 2", "sockets: 1", "cores=14 gpus=8 memory=64 ssd=200", ""},
    {"list=n1 cpus=1 mem=16384", "16 GB", "14 GB", "cores=15 gpus=8 memory=42 ssd=200", ""},
    {"spec={type: rack, count: 1}", "n[0-3]", "n[0,2,1,3]", "cores=8 gpus=4 memory=32 ssd=100", ""},
    {"list=n1,n2", "n[0-3]", "n[0,1,3,4]", "cores=12 gpus=6 memory=48 ssd=200", "n2"},
    {"list=n1 these=0,3", "cores: 4", "cores: 2", "cores=7 gpus=8 memory=64 ssd=200",
     "n1/socket1/core3"},
};

TEST_ROWS(an_allocation_keeps_its_resources_by_name, std::size(edits)) {
    const Edit& edit = edits[row];
    Rig before;
    const Result& job = before.create(edit.request);
    Rig after(edited(two_racks, edit.from, edit.to), {}, through_a_file(before));
    ASSERT_TEXT(after.free(), edit.free);
    ASSERT_TEXT(after.logged, *edit.vanished == '\0'
                                  ? ""
                                  : "allocation 1 is kept, but the cluster no longer has its " +
                                        std::string(edit.vanished) + "\n");
    ASSERT_OUTCOME(after.create("list=n1 now"), "busy");
    ASSERT_OUTCOME(after.release(job), "ended");
    ck_assert(after.create("spec={type: cluster, count: 1} now").status == PMIX_SUCCESS);
}

TEST(what_vanishes_is_held_again_when_it_comes_back) {
    Rig rig;
    const Result& job = rig.create("list=n1,n2 time=10");
    const Result& waiter = rig.create("list=n2", "b");
    const Result& other = rig.create("nodes=3", "c");
    rig.reload(edited(two_racks, "n[0-3]", "n[0,1,3,4]"));
    ck_assert(waiter.status != PMIX_SUCCESS);
    ASSERT_OUTCOME(other, "n0,n3,n4 0-3;0-3;0-3 slots=3");
    rig.release(other);
    ASSERT_OUTCOME(rig.extend(job, "time=10"), "n1 0-3 slots=1");
    ASSERT_CONTAINS(rig.query(PMIX_QUERY_ALLOC_STATUS, "id=1"), "no longer has its n2");
    rig.reload(two_racks);
    ASSERT_OUTCOME(rig.extend(job, "time=10"), job.holds);
}

struct Fault {
    const char* sql;
    const char* message;
};

const Fault faults[] = {
    {"PRAGMA user_version = 2", "its schema is version 2, from a newer allot"},
    {"PRAGMA application_id = 7", "a database of some other program"},
    {"UPDATE resources SET parent = 99", "damaged: the resources of allocation 1 make no sense"},
    {"DELETE FROM resources WHERE position = 0", "damaged: the resources of allocation 1"},
    {"DELETE FROM allocations", "damaged: allocation 1 was never made"},
    {"UPDATE counter SET next_number = 1", "damaged: allocation 1 was never made"},
    {"DELETE FROM counter", "damaged: its counter is missing"},
    {"DROP TABLE drains", "no such table"},
};

std::string saved_file(const test::ScratchFolder& folder) {
    Rig rig;
    rig.create("nodes=2");
    Store(folder.path("state")).save(rig.scheduler().take_changes());
    return folder.path("state");
}

void assert_refused_untouched(const std::string& path, const std::string& message) {
    const std::string before = bytes_of(path);
    std::string error;
    try {
        Store(path).load();
    } catch (const std::runtime_error& refusal) {
        error = refusal.what();
    }
    ASSERT_CONTAINS(error, message);
    ASSERT_CONTAINS(error, path);
    ck_assert(bytes_of(path) == before);
}

TEST_ROWS(a_file_that_makes_no_sense_is_refused_and_left_alone, std::size(faults)) {
    const test::ScratchFolder folder;
    Database(saved_file(folder)).execute(faults[row].sql);
    assert_refused_untouched(folder.path("state"), faults[row].message);
}

TEST(a_damaged_file_is_refused_and_left_alone) {
    const test::ScratchFolder folder;
    std::string bytes = bytes_of(saved_file(folder));
    assert_refused_untouched(folder.write("cut", bytes.substr(0, 6000)), "damaged");
    assert_refused_untouched(folder.write("torn", bytes.replace(8192, 100, 100, 'x')), "damaged");
    assert_refused_untouched(folder.write("text", two_racks), "damaged");
    assert_refused_untouched(folder.path("no/such/folder"), "No such file");
}

TEST(the_file_is_private_and_has_one_user) {
    const test::ScratchFolder folder;
    const std::string path = saved_file(folder);
    chmod(path.c_str(), 0644);
    Store first(path);
    first.save({.next_number = 5});
    assert_refused_untouched(path, "in use by another server");
    for (const std::string& file : {path, path + "-wal"}) {
        struct stat facts {};
        ck_assert_int_eq(stat(file.c_str(), &facts), 0);
        ck_assert_int_eq(facts.st_mode & 0777, 0600);
    }
}

} // namespace
} // namespace allot::plugin

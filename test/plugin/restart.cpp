// The state file.

#include "test/plugin/state_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>

namespace allot::plugin {
namespace {

std::string bytes_of(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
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

    const Snapshot saved = StateFile().save_and_load(before);
    ck_assert(holds_the_ledger_of(before, saved));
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

TEST(resource_blocks_survive_a_reload_and_a_restart) {
    StateFile file;
    Rig before;
    before.ask(ALLOT_CHANGE_BLOCK, "block=pair change=1 units=core=2");
    before.ask(ALLOT_CHANGE_BLOCK, "block=gone change=1 units=core=3");
    file.save(before);
    before.ask(ALLOT_CHANGE_BLOCK, "block=gone change=4");
    before.reload(two_racks);
    Rig after(two_racks, {}, file.save_and_load(before));
    ASSERT_OUTCOME(after.create("block=pair"), "n0 0-1 slots=1");
    const ResourceBlocks::Definitions& blocks = after.scheduler().ledger().blocks().definitions();
    ck_assert(!blocks.contains("gone") && blocks.at("pair").user == 1000);
}

TEST(an_ephemeral_allocation_expires_at_a_restart_but_not_at_a_reload) {
    Rig before;
    before.create("nodes=4 ephemeral name=brief");
    before.reload(two_racks);
    before.pass(100);
    ASSERT_CONTAINS(before.status("brief"), "granted");
    Rig after(two_racks, {}, StateFile().save_and_load(before));
    after.pass(29);
    ASSERT_CONTAINS(after.status("brief"), "expired");
    after.pass(1);
    ASSERT_TEXT(after.free(), all_free);
}

TEST(terms_and_requests_that_wait_without_their_caller_survive_a_restart) {
    const Settings settings{.operator_key = "sesame"};
    Rig before(two_racks, settings);
    const Result& first =
        before.create("nodes=1-2 elastic preemptible share priority=3 key=sesame");
    const Result& later = before.create(
        "list=n3,n2 cpus=2 threads time=50 warn=5 nowait name=later priority=-2 after=1", "b");
    const Snapshot saved = StateFile().save_and_load(before);
    ck_assert_int_eq(saved.requests.size(), 1);
    ck_assert(holds_the_ledger_of(before, saved));

    Rig after(two_racks, settings, saved);
    ASSERT_CONTAINS(after.status("later"), "pending");
    after.release(first);
    ASSERT_CONTAINS(after.status("later"), fmt::format("granted: allocation {}", later.number));
    ASSERT_TEXT(
        fmt::to_string(fmt::join(after.scheduler()
                                     .ledger()
                                     .at(later.number)
                                     .holding.node_names(after.scheduler().ledger().cluster()),
                                 ",")),
        "n3,n2");
}

TEST_ROWS(what_cannot_be_saved_is_undone_but_an_expiry_is_not, 2) {
    Rig rig(two_racks, {.operator_key = "sesame"});
    StateFile file;
    const Result& kept = rig.create("nodes=2 slots=4");
    const Result& brief = rig.create("cpus=1 time=10");
    file.save(rig);
    const std::string slots = rig.query(ALLOT_QUERY_SLOTS, "id=1");

    rig.release(kept, "nodes=1");
    rig.scheduler().saves().begin();
    const Result& lost = rig.create("nodes=2", "b");
    rig.ask(ALLOT_DRAIN, "list=n3 key=sesame");
    ASSERT_OUTCOME(rig.ask(ALLOT_CHANGE_BLOCK, "block=pair change=1 units=core=2"), "ended");
    rig.pass(10);
    if (row == 1)
        rig.reload(two_racks);
    rig.scheduler().saves().undo({kept.number, lost.number});
    rig.pass(1);

    const Ledger& ledger = rig.scheduler().ledger();
    ASSERT_TEXT(rig.query(ALLOT_QUERY_SLOTS, "id=1"), slots);
    ck_assert(lost.status == PMIX_SUCCESS && !ledger.find(lost.number) && ledger.drains().empty());
    ck_assert(ledger.blocks() == ResourceBlocks::built_in_only());
    ck_assert(ledger.at(brief.number).terms.expired);
    const std::size_t expiry = rig.logged.find("has expired");
    ck_assert(expiry != std::string::npos && expiry == rig.logged.rfind("has expired"));
    ck_assert(holds_the_ledger_of(rig, file.save_and_load(rig)));
}

/// How many rows a change writes or erases.
struct Writing {
    const char* first;
    pmix_alloc_directive_t directive;
    const char* then;
    std::size_t rows;
};

const Writing writings[] = {
    {"nodes=3 slots=12", PMIX_ALLOC_RELEASE, "list=n1", 9},
    {"nodes=3 slots=12", PMIX_ALLOC_RELEASE, "slots=1", 2},
    {"nodes=3 slots=12", PMIX_ALLOC_RELEASE, "slots=1 lend=10", 2},
    {"nodes=3 slots=12", PMIX_ALLOC_EXTEND, "nodes=1 slots=4", 9},
    {"nodes=3 slots=12 time=10", PMIX_ALLOC_EXTEND, "time=10", 1},
};

TEST_ROWS(only_the_rows_that_change_are_written, std::size(writings)) {
    const Writing& writing = writings[row];
    Rig rig;
    StateFile file;
    const Result& job = rig.create(writing.first);
    rig.create("cpus=1 timeout=1", "b");
    rig.release(rig.results().back());
    file.save(rig);
    rig.ask(writing.directive, "id=" + job.id + " " + writing.then);
    const Changes changes = file.save(rig);
    ck_assert_int_eq(changes.records.size(), 1);
    const RecordChange& change = changes.records.at(job.number);
    ck_assert_int_eq(change.erased.size() + change.written.size() + change.terms.has_value(),
                     writing.rows);
    ck_assert(holds_the_ledger_of(rig, file.load()));
}

void write_file_from(const std::string& path, const std::string& sql) {
    std::ofstream(path).close();
    sqlite::Database(path).execute(sql);
}

/// The file of test/plugin/state-0.1.0, after `sql`.
void write_file_of_0_1_0(const std::string& path, const std::string& sql = "") {
    write_file_from(path, bytes_of(test::source_path("test/plugin/state-0.1.0/state.sql")) + sql);
}

TEST(a_file_that_0_1_0_wrote_opens_whole) {
    const std::string cluster = bytes_of(test::source_path("test/plugin/state-0.1.0/cluster.json"));
    StateFile file;
    write_file_of_0_1_0(file.path());
    const Snapshot saved = file.load();
    ck_assert(file.load() == saved);
    ck_assert(saved.drains == Drains({{"n4", "fan, again"}}));
    const Terms& first = saved.records.at(0).terms;
    ck_assert_double_eq_tol(first.end - first.start, 3600, 1e-3);
    ck_assert_double_eq_tol(first.free_at - first.end, 30, 1e-3);
    const auto id = [&](Number number) {
        return fmt::format("id={}.{} ", number, saved.records.at(number - 1).terms.secret);
    };

    Rig rig(cluster, {}, saved, first.start);
    ASSERT_TEXT(rig.logged, "");
    ASSERT_CONTAINS(rig.status("it's"), "allocation 1 has 1 node, 2 cores, 2 GPUs for another 1h");
    ASSERT_CONTAINS(rig.query(ALLOT_QUERY_SLOTS, "id=1"), R"("label":"solver")");
    ASSERT_CONTAINS(rig.query(ALLOT_QUERY_SLOTS, "id=1"), R"("memory_mib":4096)");
    ASSERT_TEXT(rig.free(), "cores=3 gpus=0 memory=12 ssd=90");
    ASSERT_OUTCOME(rig.create("list=n3 now"), "busy");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_REAQUIRE, id(3)), "n3,n2 0;0 slots=2");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, id(2) + "cpus=1"), "ended");
    ck_assert_int_ge(rig.create("cpus=1").number, 5);
    ck_assert(holds_the_ledger_of(rig, file.save_and_load(rig)));
}

TEST(a_file_that_0_2_0_wrote_opens_whole) {
    const std::string folder = test::source_path("test/plugin/state-0.2.0/");
    StateFile file;
    write_file_from(file.path(), bytes_of(folder + "state.sql"));
    const Snapshot saved = file.load();
    ck_assert(file.load() == saved);
    ck_assert(saved.drains == Drains({{"n3", "fan"}}));
    const Terms& brief = saved.records.at(0).terms;
    ck_assert(brief.preemptible);

    Rig rig(bytes_of(folder + "cluster.yaml"), {}, saved, brief.start);
    ASSERT_CONTAINS(rig.status("brief"), "allocation 6 has 1 node, 1 core for another 10m");
    ASSERT_CONTAINS(rig.status("last"), "it waits for allocation 3");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "id=6." + brief.secret), "ended");
    ASSERT_CONTAINS(rig.status("long"), "kept for request 4");
    rig.pass(3 * 3600);
    ASSERT_CONTAINS(rig.status("maintenance"), "granted: allocation 4");
    ck_assert(holds_the_ledger_of(rig, file.save_and_load(rig)));
}

struct Fault {
    const char* sql;
    const char* message;
};

const Fault faults[] = {
    {"PRAGMA user_version = 0", "damaged: its schema has no version"},
    {"PRAGMA user_version = 4", "its schema is version 4, from a newer allot"},
    {"PRAGMA application_id = 7", "a database of some other program"},
    {"UPDATE resources SET parent = 99", "damaged: the resources of allocation 1 make no sense"},
    {"DELETE FROM resources WHERE key = 1", "damaged: the resources of allocation 1"},
    {"UPDATE resources SET parts = ''", "damaged: the resources of allocation 1"},
    {"UPDATE resources SET position = 0", "damaged: the resources of allocation 1"},
    {"UPDATE resources SET use = 'some'", "damaged: a resource has an unknown use"},
    {"UPDATE history SET fate = 'lost'", "damaged: an outcome has an unknown fate"},
    {"UPDATE requests SET after_release = 'before:1\n'", "damaged: a dependency has an unknown"},
    {"UPDATE requests SET after_release = 'one\n'", "damaged: expected an allocation's id"},
    {"UPDATE reserved SET parent = 99", "damaged: request 2 makes no sense"},
    {"DELETE FROM requests", "damaged: request 2 was never made"},
    {"DELETE FROM steps", "damaged: job step 1 was never started"},
    {"DELETE FROM ranks", "damaged: job step 1 makes no sense"},
    {"DELETE FROM allocations", "damaged: allocation 1 was never made"},
    {"UPDATE counter SET next_number = 1", "damaged: request 2 makes no sense"},
    {"UPDATE allocations SET number = 9; DELETE FROM resources", "allocation 9 was never made"},
    {"DELETE FROM counter", "damaged: its counter is missing"},
    {"DROP TABLE drains", "no such table"},
};

std::string saved_file(const test::ScratchFolder& folder) {
    Rig rig;
    rig.create("nodes=2 time=10 run=app name=first");
    rig.create("nodes=4 time=10 nowait");
    Store(folder.path("state")).save(rig.scheduler().saves().begin());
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
    sqlite::Database(saved_file(folder)).execute(faults[row].sql);
    assert_refused_untouched(folder.path("state"), faults[row].message);
}

const Fault faults_of_0_1_0[] = {
    {"UPDATE resources SET parent = 99", "damaged: the resources of allocation 1 make no sense"},
    {"DELETE FROM allocations WHERE number = 2", "damaged: allocation 2 was never made"},
    {"DELETE FROM counter", "damaged: its counter is missing"},
    {"DROP TABLE drains", "no such table"},
};

TEST_ROWS(a_file_that_cannot_be_upgraded_is_left_alone, std::size(faults_of_0_1_0)) {
    const StateFile file;
    write_file_of_0_1_0(file.path(), faults_of_0_1_0[row].sql);
    assert_refused_untouched(file.path(), faults_of_0_1_0[row].message);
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

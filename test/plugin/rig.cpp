#include "test/plugin/rig.hpp"

#include "attrs/answer.hpp"
#include "attrs/keys.hpp"
#include "matcher/text/words.hpp"
#include "plugin/query/queries.hpp"

#include <fmt/core.h>

namespace allot::plugin {
namespace {

const std::map<std::string_view, std::string_view> short_keys{
    {"id", PMIX_ALLOC_ID},
    {"name", PMIX_ALLOC_REQ_ID},
    {"nodes", PMIX_ALLOC_NUM_NODES},
    {"list", PMIX_ALLOC_NODE_LIST},
    {"cpus", PMIX_ALLOC_NUM_CPUS},
    {"each", PMIX_ALLOC_NUM_CPU_LIST},
    {"these", PMIX_ALLOC_CPU_LIST},
    {"slots", PMIX_NUM_SLOTS},
    {"cpp", PMIX_CPUS_PER_PROC},
    {"mem", PMIX_ALLOC_MEM_SIZE},
    {"gpus", ALLOT_GPUS},
    {"storage", ALLOT_STORAGE},
    {"reach", PMIX_STORAGE_ACCESSIBILITY},
    {"threads", ALLOT_HWTHREADS},
    {"exclusive", ALLOT_EXCLUSIVE},
    {"slot", ALLOT_SLOT},
    {"label", ALLOT_LABEL},
    {"pool", ALLOT_RESOURCE},
    {"hops", ALLOT_MAX_HOPS},
    {"linked", ALLOT_GPUS_LINKED},
    {"set", ALLOT_PROPERTY},
    {"requires", ALLOT_REQUIRES},
    {"spec", ALLOT_JOBSPEC},
    {"time", PMIX_ALLOC_TIME},
    {"queue", PMIX_ALLOC_QUEUE},
    {"now", PMIX_IMMEDIATE},
    {"timeout", PMIX_TIMEOUT},
    {"warn", key_warning},
    {"lend", key_lend},
    {"ephemeral", ALLOT_EPHEMERAL},
    {"key", ALLOT_KEY},
    {"why", ALLOT_REASON},
    {"nspace", PMIX_NSPACE},
    {"begin", key_begin},
    {"after", key_dependency},
    {"priority", ALLOT_PRIORITY},
    {"nowait", key_not_waiting},
    {"watch", ALLOT_WATCH},
    {"preemptible", key_preemptible},
    {"elastic", ALLOT_ELASTIC},
    {"inherit", key_inheritance},
    {"target", key_target},
    {"share", key_share},
    {"run", ALLOT_COMMAND},
    {"step", ALLOT_STEP},
    {"serial", ALLOT_SERIAL},
    {"received", ALLOT_RECEIVED},
    {"ranks", ALLOT_RANKS},
    {"code", PMIX_EXIT_CODE},
    {"block", key_block},
    {"change", ALLOT_BLOCK_DIRECTIVE},
    {"units", ALLOT_BLOCK_UNITS},
};

const std::map<pmix_status_t, std::string> status_words{
    {PMIX_ERR_RESOURCE_BUSY, "busy"},
    {PMIX_ERR_OUT_OF_RESOURCE, "never"},
    {PMIX_ERR_BAD_PARAM, "bad"},
    {PMIX_ERR_NOT_FOUND, "not found"},
    {PMIX_ERR_NO_PERMISSIONS, "not yours"},
    {PMIX_ERR_TIMEOUT, "timeout"},
    {PMIX_ERR_JOB_CANCELED, "cancelled"},
};

std::string_view take_word(std::string_view& text) {
    std::size_t end = 0;
    for (int depth = 0; end < text.size() && (depth > 0 || text[end] != ' '); ++end)
        depth += (text[end] == '{') - (text[end] == '}');
    const std::string_view word = text.substr(0, end);
    text = trim(text.substr(end));
    return word;
}

const std::map<pmix_status_t, std::string> event_words{
    {ALLOT_EVENT_WARNING, "warn"},      {ALLOT_EVENT_EXPIRED, "expire"},
    {ALLOT_EVENT_STOP_STEP, "stop"},    {ALLOT_EVENT_WAITING, "waits"},
    {ALLOT_EVENT_PREEMPTED, "preempt"}, {ALLOT_EVENT_SHRINK, "shrink"},
    {ALLOT_EVENT_OFFER, "offer"},       {ALLOT_EVENT_NODES_LOST, "lost"},
    {event_decided, "decided"},
};

} // namespace

const std::string two_racks = R"(
version: 1
name: c
racks:
  names: rack[0-1]
  rabbits:
    ssd: {size: 100 GB}
  nodes: {hosts: "n[0-3]", sockets: 2, cores: 4, threads: 2, gpus: 2, memory: 16 GB}
)";

InfoArray attributes(std::string_view text) {
    InfoArray infos;
    for (text = trim(text); !text.empty();) {
        std::string_view value = take_word(text);
        const std::string_view key = short_keys.at(take_until(value, '='));
        if (key == ALLOT_SLOT)
            infos.add(key, attributes(value.substr(1, value.size() - 2)));
        else if (key == ALLOT_JOBSPEC)
            infos.add(key, fmt::format("resources: [{}]", value));
        else
            infos.add(key, value.empty() ? "true" : value);
    }
    return infos;
}

std::string Result::outcome() const {
    if (waits())
        return "waits";
    return status == PMIX_SUCCESS ? holds : status_words.at(status);
}

Rig::Rig(const std::string& cluster, Settings settings, const Snapshot& saved, Time now)
    : scheduler_(parse_configuration(cluster, "cluster.yaml"), std::move(settings), *this, now,
                 saved, true) {
    catch_up();
}

bool holds_the_ledger_of(Rig& rig, Snapshot saved) {
    saved.steps.clear();
    saved.history.clear();
    saved.counters = {};
    return saved == rig.scheduler().ledger().snapshot();
}

const Result& Rig::ask(pmix_alloc_directive_t directive, std::string_view text,
                       const std::string& who) {
    Result& result = results_.emplace_back();
    result.ticket = results_.size();
    const auto uid = static_cast<uid_t>(1000 + who[0] - 'a');
    const Ledger& ledger = scheduler_.ledger();
    const RequestContext context{uid, scheduler_.now(), &ledger.cluster(), &ledger.blocks()};
    PendingRequest pending{result.ticket, {who, 0, uid}};
    try {
        pending.request = parse_request(directive, attributes(text), context);
    } catch (const Refusal& refusal) {
        scheduler_.reporter().refuse_unread(pending, refusal);
        return result;
    }
    scheduler_.submit(std::move(pending));
    if (scheduler_.waiters().contains(result.ticket))
        result.number = scheduler_.waiters().at(result.ticket).number;
    if (!is_lazy)
        catch_up();
    return result;
}

const Result& Rig::create(std::string_view text, const std::string& who) {
    return ask(PMIX_ALLOC_NEW, text, who);
}

const Result& Rig::extend(const Result& of, const std::string& text) {
    return ask(PMIX_ALLOC_EXTEND, "id=" + of.id + " " + text);
}

const Result& Rig::release(const Result& of, const std::string& text) {
    return ask(PMIX_ALLOC_RELEASE, "id=" + of.id + " " + text);
}

const Result& Rig::reacquire(const Result& of, const std::string& text) {
    return ask(PMIX_ALLOC_REAQUIRE, "id=" + of.id + " " + text);
}

void Rig::pass(double seconds) {
    const Time until = scheduler_.now() + seconds;
    do {
        scheduler_.tick(std::clamp(scheduler_.next_deadline(), scheduler_.now(), until));
        if (!is_lazy)
            catch_up();
    } while (scheduler_.now() < until);
}

void Rig::reload(const std::string& cluster) {
    scheduler_.reload(parse_configuration(cluster, "cluster.yaml"));
    if (!is_lazy)
        catch_up();
}

void Rig::catch_up() {
    while (scheduler_.has_backfill() || scheduler_.queue().has_search()) {
        scheduler_.backfill();
        if (scheduler_.queue().has_search()) {
            BackgroundSearch search = scheduler_.queue().take_search();
            search.run();
            scheduler_.queue().finish(std::move(search));
        }
    }
}

std::string Rig::query(std::string_view key, const std::string& qualifiers) {
    try {
        const InfoArray answer{answer_query({scheduler_, key, attributes(qualifiers), "", ""})};
        const pmix_info_t& info = *answer.data();
        return info.value.type == PMIX_STRING ? std::string(read_text(info))
                                              : std::to_string(read_integer(info));
    } catch (const Refusal& refusal) {
        return status_words.at(refusal.status());
    }
}

std::string Rig::status(const std::string& name) {
    return query(PMIX_QUERY_ALLOC_STATUS, "name=" + name);
}

std::string Rig::free() const {
    const Ledger& ledger = scheduler_.ledger();
    const auto count = [&](std::string_view name) {
        const std::optional<TypeId> type = ledger.cluster().find_type(name);
        return type ? ledger.occupancy().free_in(0, *type) : 0;
    };
    return fmt::format("cores={} gpus={} memory={} ssd={}", count("core"), count("gpu"),
                       count("memory") / gibibyte, count("ssd") / gibibyte);
}

void Rig::answer(const Answer& answer) {
    Result& result = results_.at(answer.pending.call() - 1);
    ck_assert_int_eq(++result.answers, 1);
    result.status = answer.status;
    result.reason = answer.reason.text();
    result.number = answer.pending.number;
    result.step = answer.step;
    result.holds = answer.pending.secret.empty() ? "ended" : "pending";
    if (!answer.pending.secret.empty())
        result.id = fmt::format("{}.{}", result.number, answer.pending.secret);
    if (!answer.allocation)
        return;
    const Terms& terms = answer.allocation->terms;
    result.id = fmt::format("{}.{}", terms.number, terms.secret);
    const Holding& holding = answer.allocation->holding;
    const InfoArray grant = grant_answer(Granted{
        answer.cluster, holding.hosts(), holding.slot_count(), result.id, "", terms.hwthreads});
    result.holds = fmt::format("{} {} slots={}", read_text(*find_info(grant, PMIX_ALLOC_NODE_LIST)),
                               read_text(*find_info(grant, PMIX_ALLOC_CPU_LIST)),
                               read_integer(*find_info(grant, PMIX_NUM_SLOTS)));
}

void Rig::notify(const Notice& notice) {
    std::string& event = events.emplace_back(fmt::format(
        "+{:g} {} {}", scheduler_.now() - start, event_words.at(notice.code), notice.number));
    if (notice.node_count != 0)
        event += fmt::format(" nodes={}", notice.node_count);
    if (!notice.nodes.empty())
        event += " " + notice.nodes;
    if (notice.step != 0)
        event += fmt::format(" step={} ranks={}", notice.step, notice.ranks.text());
    if (notice.seconds_left != never)
        event += fmt::format(" {:g}", notice.seconds_left);
}

void Rig::log(Severity, std::string line) {
    logged += std::move(line) + '\n';
}

} // namespace allot::plugin

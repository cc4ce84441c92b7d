// The commands that only ask.

#include "attrs/begin_time.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/remote/link_lines.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/client/credentials.hpp"

#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>

namespace allot::cli {
namespace {

using Row = std::vector<std::string>;

struct ReportArguments : RemoteArguments {
    std::string subject;
};

/// Prints tables with a blank line between them.
class Tables {
public:
    /// Leaves out a table with no rows, and each of the `optional` columns that has only dashes.
    void print(Row heading, std::vector<Row> rows, const Row& optional = {}) {
        if (rows.empty())
            return;
        if (std::exchange(any_, true))
            fmt::print("\n");
        for (const std::string& name : optional)
            drop_if_blank(name, heading, rows);
        rows.insert(rows.begin(), heading);
        std::vector<std::size_t> widths(heading.size());
        for (const Row& row : rows)
            for (std::size_t column = 0; column < row.size(); ++column)
                widths[column] = std::max(widths[column], row[column].size());
        for (const Row& row : rows) {
            for (std::size_t column = 0; column + 1 < row.size(); ++column)
                fmt::print("{:<{}}  ", without_controls(row[column]), widths[column]);
            fmt::print("{}\n", without_controls(row.back()));
        }
    }

    bool any() const { return any_; }

private:
    static void drop_if_blank(const std::string& name, Row& heading, std::vector<Row>& rows) {
        const auto column = std::ranges::find(heading, name) - heading.begin();
        if (std::ranges::any_of(rows, [&](const Row& row) { return row[column] != "-"; }))
            return;
        heading.erase(heading.begin() + column);
        for (Row& row : rows)
            row.erase(row.begin() + column);
    }

    bool any_ = false;
};

std::string cell(const OrderedJson& object, const char* key) {
    const OrderedJson value = object.value(key, OrderedJson());
    const std::string text = value.is_string() ? value.get<std::string>() : json_text(value);
    return value.is_null() || text.empty() ? "-" : text;
}

std::string user_cell(const OrderedJson& object) {
    const OrderedJson uid = object.value("uid", OrderedJson());
    const passwd* user = uid.is_number() ? getpwuid(uid.get<uid_t>()) : nullptr;
    return user != nullptr ? user->pw_name : cell(object, "uid");
}

std::string span_cell(const OrderedJson& from, const OrderedJson& to) {
    if (!from.is_number() || !to.is_number())
        return "-";
    return format_duration(std::max(0.0, to.get<double>() - from.get<double>()));
}

std::string priority_cell(const OrderedJson& object) {
    return object.value("priority", OrderedJson()) == 0 ? "-" : cell(object, "priority");
}

/// The names of those members that are true.
std::string flags_cell(const OrderedJson& object, std::initializer_list<const char*> keys) {
    std::vector<std::string_view> set;
    std::ranges::copy_if(keys, std::back_inserter(set),
                         [&](const char* key) { return object.value(key, OrderedJson()) == true; });
    return set.empty() ? "-" : joined(set, ",");
}

std::string list_cell(const OrderedJson& object, const char* key) {
    std::vector<std::string> entries;
    for (const OrderedJson& entry : object.value(key, OrderedJson()))
        entries.push_back(entry.is_string() ? entry.get<std::string>() : json_text(entry));
    return entries.empty() ? "-" : joined(entries, ",");
}

std::string date_cell(const OrderedJson& object, const char* key) {
    const OrderedJson time = object.value(key, OrderedJson());
    return time.is_number() ? format_date(time.get<double>()) : "-";
}

std::vector<Row> allocation_rows(const OrderedJson& list) {
    std::vector<Row> rows;
    for (const OrderedJson& held : list.at("allocations")) {
        const std::string lent = cell(held, "lent");
        rows.push_back(
            {cell(held, "id"), cell(held, "name"), user_cell(held), cell(held, "state"),
             cell(held, "queue"), priority_cell(held), flags_cell(held, {"preemptible", "elastic"}),
             span_cell(list.at("now"), held.at("end")), cell(held, "cores"), cell(held, "gpus"),
             cell(held, "nodes") + (lent == "-" ? "" : ", lent " + lent)});
    }
    return rows;
}

std::vector<Row> waiting_rows(const OrderedJson& list) {
    std::vector<Row> rows;
    for (const OrderedJson& waiter : list.at("waiting"))
        rows.push_back(
            {cell(waiter, "id"), cell(waiter, "name"), user_cell(waiter), cell(waiter, "directive"),
             priority_cell(waiter), date_cell(waiter, "begin"), list_cell(waiter, "after"),
             span_cell(waiter.at("since"), list.at("now")),
             span_cell(list.at("now"), waiter.at("estimated_start")), cell(waiter, "reason")});
    return rows;
}

std::vector<Row> step_rows(const OrderedJson& list) {
    std::vector<Row> rows;
    for (const OrderedJson& held : list.at("allocations"))
        for (const OrderedJson& step : held.value("steps", OrderedJson()))
            rows.push_back({cell(step, "id"), cell(held, "id"), cell(step, "ranks"),
                            span_cell(step.value("start", OrderedJson()), list.at("now")),
                            cell(step, "command")});
    return rows;
}

std::vector<Row> drained_rows(const OrderedJson& list) {
    std::map<std::string, std::vector<std::string_view>> nodes_by_reason;
    for (const OrderedJson& drained : list.at("drained"))
        nodes_by_reason[cell(drained, "reason")].push_back(
            drained.at("node").get_ref<const std::string&>());
    std::vector<Row> rows;
    rows.reserve(nodes_by_reason.size());
    for (const auto& [reason, nodes] : nodes_by_reason)
        rows.push_back({fold_hostlist(nodes), reason});
    return rows;
}

/// "0-1", or for a share "0.25 of 0".
std::string gpus_cell(const OrderedJson& slot) {
    const OrderedJson shares = slot.value("gpu_shares", OrderedJson::object());
    const std::string gpus = cell(slot, "gpus");
    return shares.contains(gpus) ? fmt::format("{} of {}", json_text(shares.at(gpus)), gpus) : gpus;
}

std::vector<Row> slot_rows(const OrderedJson& slots) {
    std::vector<Row> rows;
    for (const OrderedJson& slot : slots)
        rows.push_back({cell(slot, "label"), cell(slot, "node"), cell(slot, "cpus"),
                        cell(slot, "cpuset"), gpus_cell(slot), cell(slot, "memory_mib"),
                        list_cell(slot, "nics")});
    return rows;
}

void print_waiting(Tables& tables, const OrderedJson& list) {
    tables.print({"ID", "NAME", "USER", "WANTS", "PRIORITY", "BEGIN", "AFTER", "WAITED",
                  "STARTS-IN", "REASON"},
                 waiting_rows(list), {"PRIORITY", "BEGIN", "AFTER"});
}

void print_list(const OrderedJson& list) {
    Tables tables;
    tables.print({"ID", "NAME", "USER", "STATE", "QUEUE", "PRIORITY", "TERMS", "LEFT", "CORES",
                  "GPUS", "NODES"},
                 allocation_rows(list), {"PRIORITY", "TERMS"});
    tables.print({"STEP", "ID", "RANKS", "RAN", "COMMAND"}, step_rows(list));
    print_waiting(tables, list);
    tables.print({"DRAINED", "REASON"}, drained_rows(list));
    tables.print({"SLOT", "NODE", "CPUS", "CPUSET", "GPUS", "MIB", "NICS"},
                 slot_rows(list.value("slots", OrderedJson::array())), {"NICS"});
    if (list.contains("links"))
        fmt::print("\n{}", link_lines(list.at("links")));
    if (!tables.any())
        fmt::print("nothing is allocated or waiting\n");
}

bool may_have_links(const OrderedJson& held) {
    return held.at("node_count") > 1 || held.at("gpus") > 1;
}

/// One allocation's part of the list, with its slots, and its links if it has any.
OrderedJson list_of(Session& session, const std::string& number) {
    const InfoArray by_id{{PMIX_ALLOC_ID, number}};
    const std::string subject = "allocation " + number;
    OrderedJson list = parse_ordered_json(session.ask(ALLOT_QUERY_LIST, by_id, subject));
    if (list.at("allocations").empty() && list.at("waiting").empty())
        throw Failure(exit_not_found,
                      without_controls(session.ask(PMIX_QUERY_ALLOC_STATUS, by_id, subject)));
    list["drained"] = OrderedJson::array();
    if (list.at("allocations").empty())
        return list;
    list["slots"] = parse_ordered_json(session.ask(ALLOT_QUERY_SLOTS, by_id, subject));
    if (may_have_links(list.at("allocations").front()))
        if (OrderedJson links = parse_ordered_json(session.ask(ALLOT_QUERY_LINKS, by_id, subject));
            !link_lines(links).empty())
            list["links"] = std::move(links);
    return list;
}

int status(const ReportArguments& arguments) {
    Session session(arguments.server);
    const OrderedJson list = arguments.subject.empty()
                                 ? parse_ordered_json(session.ask(ALLOT_QUERY_LIST))
                                 : list_of(session, number_of(arguments.subject));
    if (arguments.json)
        print_json(list);
    else
        print_list(list);
    return exit_ok;
}

int why_all_wait(const ReportArguments& arguments) {
    const OrderedJson list = parse_ordered_json(Session(arguments.server).ask(ALLOT_QUERY_LIST));
    if (arguments.json) {
        print_json({{"now", list.at("now")}, {"waiting", list.at("waiting")}});
    } else if (list.at("waiting").empty()) {
        fmt::print("nothing is waiting\n");
    } else {
        Tables tables;
        print_waiting(tables, list);
    }
    return exit_ok;
}

int why(const ReportArguments& arguments) {
    const std::string& subject = arguments.subject;
    if (subject.empty())
        return why_all_wait(arguments);
    const bool is_id = to_integer(subject.substr(0, subject.find('.'))).has_value();
    const std::string text = Session(arguments.server)
                                 .ask(PMIX_QUERY_ALLOC_STATUS,
                                      {is_id ? Info{PMIX_ALLOC_ID, number_of(subject)}
                                             : Info{PMIX_ALLOC_REQ_ID, subject}},
                                      "request " + (is_id ? number_of(subject) : quote(subject)));
    if (!arguments.json) {
        fmt::print("{}\n", without_controls(text));
        return exit_ok;
    }
    std::string_view reason = text;
    const std::string_view state = take_until(reason, ':');
    print_json({{"status", state}, {"reason", trim(reason)}});
    return exit_ok;
}

} // namespace

Command status_command() {
    const auto arguments = std::make_shared<ReportArguments>();
    return arguments->complete({
        .name = "status",
        .summary = "List what is held, waiting and drained",
        .options = {{"ID", "", "Only this allocation, with its slots", &arguments->subject}},
        .examples = {"allot status", "allot status 17 --json"},
        .run = [arguments] { return status(*arguments); },
    });
}

Command why_command() {
    const auto arguments = std::make_shared<ReportArguments>();
    return arguments->complete({
        .name = "why",
        .summary = "Say why a request waits, or how it ended",
        .options = {{"REQUEST", "", "Its number or its name (default: all that wait)",
                     &arguments->subject}},
        .examples = {"allot why 18", "allot why solver", "allot why"},
        .run = [arguments] { return why(*arguments); },
    });
}

} // namespace allot::cli

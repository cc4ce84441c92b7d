#include "test/e2e/requests/grants.hpp"

#include <nlohmann/json.hpp>

namespace allot::test {

const char* const varied_cluster = R"(
version: 1
hardware:
  plain:
    {cores: 8, threads: 2, memory: 16 GB, ssd: {size: 100 GB, medium: hdd},
     nics: {fabric: ethernet, bandwidth: 1000}}
  fancy:
    {cores: 12, threads: 2, memory: 64 GB, gpus: 2, ssd: {size: 100 GB, medium: nvme},
     nics: {fabric: infiniband, bandwidth: 4000}}
racks:
  - names: rack0
    rabbits: {ssd: 1 TB}
    nodes: [{hosts: "n[0-1]", hardware: plain}, {hosts: n2, hardware: fancy}]
  - names: rack1
    rabbits: {ssd: 4 TB}
    nodes: [{hosts: "n[3-4]", hardware: plain}, {hosts: n5, hardware: fancy, properties: [new]}]
ssd: 16 TB
queues:
  gpu: {requires: gpus=2}
)";

namespace {

std::string describe(const nlohmann::json& slot) {
    const auto text = [&](const char* key) { return slot.at(key).get<std::string>(); };
    const auto amount = [&](const char* name, const char* key) {
        const std::int64_t mebibytes = slot.value(key, std::int64_t{0});
        return mebibytes == 0 ? "" : name + std::to_string(mebibytes);
    };
    const std::string held = (text("cpus").empty() ? "" : " " + text("cpus")) +
                             (text("gpus").empty() ? "" : " gpus=" + text("gpus")) +
                             amount(" mem=", "memory_mib") + amount(" ssd=", "storage_mib");
    return text("node") + (text("label").empty() ? "" : " " + text("label")) + held;
}

std::string request(Client& client, const InfoArray& attributes, bool keep) {
    InfoArray all{{PMIX_ALLOC_REQ_ID, "latest"}, {PMIX_IMMEDIATE, true}};
    const Reply reply = client.allocate(all.append(attributes));
    if (!reply.ok())
        return client.status_of("latest");
    const std::string id = reply.text(PMIX_ALLOC_ID);
    std::string slots;
    for (const auto& slot :
         nlohmann::json::parse(client.ask(ALLOT_QUERY_SLOTS, {{PMIX_ALLOC_ID, id}})))
        slots += (slots.empty() ? "" : "; ") + describe(slot);
    if (!keep)
        ASSERT_STATUS(client.release(id), PMIX_SUCCESS);
    return slots;
}

} // namespace

std::string slots_granted(Client& client, const InfoArray& attributes) {
    return request(client, attributes, true);
}

std::string try_out(Client& client, const InfoArray& attributes) {
    return request(client, attributes, false);
}

} // namespace allot::test

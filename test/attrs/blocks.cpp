#include "attrs/blocks.hpp"

#include "include/allot.h"
#include "test/attrs/sketch.hpp"
#include "test/support/suite.hpp"

namespace allot::test {
namespace {

enum Change : std::uint8_t { define = 1, add, subtract, erase };

constexpr pmix_device_type_t memory = 0x40;
constexpr pmix_device_type_t core = 0x80;
constexpr pmix_device_type_t node_device = 0x400;

pmix_status_t change(ResourceBlocks& blocks, Change how, const std::string& name,
                     const std::vector<ResourceUnit>& units = {}, uid_t user = 1000) {
    try {
        const RequestContext context{.caller = user, .blocks = &blocks};
        blocks.apply(
            parse_request(ALLOT_CHANGE_BLOCK, block_change(how, name, units), context).block);
        return PMIX_SUCCESS;
    } catch (const Refusal& refused) {
        return refused.status();
    }
}

AllocRequest two_of(const ResourceBlocks& blocks, const char* name,
                    pmix_alloc_directive_t directive = PMIX_ALLOC_NEW) {
    return parse_request(directive, InfoArray{{key_block, name}, {key_block_count, 2}},
                         {.blocks = &blocks});
}

TEST(a_block_is_defined_changed_and_deleted) {
    ResourceBlocks blocks;
    ck_assert_int_eq(change(blocks, define, "b", {{core, 4}, {PMIX_DEVTYPE_GPU, 1}}), PMIX_SUCCESS);
    ck_assert_int_eq(change(blocks, add, "b", {{memory, 512}, {core, 2}}), PMIX_SUCCESS);
    ck_assert_int_eq(change(blocks, subtract, "b", {{PMIX_DEVTYPE_GPU, 1}}), PMIX_SUCCESS);
    ASSERT_TEXT(blocks.at("b").text(), "core=6,memory=512");
    ck_assert_int_eq(change(blocks, erase, "b"), PMIX_SUCCESS);
    ck_assert_int_eq(change(blocks, erase, "b"), PMIX_ERR_NOT_FOUND);
}

TEST(a_refused_change_leaves_the_block) {
    ResourceBlocks blocks;
    change(blocks, define, "b", {{core, 4}});
    ck_assert_int_eq(change(blocks, define, "b", {{core, 4}}), PMIX_SUCCESS);
    ck_assert_int_eq(change(blocks, define, "b", {{core, 5}}), PMIX_ERR_EXISTS);
    ck_assert_int_eq(change(blocks, subtract, "b", {{core, 1}, {memory, 1}}), PMIX_ERR_BAD_PARAM);
    ck_assert_int_eq(change(blocks, subtract, "b", {{core, 4}}), PMIX_ERR_BAD_PARAM);
    ck_assert_int_eq(change(blocks, add, "b", {{core, SIZE_MAX}}), PMIX_ERR_BAD_PARAM);
    ck_assert_int_eq(change(blocks, add, "b", {{PMIX_DEVTYPE_DMA, 1}}), PMIX_ERR_NOT_SUPPORTED);
    ck_assert_int_eq(change(blocks, erase, "b", {}, 1001), PMIX_ERR_NO_PERMISSIONS);
    ck_assert_int_eq(change(blocks, erase, "node"), PMIX_ERR_NO_PERMISSIONS);
    ASSERT_TEXT(blocks.at("b").text(), "core=4");
}

TEST(one_user_cannot_use_up_the_blocks) {
    ResourceBlocks blocks;
    for (int number = 0; number < 1000; ++number)
        change(blocks, define, std::to_string(number), {{core, 1}});
    ck_assert_int_eq(change(blocks, define, "b", {{core, 1}}), PMIX_ERR_OUT_OF_RESOURCE);
    ck_assert_int_eq(change(blocks, define, "b", {{core, 1}}, 1001), PMIX_SUCCESS);
}

TEST(blocks_are_labelled_slots_or_nodes) {
    ResourceBlocks blocks;
    change(blocks, define, "part", {{core, 4}, {memory, 512}});
    change(blocks, define, "tray", {{node_device, 3}, {PMIX_DEVTYPE_GPU, 4}});
    ASSERT_TEXT(sketch(two_of(blocks, "part").jobspec.value_or(Jobspec{})),
                "slot:part[2]{core[4] memory[512MiB]}");
    ASSERT_TEXT(sketch(two_of(blocks, "tray").jobspec.value_or(Jobspec{})),
                "slot:tray[6]{node[1]{gpu[4]}}");
    ck_assert(two_of(blocks, "tray", PMIX_ALLOC_RELEASE).part ==
              (Selection{.label = "tray", .slot_count = 6}));
    ASSERT_TEXT(outcome({{key_block, "gpu"}, {PMIX_HOST, "a,b"}}),
                "slot:gpu[1]{core[1] gpu[1]} where (host:a,b)");
}

TEST(a_release_of_blocks_never_means_everything) {
    ASSERT_CONTAINS(refusal(InfoArray{{key_block_count, 1}}, PMIX_ALLOC_RELEASE),
                    "needs PMIX_ALLOC_RES_BLOCK");
    ck_assert(parse({{key_block, "gone"}}, PMIX_ALLOC_RELEASE).part == Selection{.label = "gone"});
}

TEST(a_block_must_exist_and_stand_alone) {
    ASSERT_CONTAINS(refusal(InfoArray{{key_block, "nodes"}}, PMIX_ALLOC_NEW, PMIX_ERR_NOT_FOUND),
                    "did you mean 'node'");
    ASSERT_CONTAINS(outcome({{key_block, "core"}, {PMIX_NUM_SLOTS, 2}}), "no other count");
    ASSERT_CONTAINS(outcome({{key_block, "gpu"}, {"allot.gpus", 2}}), "cannot stand beside");
}

} // namespace
} // namespace allot::test

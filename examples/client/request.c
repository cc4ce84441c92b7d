/* Asks for resources, prints what was granted, and gives it back. It uses nothing but PMIx.
 *
 *     allot run -- build/examples/client/request
 *     allot run --cluster examples/clusters/mixed-slots.yaml -- \
 *         build/examples/client/request mixed-slots
 */
#include <pmix.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUEST_ID "example"
#define SLOTS_SHOWN 5

static void add_text(void* list, const char* key, const char* text) {
    PMIx_Info_list_add(list, key, text, PMIX_STRING);
}

/* Consumes `shape`. */
static void add_shape(void* list, void* shape) {
    pmix_data_array_t array;
    PMIx_Info_list_convert(shape, &array);
    PMIx_Info_list_add(list, "allot.slot", &array, PMIX_DATA_ARRAY);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    PMIx_Info_list_release(shape);
}

/* One slot of one core and 64 MiB, which any machine has. */
static void ask_for_a_core(void* list) {
    const uint64_t cpus = 1;
    const float mebibytes = 64;
    PMIx_Info_list_add(list, PMIX_ALLOC_NUM_CPUS, &cpus, PMIX_UINT64);
    PMIx_Info_list_add(list, PMIX_ALLOC_MEM_SIZE, &mebibytes, PMIX_FLOAT);
}

/* On each of 15 nodes, four ranks with a GPU each, and one rank on all the other cores. */
static void ask_for_mixed_slots(void* list) {
    const uint64_t nodes = 15;
    const uint32_t ranks = 4;
    const uint32_t gpus = 1;
    PMIx_Info_list_add(list, PMIX_ALLOC_NUM_NODES, &nodes, PMIX_UINT64);

    void* gpu_ranks = PMIx_Info_list_start();
    add_text(gpu_ranks, "allot.label", "gpu");
    PMIx_Info_list_add(gpu_ranks, PMIX_NUM_SLOTS, &ranks, PMIX_UINT32);
    PMIx_Info_list_add(gpu_ranks, "allot.gpus", &gpus, PMIX_UINT32);
    add_shape(list, gpu_ranks);

    void* cpu_rank = PMIx_Info_list_start();
    add_text(cpu_rank, "allot.label", "rest");
    add_text(cpu_rank, PMIX_CPUS_PER_PROC, "1+");
    add_shape(list, cpu_rank);
}

/* Consumes `list`. The caller frees the answer. */
static pmix_status_t request(pmix_alloc_directive_t directive, void* list, pmix_info_t** answer,
                             size_t* size) {
    pmix_data_array_t array;
    PMIx_Info_list_convert(list, &array);
    const pmix_status_t status =
        PMIx_Allocation_request(directive, array.array, array.size, answer, size);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    PMIx_Info_list_release(list);
    return status;
}

static const pmix_value_t* find(const pmix_info_t* infos, size_t size, const char* key) {
    static const pmix_value_t nothing;
    for (size_t i = 0; i < size; i++)
        if (PMIX_CHECK_KEY(&infos[i], key))
            return &infos[i].value;
    return &nothing;
}

/* The text that answers `key` for one qualifier, or NULL. The caller frees it. */
static char* query(const char* key, const char* qualifier, const char* value) {
    pmix_info_t info;
    memset(&info, 0, sizeof info);
    PMIx_Info_load(&info, qualifier, value, PMIX_STRING);
    char* keys[] = {(char*)key, NULL};
    pmix_query_t question = {.keys = keys, .qualifiers = &info, .nqual = 1};

    pmix_info_t* results = NULL;
    size_t size = 0;
    char* text = NULL;
    if (PMIx_Query_info(&question, 1, &results, &size) == PMIX_SUCCESS) {
        const pmix_value_t* found = find(results, size, key);
        text = found->type == PMIX_STRING ? strdup(found->data.string) : NULL;
        PMIX_INFO_FREE(results, size);
    }
    PMIX_INFO_DESTRUCT(&info);
    return text;
}

/* The answer is a JSON list of flat objects. A real program would parse it. */
static void print_slots(const char* id, uint32_t count) {
    char* slots = query("allot.slots", PMIX_ALLOC_ID, id);
    const char* slot = slots ? strchr(slots, '{') : NULL;
    for (int shown = 0; slot && shown < SLOTS_SHOWN; shown++, slot = strchr(slot + 1, '{'))
        printf("  %.*s}\n", (int)strcspn(slot, "}"), slot);
    if (count > SLOTS_SHOWN)
        printf("  and %u more\n", count - SLOTS_SHOWN);
    free(slots);
}

static void print_grant(const pmix_info_t* answer, size_t size) {
    const char* id = find(answer, size, PMIX_ALLOC_ID)->data.string;
    const uint32_t slots = find(answer, size, PMIX_NUM_SLOTS)->data.uint32;
    /* What follows the dot lets anyone change the allocation, so it stays out of logs. */
    printf("granted allocation %.*s\n", (int)strcspn(id, "."), id);
    printf("nodes: %s\n", find(answer, size, PMIX_ALLOC_NODE_LIST)->data.string);
    printf("cores: %s\n", find(answer, size, PMIX_ALLOC_CPU_LIST)->data.string);
    printf("slots: %u\n", slots);
    print_slots(id, slots);
}

/* PMIx drops all data from a failed reply, so the reason takes a query. */
static void print_refusal(pmix_status_t status) {
    char* reason = query(PMIX_QUERY_ALLOC_STATUS, PMIX_ALLOC_REQ_ID, REQUEST_ID);
    fprintf(stderr, "%s: %s\n", PMIx_Error_string(status), reason ? reason : "no reason given");
    free(reason);
}

static pmix_status_t release(const char* id) {
    void* list = PMIx_Info_list_start();
    add_text(list, PMIX_ALLOC_ID, id);
    pmix_info_t* answer = NULL;
    size_t size = 0;
    const pmix_status_t status = request(PMIX_ALLOC_RELEASE, list, &answer, &size);
    PMIX_INFO_FREE(answer, size);
    puts(status == PMIX_SUCCESS ? "released" : PMIx_Error_string(status));
    return status;
}

static pmix_status_t run(void (*ask)(void* list)) {
    const bool yes = true;
    void* list = PMIx_Info_list_start();
    add_text(list, PMIX_ALLOC_REQ_ID, REQUEST_ID);
    PMIx_Info_list_add(list, PMIX_IMMEDIATE, &yes, PMIX_BOOL);
    ask(list);

    pmix_info_t* answer = NULL;
    size_t size = 0;
    pmix_status_t status = request(PMIX_ALLOC_NEW, list, &answer, &size);
    if (status == PMIX_SUCCESS) {
        print_grant(answer, size);
        status = release(find(answer, size, PMIX_ALLOC_ID)->data.string);
    } else {
        print_refusal(status);
    }
    PMIX_INFO_FREE(answer, size);
    return status;
}

int main(int argc, char** argv) {
    const bool mixed = argc == 2 && strcmp(argv[1], "mixed-slots") == 0;
    if (argc > 1 && !mixed) {
        fprintf(stderr, "usage: %s [mixed-slots]\n", argv[0]);
        return 2;
    }
    pmix_proc_t self;
    if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS) {
        fprintf(stderr, "no PMIx server answers; try: allot run -- %s\n", argv[0]);
        return 1;
    }
    const pmix_status_t status = run(mixed ? ask_for_mixed_slots : ask_for_a_core);
    PMIx_Finalize(NULL, 0);
    return status == PMIX_SUCCESS ? 0 : 1;
}

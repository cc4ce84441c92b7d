/* Stands in for NVIDIA's management library on a machine with three cards. The one on bus 1 is
 * whole, the one on bus 2 has MIG instances 0 and 2, and the one on bus 3 is barred by a cgroup.
 * A handle is 10 times the bus, plus 1 and the index for an instance. */

#include <stdint.h>
#include <stdio.h>

enum { success = 0, not_supported = 3, no_permission = 4, not_found = 6 };

int nvmlInit_v2(void) {
    return success;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, intptr_t* device) {
    *device = (intptr_t)10 * (bus_id[6] - '0');
    return *device == 30 ? no_permission : success;
}

int nvmlDeviceGetMaxMigDeviceCount(intptr_t device, unsigned* count) {
    *count = device == 20 ? 7 : 0;
    return success;
}

int nvmlDeviceGetMigDeviceHandleByIndex(intptr_t device, unsigned index, intptr_t* instance) {
    *instance = device + 1 + index;
    return index == 0 || index == 2 ? success : not_found;
}

int nvmlDeviceGetUUID(intptr_t device, char* text, unsigned size) {
    snprintf(text, size, "%s-%dab", device % 10 ? "MIG" : "GPU", (int)device);
    return success;
}

int nvmlDeviceGetName(intptr_t device, char* text, unsigned size) {
    snprintf(text, size, "NVIDIA A100%s", device % 10 ? " MIG 1g.5gb" : "");
    return success;
}

int nvmlDeviceGetMemoryInfo(intptr_t device, unsigned long long* total) {
    *total = (device % 10 ? 4864ULL : 40960ULL) << 20;
    return success;
}

int nvmlDeviceGetGpuInstanceId(intptr_t device, unsigned* id) {
    *id = device % 10;
    return *id ? success : not_supported;
}

int nvmlDeviceGetComputeInstanceId(intptr_t device, unsigned* id) {
    *id = 0;
    return device % 10 ? success : not_supported;
}

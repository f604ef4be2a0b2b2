/* What stays the same about a device, MIG slices included. */
#include "nvml.h"

int nvmlDeviceGetUUID(handle *subject, char *uuid, unsigned room) {
    ENTER_DEVICE(subject);
    return answer_text(uuid, room, device->uuid);
}

int nvmlDeviceGetName(handle *subject, char *name, unsigned room) {
    ENTER_DEVICE(subject);
    return answer_text(name, room, name_of(device));
}

int nvmlDeviceGetIndex(handle *subject, unsigned *index) {
    ENTER_GPU(subject);
    *index = subject->index;
    return 0;
}

int nvmlDeviceGetMinorNumber(handle *subject, unsigned *minor) {
    ENTER_GPU(subject);
    *minor = index_of(device);
    return 0;
}

void describe_pci(pci_info *info, bus_id id) {
    *info = (pci_info){.domain = id.domain, .bus = id.bus, .device = id.device};
    snprintf(info->legacy_bus_id, sizeof info->legacy_bus_id, "%04X:%02X:%02X.0", id.domain & 0xFFFF,
             id.bus & 0xFF, id.device & 0xFF);
    snprintf(info->bus_id, sizeof info->bus_id, "%08X:%02X:%02X.0", id.domain, id.bus, id.device);
}

int nvmlDeviceGetPciInfo_v3(handle *subject, pci_info *info) {
    ENTER_GPU(subject);
    describe_pci(info, bus_id_of(device));
    info->device_id = 0x233510DE;
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(handle *subject, int *major, int *minor) {
    ENTER_GPU(subject);
    compute_capability(device, major, minor);
    return 0;
}

int nvmlDeviceGetMaxClockInfo(handle *subject, unsigned clock, unsigned *mhz) {
    enum { MEMORY_CLOCK = 2, CLOCK_COUNT = 4 };
    ENTER_GPU(subject);
    if (clock >= CLOCK_COUNT) return INVALID_ARGUMENT;
    *mhz = clock == MEMORY_CLOCK ? 3201 : number(device, "clock_mhz", 1980);
    return 0;
}

int nvmlDeviceGetMaxPcieLinkGeneration(handle *subject, unsigned *generation) {
    ENTER_GPU(subject);
    return answer_number(generation, device, "pcie_generation", 5);
}

int nvmlDeviceGetDisplayActive(handle *subject, unsigned *active) {
    ENTER_GPU(subject);
    return answer_number(active, device, "display_active", 0);
}

static void set_bits(unsigned long *mask, unsigned words, const char *list) {
    memset(mask, 0, words * sizeof *mask);
    char *rest = strdupa(list), *range;
    while ((range = strsep(&rest, ","))) {
        unsigned first, last;
        int read = sscanf(range, "%u-%u", &first, &last);
        if (read < 1) continue;
        for (unsigned bit = first; bit <= (read == 2 ? last : first) && bit < words * 64; bit++)
            mask[bit / 64] |= 1UL << bit % 64;
    }
}

int nvmlDeviceGetCpuAffinity(handle *subject, unsigned words, unsigned long *mask) {
    ENTER_GPU(subject);
    if (!words) return INVALID_ARGUMENT;
    if (is(text(device, "cpus", NULL), "unsupported")) return NOT_SUPPORTED;
    set_bits(mask, words, text(device, "cpus", "0-15"));
    return 0;
}

int nvmlDeviceGetMemoryAffinity(handle *subject, unsigned words, unsigned long *mask, unsigned scope) {
    ENTER_GPU(subject);
    if (!words || scope > 1) return INVALID_ARGUMENT;
    if (number(device, "numa_node", 0) < 0) return NOT_SUPPORTED;
    set_bits(mask, words, text(device, "numa_node", "0"));
    return 0;
}

/* This is the node of the GPU's own memory, which it has only on coherent platforms. */
int nvmlDeviceGetNumaNodeId(handle *subject, unsigned *node) {
    ENTER_GPU(subject);
    (void)node;
    return NOT_SUPPORTED;
}

/* What CUDA says of a device without a context. */
#include "cuda.h"

int cuDeviceGet(int *handle, int ordinal) {
    ENTER_DEVICE(ordinal);
    *handle = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int room, int ordinal) {
    ENTER_DEVICE(ordinal);
    snprintf(name, room, "%s", name_of(device));
    return 0;
}

static int uuid_bytes(unsigned char bytes[16], const section *device) {
    const char *digits = device->uuid + strlen("GPU");
    for (int i = 0; i < 16; i++, digits += 2) {
        digits += *digits == '-';
        if (sscanf(digits, "%2hhx", &bytes[i]) != 1) return UNKNOWN;
    }
    return 0;
}

/* The first version answers for a MIG slice with its GPU. */
int cuDeviceGetUuid(unsigned char bytes[16], int ordinal) {
    ENTER_DEVICE(ordinal);
    return uuid_bytes(bytes, card_of(device));
}

int cuDeviceGetUuid_v2(unsigned char bytes[16], int ordinal) {
    ENTER_DEVICE(ordinal);
    return uuid_bytes(bytes, device);
}

int cuDeviceGetPCIBusId(char *spelling, int room, int ordinal) {
    ENTER_DEVICE(ordinal);
    bus_id id = bus_id_of(device);
    snprintf(spelling, room, "%04X:%02X:%02X.0", id.domain, id.bus, id.device);
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int ordinal) {
    ENTER_DEVICE(ordinal);
    *bytes = usable_bytes(device);
    return 0;
}

/* By CUdevice_attribute, up to the last that CUDA 13.0 knows. Those left out answer 0. */
static const int fixed_attributes[148] = {
    [1] = 1024, [2] = 1024, [3] = 1024, [4] = 64,       /* threads in a block */
    [5] = 2147483647, [6] = 65535, [7] = 65535,         /* blocks in a grid */
    [8] = 49152, [81] = 233472, [97] = 232448,          /* shared memory: block, SM, opt-in */
    [111] = 1024,                                       /* reserved shared memory */
    [9] = 65536,                                        /* constant memory */
    [10] = 32,                                          /* warp size */
    [12] = 65536, [82] = 65536,                         /* registers: block, SM */
    [39] = 2048, [106] = 32,                            /* threads and blocks on an SM */
    [36] = 3201000, [37] = 6016, [38] = 62914560,       /* memory clock, bus width, L2 */
    [40] = 3,                                           /* copy engines */
    [19] = 1, [31] = 1, [32] = 1, [41] = 1, [83] = 1,   /* mapping, concurrency, ECC, UVA, managed */
    [131] = -1,                                         /* NUMA id of the device's own memory */
};

int cuDeviceGetAttribute(int *value, int attribute, int ordinal) {
    ENTER_DEVICE(ordinal);
    const section *card = card_of(device);
    char subject[16];
    snprintf(subject, sizeof subject, "%d", attribute);
    const char *given = text_about(card, "attribute", subject);
    if (is(given, "unsupported") || (!given && (attribute < 1 || attribute >= 148)))
        return INVALID_VALUE;
    if (given) {
        *value = atoi(given);
        return 0;
    }
    int ignored;
    switch (attribute) {
    case 13: *value = number(card, "clock_mhz", 1980) * 1000; break;
    case 16: *value = number(device, "multiprocessors", 132); break;
    case 17: *value = number(card, "watchdog", 0); break;
    case 20: *value = number(card, "compute_mode", 0); break;
    case 33: *value = bus_id_of(card).bus; break;
    case 34: *value = bus_id_of(card).device; break;
    case 50: *value = bus_id_of(card).domain; break;
    case 75: compute_capability(card, value, &ignored); break;
    case 76: compute_capability(card, &ignored, value); break;
    case 115: *value = number(card, "memory_pools", 1); break;
    case 134: *value = number(card, "numa_node", 0); break;
    default: *value = fixed_attributes[attribute];
    }
    return 0;
}

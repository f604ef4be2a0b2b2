/* MIG. A slice lies at the place that its `instance` line gives, so there can be gaps. */
#include "nvml.h"

enum { MAX_SLICES = 7 };

int nvmlDeviceGetMigMode(handle *subject, unsigned *current, unsigned *pending) {
    ENTER_GPU(subject);
    TRY(answer_number(current, device, "mig", 0));
    *pending = *current;
    return 0;
}

/* How many there could be, not how many there are. */
int nvmlDeviceGetMaxMigDeviceCount(handle *subject, unsigned *count) {
    ENTER_GPU(subject);
    *count = is(text(device, "mig", NULL), "unsupported") ? 0 : MAX_SLICES;
    return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(handle *subject, unsigned index, handle **slice) {
    ENTER_GPU(subject);
    if (!number(device, "mig", 0)) return NOT_SUPPORTED;
    if (index >= MAX_SLICES) return INVALID_ARGUMENT;
    for (const section *it = device->next; it && it->parent; it = it->next)
        if (number(it, "instance", 0) == index && (*slice = handle_of(it->uuid))) return 0;
    return NOT_FOUND;
}

int nvmlDeviceIsMigDeviceHandle(handle *subject, unsigned *is_slice) {
    ENTER_DEVICE(subject);
    *is_slice = device->parent != NULL;
    return 0;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(handle *subject, handle **gpu) {
    ENTER_DEVICE(subject);
    if (!device->parent) return INVALID_ARGUMENT;
    *gpu = handle_of(device->parent->uuid);
    return 0;
}

int nvmlDeviceGetGpuInstanceId(handle *subject, unsigned *id) {
    ENTER_DEVICE(subject);
    return device->parent ? answer_number(id, device, "instance", 0) : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeInstanceId(handle *subject, unsigned *id) {
    ENTER_DEVICE(subject);
    *id = 0;
    return device->parent ? 0 : NOT_SUPPORTED;
}

typedef struct {
    unsigned multiprocessors, copy_engines, decoders, encoders, jpeg_engines, ofa_engines;
    unsigned gpu_instance_slices, compute_instance_slices;
    unsigned long long memory_mib;
} attributes;

int nvmlDeviceGetAttributes_v2(handle *subject, attributes *answer) {
    ENTER_DEVICE(subject);
    if (!device->parent) return NOT_SUPPORTED;
    unsigned slices = number(device, "profile", 1);
    *answer = (attributes){
        .multiprocessors = number(device, "multiprocessors", 132),
        .copy_engines = slices,
        .gpu_instance_slices = slices,
        .compute_instance_slices = slices,
        .memory_mib = usable_bytes(device) / MIB,
    };
    return 0;
}

/* Memory, processes and load. Contexts made through libcuda.so.1 count, in whichever process. */
#include "nvml.h"

enum { CONTEXT_MIB = 526, MAX_PROCESSES = 512 };

typedef struct {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
} process;

/* `kind` is "compute", "graphics" or "mps". */
static int list(const section *device, const char *kind, process found[], int room) {
    unsigned instance = device->parent ? number(device, "instance", 0) : NO_INSTANCE;
    process next = {.gpu_instance = instance, .compute_instance = device->parent ? 0 : NO_INSTANCE};
    int count = 0;
    for (const char *line; count < room && (line = nth(device, kind, count));) {
        bool known = sscanf(line, "%u %llu", &next.pid, &next.bytes) == 2;
        next.bytes = known ? next.bytes * MIB : NOT_AVAILABLE;
        found[count++] = next;
    }
    unsigned pids[MAX_PROCESSES];
    int owners = is(kind, "compute") ? context_owners(device->uuid, pids, room - count) : 0;
    for (int i = 0; i < owners; i++) {
        next.pid = pids[i];
        next.bytes = CONTEXT_MIB * MIB;
        found[count++] = next;
    }
    return count;
}

static int answer_processes(const section *device, const char *kind, unsigned *room, process *answer) {
    process found[MAX_PROCESSES];
    unsigned count = list(device, kind, found, MAX_PROCESSES);
    for (const section *it = device->next; it && it->parent == device; it = it->next)
        count += list(it, kind, found + count, MAX_PROCESSES - count);
    bool fits = count <= *room;
    *room = count;
    if (!fits) return INSUFFICIENT_SIZE;
    if (count && !answer) return INVALID_ARGUMENT;
    if (count) memcpy(answer, found, count * sizeof *found);
    return 0;
}

#define PROCESS_QUERY(name, kind)                                                                  \
    int name(handle *subject, unsigned *room, process *answer) {                                   \
        ENTER_DEVICE(subject);                                                                     \
        return answer_processes(device, kind, room, answer);                                       \
    }

PROCESS_QUERY(nvmlDeviceGetComputeRunningProcesses_v2, "compute")
PROCESS_QUERY(nvmlDeviceGetComputeRunningProcesses_v3, "compute")
PROCESS_QUERY(nvmlDeviceGetGraphicsRunningProcesses_v2, "graphics")
PROCESS_QUERY(nvmlDeviceGetGraphicsRunningProcesses_v3, "graphics")
PROCESS_QUERY(nvmlDeviceGetMPSComputeRunningProcesses_v3, "mps")

typedef struct {
    unsigned long long total, free, used;
} memory_v1;

typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} memory_v2;

static int measure(const section *device, memory_v2 *memory) {
    /* As for any user but root. */
    if (number(device, "mig", 0)) return NO_PERMISSION;
    process found[2 * MAX_PROCESSES];
    int count = list(device, "compute", found, MAX_PROCESSES);
    count += list(device, "graphics", found + count, MAX_PROCESSES);

    unsigned long long usable = usable_bytes(device);
    memory->used = number(device, "unlisted_mib", 0) * MIB;
    for (int i = 0; i < count; i++)
        if (found[i].bytes != NOT_AVAILABLE) memory->used += found[i].bytes;
    memory->reserved = device->parent ? 0 : number(device, "reserved_mib", 615) * MIB;
    memory->total = usable + memory->reserved;
    memory->free = memory->used < usable ? usable - memory->used : 0;
    return 0;
}

int nvmlDeviceGetMemoryInfo_v2(handle *subject, memory_v2 *memory) {
    ENTER_DEVICE(subject);
    if (memory->version != STRUCT_VERSION(memory_v2, 2)) return ARGUMENT_VERSION_MISMATCH;
    return measure(device, memory);
}

/* The first version counts the driver's reserve as used. */
int nvmlDeviceGetMemoryInfo(handle *subject, memory_v1 *memory) {
    ENTER_DEVICE(subject);
    memory_v2 exact;
    TRY(measure(device, &exact));
    *memory = (memory_v1){exact.total, exact.free, exact.used + exact.reserved};
    return 0;
}

int nvmlDeviceGetUtilizationRates(handle *subject, unsigned gpu_and_memory[2]) {
    ENTER_GPU(subject);
    if (number(device, "mig", 0)) return NOT_SUPPORTED;
    gpu_and_memory[1] = 0;
    return answer_number(&gpu_and_memory[0], device, "utilization_percent", 0);
}

int nvmlDeviceGetTemperature(handle *subject, unsigned sensor, unsigned *celsius) {
    ENTER_GPU(subject);
    return sensor ? INVALID_ARGUMENT : answer_number(celsius, device, "temperature_c", 36);
}

int nvmlDeviceGetPowerUsage(handle *subject, unsigned *milliwatts) {
    ENTER_GPU(subject);
    return answer_number(milliwatts, device, "power_mw", 76200);
}

int nvmlDeviceGetComputeMode(handle *subject, unsigned *mode) {
    ENTER_GPU(subject);
    return answer_number(mode, device, "compute_mode", 0);
}

/* cuInit fixes which devices a process sees, and in which order. */
#include "cuda.h"

context contexts[MAX_DEVICES];
static int visible_count;
static int init_result = NOT_INITIALIZED;

static long long speed(const section *gpu) {
    return number(gpu, "multiprocessors", 132) * number(gpu, "clock_mhz", 1980);
}

/* The fastest first, unless CUDA_DEVICE_ORDER asks for the order of the bus. */
static int enumerate(const section *gpus[]) {
    bool by_bus = is(getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
    int count = 0;
    for (const section *it = machine()->next; it; it = it->next) {
        if (it->parent || number(it, "lost", 0)) continue;
        int at = count++;
        for (; !by_bus && at > 0 && speed(gpus[at - 1]) < speed(it); at--) gpus[at] = gpus[at - 1];
        gpus[at] = it;
    }
    return count;
}

/* An index, or a unique prefix of a UUID in any letter case. */
static const section *resolve(const char *entry, const section *gpus[], int count) {
    if (strncmp(entry, "GPU-", 4) != 0 && strncmp(entry, "MIG-", 4) != 0) {
        char *end;
        long index = strtol(entry, &end, 10);
        return end != entry && !*end && index >= 0 && index < count ? gpus[index] : NULL;
    }
    const section *match = NULL;
    for (const section *it = machine()->next; it; it = it->next) {
        if (number(card_of(it), "lost", 0) || strncasecmp(it->uuid, entry, strlen(entry))) continue;
        if (match) return NULL;
        match = it;
    }
    return match;
}

/* The list ends at its first bad entry, and a repeated device spoils all of it. */
static int choose(const section *chosen[], int *count) {
    const char *wanted = getenv("CUDA_VISIBLE_DEVICES");
    if (!wanted) {
        *count = enumerate(chosen);
        return 0;
    }
    const section *gpus[MAX_DEVICES], *device;
    int present = enumerate(gpus);
    char *rest = strdupa(wanted), *entry;
    for (*count = 0; (entry = strsep(&rest, ",")) && (device = resolve(entry, gpus, present));) {
        for (int i = 0; i < *count; i++)
            if (is(chosen[i]->uuid, device->uuid)) return INVALID_DEVICE;
        chosen[(*count)++] = device;
    }
    return 0;
}

/* A process that can see a MIG slice sees that one slice and nothing else. */
static int apply_mig(const section *chosen[], int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const section *it = chosen[i];
        if (it->next && it->next->parent == it) it = it->next;
        if (it->parent) {
            chosen[0] = it;
            return 1;
        }
        if (!number(it, "mig", 0)) chosen[kept++] = it;
    }
    return kept;
}

static void initialize(void) {
    const section *chosen[MAX_DEVICES];
    int count;
    if ((init_result = choose(chosen, &count))) return;
    visible_count = apply_mig(chosen, count);
    init_result = visible_count ? 0 : NO_DEVICE;
    /* These stay open for as long as the process lives. */
    open_device_file(NULL);
    for (int i = 0; i < visible_count; i++) {
        contexts[i].uuid = chosen[i]->uuid;
        open_device_file(chosen[i]);
    }
}

int cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(obey(machine(), __func__));
    if (flags) return INVALID_VALUE;
    record(__func__, "");
    pthread_once(&once, initialize);
    return init_result;
}

int cuda_enter(const char *function) {
    TRY(obey(machine(), function));
    return init_result ? NOT_INITIALIZED : 0;
}

int cuda_enter_device(const char *function, int ordinal, const section **device) {
    TRY(cuda_enter(function));
    if (ordinal < 0 || ordinal >= visible_count) return INVALID_DEVICE;
    *device = find_device(contexts[ordinal].uuid);
    if (!*device || number(card_of(*device), "lost", 0)) return UNKNOWN;
    return obey(*device, function);
}

int cuDeviceGetCount(int *count) {
    TRY(cuda_enter(__func__));
    *count = visible_count;
    return 0;
}

int cuDriverGetVersion(int *version) {
    TRY(obey(machine(), __func__));
    *version = number(machine(), "cuda_version", 13000);
    return 0;
}

static const struct {
    int code;
    const char *name, *description;
} errors[] = {
    {0, "CUDA_SUCCESS", "no error"},
    {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {DEVICE_UNAVAILABLE, "CUDA_ERROR_DEVICE_UNAVAILABLE", "device busy or unavailable"},
    {NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {TOO_MANY_PEERS, "CUDA_ERROR_TOO_MANY_PEERS", "peer mapping resources exhausted"},
    {LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure"},
    {NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
    {802, "CUDA_ERROR_SYSTEM_NOT_READY", "system not yet initialized"},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "unsupported display driver / cuda driver combination"},
    {UNKNOWN, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

static int explain(int code, bool by_name, const char **answer) {
    /* The toolkit's stub cannot even name its own error, and leaves the pointer as it was. */
    if (code == STUB_LIBRARY) return STUB_LIBRARY;
    *answer = NULL;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code) *answer = by_name ? errors[i].name : errors[i].description;
    return *answer ? 0 : INVALID_VALUE;
}

int cuGetErrorName(int code, const char **name) { return explain(code, true, name); }
int cuGetErrorString(int code, const char **description) { return explain(code, false, description); }

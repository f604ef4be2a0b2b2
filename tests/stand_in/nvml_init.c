/* Initialisation, which is counted and fixes the list of devices, and handles. */
#include "nvml.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static handle handles[MAX_DEVICES];
static int handle_count, gpu_count, initializations, control_file;

static int initialize(const char *function) {
    record("nvmlInit", "");
    TRY(obey(machine(), function));
    pthread_mutex_lock(&lock);
    if (initializations++ == 0) {
        control_file = open_device_file(NULL);
        handle_count = gpu_count = 0;
        for (const section *it = machine()->next; it; it = it->next)
            handles[handle_count++] = (handle){it->uuid, it->parent ? -1 : gpu_count++, -1};
    }
    pthread_mutex_unlock(&lock);
    return 0;
}

int nvmlInit_v2(void) { return initialize(__func__); }

int nvmlInitWithFlags(unsigned flags) { return flags > 7 ? INVALID_ARGUMENT : initialize(__func__); }

int nvmlShutdown(void) {
    TRY(nvml_enter(__func__));
    pthread_mutex_lock(&lock);
    if (--initializations == 0) {
        close(control_file);
        for (int i = 0; i < handle_count; i++) close(handles[i].file);
    }
    pthread_mutex_unlock(&lock);
    record(__func__, "");
    return 0;
}

int nvml_enter(const char *function) {
    TRY(obey(machine(), function));
    return initializations ? 0 : UNINITIALIZED;
}

int nvml_enter_device(const char *function, const handle *subject, const section **device) {
    TRY(nvml_enter(function));
    if (subject < handles || subject >= handles + handle_count) return INVALID_ARGUMENT;
    *device = find_device(subject->uuid);
    if (!*device || number(card_of(*device), "lost", 0)) return GPU_IS_LOST;
    return obey(*device, function);
}

int nvml_enter_gpu(const char *function, const handle *subject, const section **device) {
    TRY(nvml_enter_device(function, subject, device));
    return (*device)->parent ? INVALID_ARGUMENT : 0;
}

handle *handle_of(const char *uuid) {
    for (int i = 0; i < handle_count; i++)
        if (is(handles[i].uuid, uuid)) return &handles[i];
    return NULL;
}

/* The device's file stays open from here to the shutdown. */
static int attach(const char *function, handle *subject, handle **answer) {
    const section *device;
    TRY(nvml_enter_device(function, subject, &device));
    pthread_mutex_lock(&lock);
    if (subject->file < 0) subject->file = open_device_file(device);
    pthread_mutex_unlock(&lock);
    *answer = subject;
    return 0;
}

/* Lost cards count too. */
int nvmlDeviceGetCount_v2(unsigned *count) {
    TRY(nvml_enter(__func__));
    *count = gpu_count;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, handle **answer) {
    TRY(nvml_enter(__func__));
    for (int i = 0; i < handle_count; i++)
        if (handles[i].index == (long long)index) return attach(__func__, &handles[i], answer);
    return INVALID_ARGUMENT;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, handle **answer) {
    TRY(nvml_enter(__func__));
    return handle_of(uuid) ? attach(__func__, handle_of(uuid), answer) : NOT_FOUND;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *spelling, handle **answer) {
    TRY(nvml_enter(__func__));
    bus_id wanted;
    if (sscanf(spelling, "%x:%x:%x", &wanted.domain, &wanted.bus, &wanted.device) != 3)
        return INVALID_ARGUMENT;
    for (const section *it = machine()->next; it; it = it->next) {
        bus_id id = bus_id_of(it);
        if (memcmp(&id, &wanted, sizeof id) == 0) return attach(__func__, handle_of(it->uuid), answer);
    }
    return NOT_FOUND;
}

int answer_text(char *buffer, unsigned room, const char *value) {
    if (strlen(value) >= room) return INSUFFICIENT_SIZE;
    strcpy(buffer, value);
    return 0;
}

int answer_number(unsigned *answer, const section *from, const char *key, unsigned otherwise) {
    if (is(text(from, key, NULL), "unsupported")) return NOT_SUPPORTED;
    *answer = number(from, key, otherwise);
    return 0;
}

int nvmlSystemGetDriverVersion(char *version, unsigned room) {
    TRY(nvml_enter(__func__));
    return answer_text(version, room, text(machine(), "driver_version", "580.178.04"));
}

int nvmlSystemGetCudaDriverVersion(unsigned *version) {
    TRY(nvml_enter(__func__));
    return answer_number(version, machine(), "cuda_version", 13000);
}

int nvmlSystemGetCudaDriverVersion_v2(unsigned *version) {
    TRY(nvml_enter(__func__));
    return answer_number(version, machine(), "cuda_version", 13000);
}

const char *nvmlErrorString(int code) {
    switch (code) {
    case 0: return "Success";
    case UNINITIALIZED: return "Uninitialized";
    case INVALID_ARGUMENT: return "Invalid Argument";
    case NOT_SUPPORTED: return "Not Supported";
    case NO_PERMISSION: return "Insufficient Permissions";
    case NOT_FOUND: return "Not Found";
    case 9: return "Driver Not Loaded";
    case GPU_IS_LOST: return "GPU is lost";
    case 16: return "GPU requires reset";
    case 18: return "Driver/library version mismatch";
    default: return "Unknown Error";
    }
}

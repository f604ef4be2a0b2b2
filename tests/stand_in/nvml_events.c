/* XID events: each line `UUID XID` appended to `events`, beside the script, is one. */
#include "nvml.h"

#include <sys/stat.h>

enum { XID_EVENTS = 8, SUPPORTED_EVENTS = 1 | 2 | 4 | XID_EVENTS | 16 };

/* It hears only of what happens after it is made, on the GPUs registered with it. */
typedef struct {
    long offset;
    handle *registered[MAX_DEVICES];
    int count;
} event_set;

typedef struct {
    handle *device;
    unsigned long long type, data;
    unsigned gpu_instance, compute_instance;
} event;

int nvmlEventSetCreate(event_set **made) {
    TRY(nvml_enter(__func__));
    char path[4096];
    struct stat events;
    *made = calloc(1, sizeof **made);
    if (stat(beside_script(path, "events"), &events) == 0) (*made)->offset = events.st_size;
    return 0;
}

int nvmlEventSetFree(event_set *set) {
    TRY(nvml_enter(__func__));
    free(set);
    return 0;
}

int nvmlDeviceGetSupportedEventTypes(handle *subject, unsigned long long *types) {
    ENTER_GPU(subject);
    *types = SUPPORTED_EVENTS;
    return 0;
}

int nvmlDeviceRegisterEvents(handle *subject, unsigned long long types, event_set *set) {
    ENTER_GPU(subject);
    if (types & ~(unsigned long long)SUPPORTED_EVENTS) return NOT_SUPPORTED;
    if (!(types & XID_EVENTS) || set->count == MAX_DEVICES) return 0;
    set->registered[set->count++] = subject;
    record(__func__, "%s", device->uuid);
    return 0;
}

/* An event on a MIG slice comes as its GPU's, with the instance's id. */
static bool translate(const event_set *set, const char *line, event *answer) {
    char uuid[64];
    unsigned long long xid;
    const section *device = sscanf(line, "%63s %llu", uuid, &xid) == 2 ? find_device(uuid) : NULL;
    for (int i = 0; device && i < set->count; i++) {
        if (!is(set->registered[i]->uuid, card_of(device)->uuid)) continue;
        *answer = (event){set->registered[i], XID_EVENTS, xid, NO_INSTANCE, NO_INSTANCE};
        if (device->parent) {
            answer->gpu_instance = number(device, "instance", 0);
            answer->compute_instance = 0;
        }
        return true;
    }
    return false;
}

static bool take(event_set *set, event *answer) {
    char path[4096], line[128];
    FILE *events = fopen(beside_script(path, "events"), "re");
    if (!events) return false;
    fseek(events, set->offset, SEEK_SET);
    bool found = false;
    while (!found && fgets(line, sizeof line, events) && strchr(line, '\n')) {
        set->offset = ftell(events);
        found = translate(set, line, answer);
    }
    fclose(events);
    return found;
}

int nvmlEventSetWait_v2(event_set *set, event *answer, unsigned timeout_ms) {
    enum { POLL_MS = 10 };
    TRY(nvml_enter(__func__));
    for (unsigned long long waited_ms = 0; !take(set, answer); waited_ms += POLL_MS) {
        if (waited_ms >= timeout_ms) return TIMEOUT;
        usleep(POLL_MS * 1000);
    }
    return 0;
}

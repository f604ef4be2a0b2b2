/* Facts that CUDA and NVML both report. What the script leaves out is as on an H200. */
#include "stand_in.h"

int index_of(const section *gpu) {
    int index = 0;
    for (const section *it = machine()->next; it && !is(it->uuid, gpu->uuid); it = it->next)
        index += !it->parent;
    return index;
}

bus_id bus_id_of(const section *device) {
    const char *given = text(card_of(device), "bus_id", NULL);
    bus_id id = {0};
    if (given) sscanf(given, "%x:%x:%x", &id.domain, &id.bus, &id.device);
    else id.bus = 0x10 + index_of(card_of(device));
    return id;
}

const char *name_of(const section *device) {
    static __thread char name[96];
    const char *model = text(card_of(device), "name", "NVIDIA H200");
    if (!device->parent) return model;
    snprintf(name, sizeof name, "%s MIG %s", model, text(device, "profile", "1g.18gb"));
    return name;
}

long long usable_bytes(const section *device) { return number(device, "memory_mib", 143156) * MIB; }

void compute_capability(const section *device, int *major, int *minor) {
    sscanf(text(card_of(device), "compute_capability", "9.0"), "%d.%d", major, minor);
}

int common_ancestor(const section *a, const section *b) {
    if (number(a, "numa_node", 0) != number(b, "numa_node", 0)) return SYSTEM;
    if (number(a, "host_bridge", 0) != number(b, "host_bridge", 0)) return NODE;
    const char *above_a = text(a, "switches", NULL), *above_b = text(b, "switches", NULL);
    if (!above_a || !above_b || atoi(above_a) != atoi(above_b)) return HOSTBRIDGE;
    return strcmp(above_a, above_b) == 0 ? SINGLE : MULTIPLE;
}

static bool on_nvswitch(const section *gpu) {
    return text_about(gpu, "nvlink", "switch") || text_about(gpu, "nvlink", "hidden");
}

bool nvlinked(const section *a, const section *b) {
    return text_about(a, "nvlink", b->uuid) || (on_nvswitch(a) && on_nvswitch(b));
}

bool promises_access(const section *from, const section *to) {
    if (is(from->uuid, to->uuid) || from->parent || to->parent) return false;
    if (number(from, "mig", 0) || number(to, "mig", 0)) return false;
    const char *given = text_about(from, "access", to->uuid);
    return given ? atoi(given) : nvlinked(from, to) || common_ancestor(from, to) != SYSTEM;
}

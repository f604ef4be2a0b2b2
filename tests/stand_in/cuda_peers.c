/* Peer access, between contexts and to default memory pools. */
#include "cuda.h"

#define ENTER_PAIR(from, to)                                                                       \
    const section *peer;                                                                           \
    ENTER_DEVICE(from);                                                                            \
    TRY(cuda_enter_device(__func__, to, &peer))

int cuDeviceCanAccessPeer(int *can, int from, int to) {
    ENTER_PAIR(from, to);
    *can = promises_access(device, peer);
    return 0;
}

int cuDeviceGetP2PAttribute(int *value, int attribute, int from, int to) {
    ENTER_PAIR(from, to);
    if (from == to) return INVALID_DEVICE;
    switch (attribute) {
    case 1: *value = 0; return 0; /* performance rank */
    case 2:                       /* access */
    case 4: *value = promises_access(device, peer); return 0;
    case 3: *value = nvlinked(device, peer); return 0; /* atomics */
    default: return INVALID_VALUE;
    }
}

/* It grants one direction only. Without NVSwitch, a device can have eight peers. */
int cuCtxEnablePeerAccess(context *other, unsigned flags) {
    context *own = current_context();
    const section *peer;
    ENTER_CONTEXT(own);
    TRY(cuda_enter_context(__func__, other, &peer));
    if (flags) return INVALID_VALUE;
    if (!promises_access(device, peer)) return PEER_ACCESS_UNSUPPORTED;
    if (own->reaches[other - contexts]) return PEER_ACCESS_ALREADY_ENABLED;
    int peers = 0;
    for (int i = 0; i < MAX_DEVICES; i++) peers += own->reaches[i];
    if (peers == 8 && !nvlinked(device, peer)) return TOO_MANY_PEERS;
    own->reaches[other - contexts] = true;
    record(__func__, "%s %s", device->uuid, peer->uuid);
    return 0;
}

int cuDeviceGetDefaultMemPool(context **pool, int ordinal) {
    ENTER_DEVICE(ordinal);
    if (!number(card_of(device), "memory_pools", 1)) return NOT_SUPPORTED;
    *pool = &contexts[ordinal];
    return 0;
}

typedef struct {
    int location_type, ordinal, flags;
} access_descriptor;

int cuMemPoolSetAccess(context *pool, const access_descriptor *map, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ENTER_PAIR(map[i].ordinal, pool - contexts);
        if (map[i].location_type != 1) return INVALID_VALUE;
        if (!is(device->uuid, peer->uuid) && !promises_access(device, peer)) return INVALID_DEVICE;
        record(__func__, "%s %s %d", peer->uuid, device->uuid, map[i].flags);
    }
    return 0;
}

int cuMemPoolSetAttribute(context *pool, int attribute, void *value) {
    enum { RELEASE_THRESHOLD = 4 };
    ENTER_DEVICE(pool - contexts);
    if (attribute != RELEASE_THRESHOLD) return INVALID_VALUE;
    record(__func__, "%s %d %llu", device->uuid, attribute, *(unsigned long long *)value);
    return 0;
}

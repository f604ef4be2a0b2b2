/* Primary contexts, and each thread's stack of current ones. */
#include "cuda.h"

enum { PROHIBITED = 2, EXCLUSIVE_PROCESS = 3, STACK_DEPTH = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread context *stack[STACK_DEPTH];
static __thread int depth;

context *current_context(void) { return depth ? stack[depth - 1] : NULL; }

int cuda_enter_context(const char *function, context *subject, const section **device) {
    if (!subject) {
        TRY(cuda_enter(function));
        return INVALID_CONTEXT;
    }
    TRY(cuda_enter_device(function, subject - contexts, device));
    return subject->references ? subject->sticky_error : CONTEXT_IS_DESTROYED;
}

static bool admits_context(const section *device) {
    unsigned owner;
    switch (number(card_of(device), "compute_mode", 0)) {
    case PROHIBITED: return false;
    case EXCLUSIVE_PROCESS:
        return !nth(device, "compute", 0) && !context_owners(device->uuid, &owner, 1);
    default: return true;
    }
}

int cuDevicePrimaryCtxRetain(context **retained, int ordinal) {
    ENTER_DEVICE(ordinal);
    context *primary = &contexts[ordinal];
    pthread_mutex_lock(&lock);
    bool admitted = primary->references || admits_context(device);
    if (admitted && primary->references++ == 0)
        primary->announcement = announce_context(primary->uuid);
    pthread_mutex_unlock(&lock);
    if (!admitted) return DEVICE_UNAVAILABLE;
    record(__func__, "%s", primary->uuid);
    *retained = primary;
    return 0;
}

/* It leaves the context on every stack that has it. */
int cuDevicePrimaryCtxRelease_v2(int ordinal) {
    ENTER_DEVICE(ordinal);
    context *primary = &contexts[ordinal];
    pthread_mutex_lock(&lock);
    bool retained = primary->references > 0;
    if (retained && --primary->references == 0) {
        close(primary->announcement);
        *primary = (context){.uuid = primary->uuid};
        for (int i = 0; i < MAX_DEVICES; i++) contexts[i].reaches[ordinal] = false;
    }
    pthread_mutex_unlock(&lock);
    record(__func__, "%s", primary->uuid);
    return retained ? 0 : INVALID_CONTEXT;
}

int cuCtxGetCurrent(context **current) {
    TRY(cuda_enter(__func__));
    *current = current_context();
    return 0;
}

/* It replaces the top of the stack, and null pops it. */
int cuCtxSetCurrent(context *next) {
    TRY(cuda_enter(__func__));
    if (depth) depth--;
    if (next) stack[depth++] = next;
    return 0;
}

int cuCtxPushCurrent_v2(context *next) {
    TRY(cuda_enter(__func__));
    if (!next || depth == STACK_DEPTH) return INVALID_VALUE;
    stack[depth++] = next;
    return 0;
}

int cuCtxPopCurrent_v2(context **popped) {
    TRY(cuda_enter(__func__));
    if (!depth) return INVALID_CONTEXT;
    if (popped) *popped = current_context();
    depth--;
    return 0;
}

int cuCtxSetCacheConfig(unsigned preference) {
    ENTER_CONTEXT(current_context());
    if (preference > 3) return INVALID_VALUE;
    record(__func__, "%s %u", device->uuid, preference);
    return 0;
}

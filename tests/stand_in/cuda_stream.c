/* Streams. One has work on it for as long as its device has the line `busy`. */
#include "cuda.h"

int cuStreamCreate(stream **made, unsigned flags) {
    ENTER_CONTEXT(current_context());
    if (flags > 1) return INVALID_VALUE;
    *made = calloc(1, sizeof **made);
    (*made)->owner = current_context();
    record(__func__, "%s", device->uuid);
    return 0;
}

/* The memory is kept, since callbacks may still be waiting. */
int cuStreamDestroy_v2(stream *subject) {
    if (!subject) return INVALID_HANDLE;
    ENTER_CONTEXT(subject->owner);
    record(__func__, "%s", device->uuid);
    return 0;
}

static int drain(stream *subject) {
    if (subject->stuck) {
        record("stuck", "copy");
        hang();
    }
    for (;; usleep(2000)) {
        const section *device = find_device(subject->owner->uuid);
        if (!device) return UNKNOWN;
        if (number(device, "busy", 0)) continue;
        if (number(device, "kernel_fault", 0)) subject->owner->sticky_error = LAUNCH_FAILED;
        return subject->owner->sticky_error;
    }
}

int cuStreamSynchronize(stream *subject) {
    if (!subject) return INVALID_HANDLE;
    ENTER_CONTEXT(subject->owner);
    return drain(subject);
}

typedef struct {
    stream *after;
    void (*function)(stream *, int, void *);
    void *data;
} callback;

static void *call_back(void *pending) {
    callback it = *(callback *)pending;
    free(pending);
    it.function(it.after, drain(it.after), it.data);
    return NULL;
}

/* The callback runs exactly once, on a thread of the driver's, also after a device error. */
int cuStreamAddCallback(stream *subject, void (*function)(stream *, int, void *), void *data,
                        unsigned flags) {
    if (!subject) return INVALID_HANDLE;
    ENTER_CONTEXT(subject->owner);
    if (flags) return INVALID_VALUE;
    callback *pending = malloc(sizeof *pending);
    *pending = (callback){subject, function, data};
    pthread_t thread;
    if (pthread_create(&thread, NULL, call_back, pending)) return OUT_OF_MEMORY;
    pthread_detach(thread);
    return 0;
}

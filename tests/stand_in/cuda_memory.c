/* Memory and copies. Device memory is host memory behind a header that says whose it is. */
#include "cuda.h"

typedef struct {
    context *owner;
    size_t bytes;
    unsigned char data[];
} allocation;

/* A device address is not one that the host can read. */
#define DEVICE_BIT (1ULL << 62)

static allocation *at(unsigned long long address) { return (allocation *)(address ^ DEVICE_BIT); }

int cuMemAlloc_v2(unsigned long long *address, size_t bytes) {
    ENTER_CONTEXT(current_context());
    if (!bytes) return INVALID_VALUE;
    if (bytes > (size_t)usable_bytes(device)) return OUT_OF_MEMORY;
    allocation *made = calloc(1, sizeof *made + bytes);
    if (!made) return OUT_OF_MEMORY;
    made->owner = current_context();
    made->bytes = bytes;
    *address = (unsigned long long)made | DEVICE_BIT;
    return 0;
}

int cuMemFree_v2(unsigned long long address) {
    ENTER_CONTEXT(current_context());
    free(at(address));
    return 0;
}

int cuMemHostAlloc(void **start, size_t bytes, unsigned flags) {
    ENTER_CONTEXT(current_context());
    if (flags > 7) return INVALID_VALUE;
    return (*start = malloc(bytes)) ? 0 : OUT_OF_MEMORY;
}

int cuMemFreeHost(void *start) {
    ENTER_CONTEXT(current_context());
    free(start);
    return 0;
}

/* Queueing succeeds whatever the fault: it shows in the data, or when the stream is awaited. */
static int copy(unsigned char *to, const void *from, size_t bytes, stream *on, const char *fault) {
    if (!on) return INVALID_HANDLE;
    if (is(fault, "crash")) crash();
    else if (is(fault, "hang")) on->stuck = true;
    else if (is(fault, "error")) on->owner->sticky_error = LAUNCH_FAILED;
    else if (!is(fault, "drop")) memcpy(to, from, bytes);
    if (is(fault, "corrupt") && bytes) to[bytes - 1] ^= 0x10;
    return 0;
}

int cuMemcpyHtoDAsync_v2(unsigned long long to, const void *from, size_t bytes, stream *on) {
    ENTER_CONTEXT(at(to)->owner);
    if (bytes > at(to)->bytes) return INVALID_VALUE;
    return copy(at(to)->data, from, bytes, on, text_about(device, "copy", "from_host"));
}

int cuMemcpyDtoHAsync_v2(void *to, unsigned long long from, size_t bytes, stream *on) {
    ENTER_CONTEXT(at(from)->owner);
    if (bytes > at(from)->bytes) return INVALID_VALUE;
    return copy(to, at(from)->data, bytes, on, text_about(device, "copy", "to_host"));
}

/* Without peer access the driver goes through the host, and a bad link goes unnoticed. */
int cuMemcpyPeerAsync(unsigned long long to, context *there, unsigned long long from, context *here,
                      size_t bytes, stream *on) {
    const section *peer;
    ENTER_CONTEXT(here);
    TRY(cuda_enter_context(__func__, there, &peer));
    if (at(to)->owner != there || at(from)->owner != here) return INVALID_VALUE;
    if (bytes > at(to)->bytes || bytes > at(from)->bytes) return INVALID_VALUE;
    bool direct = here->reaches[there - contexts] || there->reaches[here - contexts];
    const char *fault = direct ? text_about(device, "copy", peer->uuid) : NULL;
    return copy(at(to)->data, at(from)->data, bytes, on, fault);
}

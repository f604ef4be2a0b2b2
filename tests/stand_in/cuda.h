/* The parts of libcuda.so.1. Names and numbers are those of NVIDIA's cuda.h. */
#pragma once
#include "stand_in.h"

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    STUB_LIBRARY = 34,
    DEVICE_UNAVAILABLE = 46,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    PEER_ACCESS_UNSUPPORTED = 217,
    INVALID_HANDLE = 400,
    PEER_ACCESS_ALREADY_ENABLED = 704,
    CONTEXT_IS_DESTROYED = 709,
    TOO_MANY_PEERS = 711,
    LAUNCH_FAILED = 719,
    NOT_SUPPORTED = 801,
    UNKNOWN = 999,
};

/* A device's primary context. Its address also serves as the handle of the default pool. */
typedef struct context {
    const char *uuid;
    int references;
    int announcement;
    int sticky_error;
    bool reaches[MAX_DEVICES];
} context;

typedef struct {
    context *owner;
    bool stuck;
} stream;

#pragma GCC visibility push(hidden)

/* By ordinal. */
extern context contexts[MAX_DEVICES];

/* Each begins a call: it obeys the script, and checks what the real driver checks. */
int cuda_enter(const char *function);
int cuda_enter_device(const char *function, int ordinal, const section **device);
int cuda_enter_context(const char *function, context *subject, const section **device);
context *current_context(void);

#pragma GCC visibility pop

#define ENTER_DEVICE(ordinal)                                                                      \
    const section *device;                                                                         \
    TRY(cuda_enter_device(__func__, ordinal, &device))

#define ENTER_CONTEXT(subject)                                                                     \
    const section *device;                                                                         \
    TRY(cuda_enter_context(__func__, subject, &device))

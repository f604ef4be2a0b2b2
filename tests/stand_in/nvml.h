/* The parts of libnvidia-ml.so.1. Names, numbers and layouts are those of NVIDIA's nvml.h. */
#pragma once
#include "stand_in.h"

enum {
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NO_PERMISSION = 4,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    TIMEOUT = 10,
    GPU_IS_LOST = 15,
    ARGUMENT_VERSION_MISMATCH = 25,
};

#define NOT_AVAILABLE (~0ULL)
#define NO_INSTANCE 0xFFFFFFFFu
#define STRUCT_VERSION(type, version) (sizeof(type) | (version) << 24)

/* nvmlDevice_t. It names a device by UUID, and so outlasts changes to the script. */
typedef struct {
    const char *uuid;
    int index; /* -1 for a MIG slice */
    int file;
} handle;

typedef struct {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
} pci_info;

#pragma GCC visibility push(hidden)

/* Each begins a call: it obeys the script, and checks what the real library checks. */
int nvml_enter(const char *function);
int nvml_enter_device(const char *function, const handle *subject, const section **device);
int nvml_enter_gpu(const char *function, const handle *subject, const section **device);

handle *handle_of(const char *uuid);
int answer_text(char *buffer, unsigned room, const char *value);
int answer_number(unsigned *answer, const section *from, const char *key, unsigned otherwise);
void describe_pci(pci_info *info, bus_id id);

#pragma GCC visibility pop

/* For a query that a MIG slice answers too. */
#define ENTER_DEVICE(subject)                                                                      \
    const section *device;                                                                         \
    TRY(nvml_enter_device(__func__, subject, &device))

#define ENTER_GPU(subject)                                                                         \
    const section *device;                                                                         \
    TRY(nvml_enter_gpu(__func__, subject, &device))

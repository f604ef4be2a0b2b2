/* What both libraries share: the script, the traces left for tests, and the wiring. */
#pragma once
#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEVICES 256
#define MIB (1024LL * 1024)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int failure = (call);                                                                      \
        if (failure) return failure;                                                               \
    } while (0)

/* The head of the script, which describes the machine, or one device. Never changed or freed. */
typedef struct section {
    const char *uuid;
    const struct section *parent; /* of a MIG slice */
    const struct section *next;
    struct setting *settings;
    int count;
} section;

typedef struct {
    unsigned domain, bus, device;
} bus_id;

/* nvmlGpuTopologyLevel_t */
enum { INTERNAL = 0, SINGLE = 10, MULTIPLE = 20, HOSTBRIDGE = 30, NODE = 40, SYSTEM = 50 };

#pragma GCC visibility push(hidden)

/* script.c */
const section *machine(void);
const section *find_device(const char *uuid);
const section *card_of(const section *device);
const char *nth(const section *from, const char *key, int n);
const char *text(const section *from, const char *key, const char *otherwise);
const char *text_about(const section *from, const char *key, const char *subject);
long long number(const section *from, const char *key, long long otherwise);
bool is(const char *value, const char *word);

/* faults.c */
int obey(const section *from, const char *function);
void hang(void);
void crash(void);

/* traces.c */
char *beside_script(char path[static 4096], const char *format, ...);
void record(const char *function, const char *format, ...);
int open_device_file(const section *device);
int announce_context(const char *uuid);
int context_owners(const char *uuid, unsigned pids[], int room);

/* hardware.c */
int index_of(const section *gpu);
bus_id bus_id_of(const section *device);
const char *name_of(const section *device);
long long usable_bytes(const section *device);
void compute_capability(const section *device, int *major, int *minor);
int common_ancestor(const section *a, const section *b);
bool nvlinked(const section *a, const section *b);
bool promises_access(const section *from, const section *to);

#pragma GCC visibility pop

/* ECC, row remapping, the fabric, and the fields that repeat them. */
#include "nvml.h"

static int ecc_errors(const section *device, bool uncorrected, bool lifetime, unsigned *count) {
    static const char *keys[2][2] = {{"ecc_corrected", "ecc_corrected_lifetime"},
                                     {"ecc_uncorrected", "ecc_uncorrected_lifetime"}};
    return answer_number(count, device, keys[uncorrected][lifetime], 0);
}

int nvmlDeviceGetTotalEccErrors(handle *subject, unsigned type, unsigned counter,
                                unsigned long long *answer) {
    ENTER_GPU(subject);
    if (type > 1 || counter > 1) return INVALID_ARGUMENT;
    unsigned count;
    TRY(ecc_errors(device, type, counter, &count));
    *answer = count;
    return 0;
}

int nvmlDeviceGetRemappedRows(handle *subject, unsigned *correctable, unsigned *uncorrectable,
                              unsigned *pending, unsigned *failed) {
    ENTER_GPU(subject);
    TRY(answer_number(correctable, device, "remapped_correctable", 0));
    TRY(answer_number(uncorrectable, device, "remapped_uncorrectable", 0));
    TRY(answer_number(pending, device, "remap_pending", 0));
    return answer_number(failed, device, "remap_failed", 0);
}

typedef struct {
    unsigned char cluster_uuid[16];
    int status;
    unsigned clique;
    unsigned char state;
} fabric_v1;

typedef struct {
    unsigned version;
    fabric_v1 common;
    unsigned health_mask;
} fabric_v2;

typedef struct {
    fabric_v2 common;
    unsigned char health_summary;
} fabric_v3;

static fabric_v1 fabric_of(const section *device) {
    return (fabric_v1){.state = number(device, "fabric_state", 0),
                       .status = number(device, "fabric_status", 0)};
}

int nvmlDeviceGetGpuFabricInfo(handle *subject, fabric_v1 *info) {
    ENTER_GPU(subject);
    *info = fabric_of(device);
    return 0;
}

int nvmlDeviceGetGpuFabricInfoV(handle *subject, fabric_v2 *info) {
    ENTER_GPU(subject);
    if (info->version == STRUCT_VERSION(fabric_v3, 3)) ((fabric_v3 *)info)->health_summary = 0;
    else if (info->version != STRUCT_VERSION(fabric_v2, 2)) return ARGUMENT_VERSION_MISMATCH;
    info->common = fabric_of(device);
    info->health_mask = 0;
    return 0;
}

typedef struct {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
} field;

static int read_field(const section *device, unsigned id, unsigned *value) {
    switch (id) {
    case 3 ... 6: return ecc_errors(device, id % 2 == 0, id > 4, value);
    case 91:
        for (*value = 0; nth(device, "nvlink", *value);) ++*value;
        return *value ? 0 : NOT_SUPPORTED;
    case 142: return answer_number(value, device, "remapped_correctable", 0);
    case 143: return answer_number(value, device, "remapped_uncorrectable", 0);
    case 144: return answer_number(value, device, "remap_pending", 0);
    case 145: return answer_number(value, device, "remap_failed", 0);
    case 170: return answer_number(value, device, "c2c_links", 0);
    case 230:
        if (!nth(device, "recovery_action", 0)) return NOT_SUPPORTED;
        return answer_number(value, device, "recovery_action", 0);
    default: return NOT_SUPPORTED;
    }
}

/* The call succeeds though a field fails, and a narrow value leaves the rest of its union alone. */
int nvmlDeviceGetFieldValues(handle *subject, int count, field *fields) {
    enum { UNSIGNED_INT = 1, UNSIGNED_LONG_LONG = 3 };
    ENTER_GPU(subject);
    for (field *it = fields; it < fields + count; it++) {
        unsigned value = 0;
        it->result = read_field(device, it->id, &value);
        it->type = it->id <= 6 ? UNSIGNED_LONG_LONG : UNSIGNED_INT;
        if (it->type == UNSIGNED_INT) it->value.narrow = value;
        else it->value.wide = value;
    }
    return 0;
}

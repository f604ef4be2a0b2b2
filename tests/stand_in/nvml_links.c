/* PCIe distance, and NVLinks: a device's n-th `nvlink` line says where link n ends. */
#include "nvml.h"

enum { MAX_LINKS = 18 };

#define ENTER_PAIR(first, second)                                                                  \
    const section *peer;                                                                           \
    ENTER_GPU(first);                                                                              \
    TRY(nvml_enter_gpu(__func__, second, &peer))

int nvmlDeviceGetTopologyCommonAncestor(handle *first, handle *second, unsigned *level) {
    ENTER_PAIR(first, second);
    if (first == second) return NOT_SUPPORTED;
    *level = common_ancestor(device, peer);
    return 0;
}

int nvmlDeviceGetP2PStatus(handle *first, handle *second, unsigned capability, unsigned *status) {
    enum { NVLINK = 2, ATOMICS = 3, UNKNOWN_CAPABILITY = 5 };
    enum { OK = 0, STATUS_NOT_SUPPORTED = 5 };
    ENTER_PAIR(first, second);
    if (capability >= UNKNOWN_CAPABILITY) return INVALID_ARGUMENT;
    bool able = promises_access(device, peer);
    if (capability == NVLINK || capability == ATOMICS) able = able && nvlinked(device, peer);
    *status = able ? OK : STATUS_NOT_SUPPORTED;
    return 0;
}

static int far_end(const section *device, unsigned link, const char **end) {
    if (link >= MAX_LINKS) return INVALID_ARGUMENT;
    return (*end = nth(device, "nvlink", link)) ? 0 : NOT_SUPPORTED;
}

#define ENTER_LINK(subject, link)                                                                  \
    const char *end;                                                                               \
    ENTER_GPU(subject);                                                                            \
    TRY(far_end(device, link, &end))

int nvmlDeviceGetNvLinkState(handle *subject, unsigned link, unsigned *active) {
    ENTER_LINK(subject, link);
    *active = !is(end, "down");
    return 0;
}

int nvmlDeviceGetNvLinkCapability(handle *subject, unsigned link, unsigned capability, unsigned *has) {
    enum { P2P = 0, SYSMEM_ACCESS = 1, P2P_ATOMICS = 2, SYSMEM_ATOMICS = 3, SLI = 4, VALID = 5 };
    ENTER_LINK(subject, link);
    if (capability > VALID) return INVALID_ARGUMENT;
    *has = capability == SYSMEM_ACCESS || capability == SYSMEM_ATOMICS ? is(end, "cpu")
                                                                       : capability != SLI;
    return 0;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(handle *subject, unsigned link, unsigned *type) {
    enum { GPU = 0, IBM_NPU = 1, SWITCH = 2, UNKNOWN = 0xFF };
    ENTER_LINK(subject, link);
    if (is(end, "switch")) *type = SWITCH;
    else if (is(end, "cpu")) *type = IBM_NPU;
    else *type = is(end, "hidden") || is(end, "down") ? UNKNOWN : GPU;
    return 0;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(handle *subject, unsigned link, pci_info *info) {
    ENTER_LINK(subject, link);
    if (is(end, "down")) return NOT_SUPPORTED;
    /* What a virtual machine shows for an end that was not passed through to it. */
    bus_id id = {0xFFFFFFFF, 0xFF, 0xFF};
    const section *peer = find_device(end);
    if (peer) id = bus_id_of(peer);
    if (is(end, "switch")) id = (bus_id){0, 0xF0 + link % 6, 0};
    if (is(end, "cpu")) id = (bus_id){6, 0, link / 3};
    describe_pci(info, id);
    return 0;
}

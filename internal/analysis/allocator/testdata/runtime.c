// Stands for libcudart, with as much as PyTorch's allocator needs and no GPU. Segments' addresses go down.
#include <stddef.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, NOT_READY = 600, MOST = 1 << 20 };
static const size_t total = 1ull << 40;

// oracle.cc sets these. Events that were recorded before the latest round are complete.
size_t stub_limit, stub_round;

static size_t held, lowest = 1ull << 47, count;
static struct {
    size_t id, bytes;
} given[MOST];

static int give(size_t id, size_t bytes) {
    if (stub_limit && held + bytes > stub_limit)
        return OUT_OF_MEMORY;
    held += bytes;
    given[count].id = id;
    given[count++].bytes = bytes;
    return 0;
}

int cudaFree(size_t id) {
    for (size_t i = 0; i < count; i++)
        if (given[i].id == id) {
            held -= given[i].bytes;
            given[i] = given[--count];
        }
    return 0;
}

int cudaMalloc(size_t *address, size_t bytes) { return give(*address = lowest -= bytes, bytes); }

static int create(size_t *handle, size_t bytes) {
    static size_t handles;
    return give(*handle = ++handles, bytes);
}

static int reserve(size_t *address, size_t bytes) {
    *address = lowest -= bytes;
    return 0;
}

static int granularity(size_t *bytes) {
    *bytes = 2 << 20;
    return 0;
}

static int attribute(int *value) {
    *value = 0;
    return 0;
}

static int succeed(void) { return 0; }

int cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version, size_t flags,
                                     int *status) {
    (void)version, (void)flags;
    *function = strcmp(name, "cuMemCreate") == 0                     ? (void *)create
                : strcmp(name, "cuMemRelease") == 0                  ? (void *)cudaFree
                : strcmp(name, "cuMemAddressReserve") == 0           ? (void *)reserve
                : strcmp(name, "cuMemGetAllocationGranularity") == 0 ? (void *)granularity
                : strcmp(name, "cuDeviceGetAttribute") == 0          ? (void *)attribute
                                                                     : (void *)succeed;
    *status = 0;
    return 0;
}

int cudaEventCreateWithFlags(size_t **event) {
    static size_t rounds[MOST], made;
    *event = &rounds[made++];
    return 0;
}

int cudaEventRecord(size_t *event) {
    *event = stub_round;
    return 0;
}

int cudaEventQuery(const size_t *event) { return *event < stub_round ? 0 : NOT_READY; }

int cudaGetDevice(int *device) { return attribute(device); }

int cudaGetDeviceCount(int *devices) {
    *devices = 1;
    return 0;
}

int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = *total_bytes = total;
    return 0;
}

int cudaGetDeviceProperties_v2(char *properties) {
    enum { TOTAL_AT = 288 };
    memcpy(properties + TOTAL_AT, &total, sizeof total);
    return 0;
}

int cudaStreamIsCapturing(void *stream, int *status) {
    (void)stream;
    return attribute(status);
}

const char *cudaGetErrorString(void) { return "stub"; }

// Stands for PyTorch's libc10.so and, with -DALLOCATOR, for the libc10_cuda.so that reports to it.
#include <stdint.h>

typedef struct {
    int8_t type, index;
} device;

void usage(uint64_t, int64_t, uint64_t, uint64_t,
           device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void out_of_memory(int64_t, uint64_t, uint64_t,
                   device) __asm__("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

#ifdef ALLOCATOR
int cuMemAlloc_v2(uint64_t *, uint64_t);

static uint64_t segment, reserved;
static _Atomic uint64_t allocated;

// There is one segment.
int reserve(int bytes) { return cuMemAlloc_v2(&segment, reserved = bytes); }

uint64_t address(void) { return segment; }

void tensor(int offset, int change) {
    usage(segment + offset, change, allocated += change, reserved, (device){1, 0});
    usage(1, 1 << 30, 1 << 30, 0, (device){0, -1}); // one on the CPU
}

void refuse(int bytes) { out_of_memory(bytes, allocated, reserved, (device){1, 0}); }
#else
// What PyTorch's own profiler would have seen.
_Atomic int profiled;

void usage(uint64_t address, int64_t change, uint64_t allocated, uint64_t reserved, device on) {
    profiled += address && change && allocated <= reserved && on.type == 1;
}

void out_of_memory(int64_t bytes, uint64_t allocated, uint64_t reserved, device on) {
    profiled += bytes && allocated <= reserved && on.type == 1;
}
#endif

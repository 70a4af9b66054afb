// PyTorch's tensors. Its allocator tells its profiler of each through two functions of libc10, which are
// interposed here and then called as usual.
#include "agent.h"
#include <dlfcn.h>

#define USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define OUT_OF_MEMORY "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

// c10::Device.
typedef struct {
    int8_t type, index;
} torch_device;

enum { TORCH_CUDA = 1 };

typedef void usage_report(void *, int64_t, word, word, torch_device);
typedef void failure_report(int64_t, word, word, torch_device);

EXPORT usage_report report_usage __asm__(USAGE);
EXPORT failure_report report_failure __asm__(OUT_OF_MEMORY);

static COLD void *original(void *_Atomic *known, const char *symbol) {
    if (!*known) {
        int error_number = errno;
        void *found = find_loaded("libc10.so", symbol);
        *known = found ? found : find_symbol(RTLD_NEXT, symbol);
        errno = error_number;
    }
    return *known;
}

static HOT_DATA bool left_out;

void tensors_configure(void) {
    const char *setting = getenv("GPUMEM_TENSORS");
    left_out = setting && *setting == '0';
}

FLAT void report_usage(void *address, int64_t change, word allocated, word reserved, torch_device device) {
    static HOT_DATA void *_Atomic known;
    int error_number;
    if (USUALLY(device.type == TORCH_CUDA && !left_out && enter(&error_number))) {
        uint32_t stack = 0;
        if (USUALLY(change > 0 ? lock_with_stack(false, &stack) : log_lock())) {
            log_locked(
                EVENT_TENSOR, stack,
                FIELDS((word)address, change, allocated, reserved, device.index, counted(COUNTER_LAUNCHES)),
                NULL, 0);
            log_unlock();
        }
        leave(error_number);
    }
    usage_report *real = known;
    if (USUALLY(real) || (real = original(&known, USAGE)))
        real(address, change, allocated, reserved, device);
}

void report_failure(int64_t bytes, word allocated, word reserved, torch_device device) {
    static void *_Atomic known;
    int error_number;
    if (device.type == TORCH_CUDA && !left_out && enter(&error_number)) {
        LOG(EVENT_TENSOR, 0, 0, 0, allocated, reserved, device.index, counted(COUNTER_LAUNCHES));
        log_failure((failure){"PyTorch", "", ERROR_OUT_OF_MEMORY, device.index, CAUSE_TENSOR, bytes, UNKNOWN,
                              UNKNOWN, UNKNOWN, 0});
        leave(error_number);
    }
    failure_report *real = original(&known, OUT_OF_MEMORY);
    if (real)
        real(bytes, allocated, reserved, device);
}

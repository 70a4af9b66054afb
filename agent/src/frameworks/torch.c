// PyTorch's tensors. Its allocator tells its profiler of each through two functions of libc10, which are
// interposed here and then called as usual.
#include "frameworks.h"

#define TORCH_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define TORCH_OUT_OF_MEMORY "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define TORCH_SETTINGS                                                                                       \
    "_ZN3c1016CachingAllocator26AcceleratorAllocatorConfig9parseArgsERKNSt7__cxx1112basic_stringIcSt11char_" \
    "traitsIcESaIcEEE"

// c10::Device.
typedef struct {
    int8_t type, index;
} torch_device;

// A mangled name can only be that function's, so these two are exported.
EXPORT void report_usage(void *address, int64_t change, word allocated, word reserved,
                         torch_device) __asm__(TORCH_USAGE);
EXPORT void report_failure(int64_t bytes, word allocated, word reserved,
                           torch_device) __asm__(TORCH_OUT_OF_MEMORY);

static void parse_settings(void *config, const char *const *text);

enum { USAGE_HOOK, FAILURE_HOOK, SETTINGS_HOOK };

static hook torch_hooks[] = {
    [USAGE_HOOK] = {"", TORCH_USAGE, report_usage, .library = &torch_library},
    [FAILURE_HOOK] = {"", TORCH_OUT_OF_MEMORY, report_failure, .library = &torch_library},
    [SETTINGS_HOOK] = {"", TORCH_SETTINGS, parse_settings, .library = &torch_library},
};

library torch_library = {"libc10",         TORCH_USAGE,          .any_name = true,
                         .most_copies = 4, .hooks = torch_hooks, .hook_count = COUNT(torch_hooks)};

// ROCm builds give one type or the other, by version.
enum { TORCH_CUDA = 1, TORCH_HIP = 6 };

static inline bool is_gpu(torch_device device) {
    return device.type == TORCH_CUDA || device.type == TORCH_HIP;
}

bool tensors_left_out;

void tensors_configure(void) {
    const char *setting = getenv("GPUMEM_TENSORS");
    tensors_left_out = setting && *setting == '0';
}

static bool (*_Atomic grad_mode)(void);
static word (*_Atomic nodes_made)(void);

void torch_visit(const module *m) {
    if (module_is(m, "libtorch_cpu") && !nodes_made)
        nodes_made = module_function(m, "_ZN2at15sequence_number4peekEv");
    if (module_is(m, "libc10_cuda") && agent_start() && log_wanted() && !tensors_left_out)
        watch_allocator(m);
}

// Autograd numbers each thread's nodes in turn, so a graph is being built if that number moves.
static OUT_OF_LINE void describe_new_stack(uint32_t stack) {
    static THREAD_LOCAL word last_nodes;
    find_collector();
    if (!grad_mode)
        grad_mode = library_function(&torch_library, "_ZN3c108GradMode10is_enabledEv");
    if (!grad_mode || !nodes_made)
        return;
    word nodes = nodes_made();
    LOG(AUTOGRAD, stack, .grad_mode = grad_mode(), .nodes = nodes - last_nodes);
    last_nodes = nodes;
}

#define TENSOR_FIELDS(...)                                                                                   \
    FIELDS(TENSOR, .address = address, .change = change, .allocated_bytes = allocated,                       \
           .reserved_bytes = reserved, .device = device, .launches = launches_so_far(), __VA_ARGS__)

static void log_made(word address, int64_t change, word allocated, word reserved, int device) {
    static uint32_t described;
    uint32_t stack = 0;
    refused_once = false;
    request r = take_request(address, change, device);
    if (!lock_with_stack(false, &stack))
        return;
    log_locked(stack,
               TENSOR_FIELDS(.allocator = ALLOCATOR_PYTORCH, .requested_bytes = r.bytes,
                             .stream = r.stream ? r.stream : UNKNOWN, .pool = r.pool ? r.pool : UNKNOWN),
               NO_TEXT);
    bool is_new = stack == stack_count() && stack != described;
    if (is_new)
        described = stack;
    log_unlock();
    if (is_new)
        describe_new_stack(stack);
    if (holders_wanted)
        holders_after_tensor(allocated, is_new);
}

static void log_freed(word address, int64_t change, word allocated, word reserved, int device) {
    if (python_is_collecting())
        LOG(RELEASE, 0, .address = address, .type = RELEASE_COLLECTED);
    if (take_deferral(address))
        LOG(RELEASE, 0, .address = address, .type = RELEASE_DEFERRED);
    log_event(0, TENSOR_FIELDS(), NO_TEXT);
}

FLAT void report_usage(void *address, int64_t change, word allocated, word reserved, torch_device device) {
    int error_number;
    if (is_gpu(device) && !tensors_left_out && enter(&error_number)) {
        if (change > 0)
            log_made((word)address, change, allocated, reserved, device.index);
        else
            log_freed((word)address, change, allocated, reserved, device.index);
        leave(error_number);
    }
    typeof(report_usage) *real = torch_hooks[USAGE_HOOK].real;
    if (real)
        real(address, change, allocated, reserved, device);
}

void report_failure(int64_t bytes, word allocated, word reserved, torch_device device) {
    UNCANCELLABLE;
    int error_number;
    if (is_gpu(device) && !tensors_left_out && enter(&error_number)) {
        LOG(TENSOR, 0, .address = 0, .change = 0, .allocated_bytes = allocated, .reserved_bytes = reserved,
            .device = device.index, .launches = launches_so_far(), .allocator = ALLOCATOR_PYTORCH);
        log_failure((failure){"PyTorch", "", CUDA_OUT_OF_MEMORY, device.index, CAUSE_TENSOR, bytes, UNKNOWN,
                              UNKNOWN, UNKNOWN, 0});
        refused_once = false;
        if (holders_wanted)
            holders_after_failure();
        leave(error_number);
    }
    typeof(report_failure) *real = torch_hooks[FAILURE_HOOK].real;
    if (real)
        real(bytes, allocated, reserved, device);
}

// A std::string starts with a pointer to its text. Settings that are refused throw, and go unrecorded.
static void parse_settings(void *config, const char *const *text) {
    typeof(parse_settings) *real = torch_hooks[SETTINGS_HOOK].real;
    real(config, text);
    settings_changed(*text);
}

// Catches up with a process that was using CUDA before gpumem attached.
#include "driver.h"

static _Atomic word attaches;

static void redirect_driver(void) {
    enum { MOST = 512 };
    redirection all[MOST];
    size_t count = 0;
    for (hook *h = cuda_library.hooks; h < cuda_library.hooks + cuda_library.hook_count && count + 2 <= MOST;
         h++) {
        if (!h->real)
            continue;
        all[count++] = (redirection){(word)h->real, (word)h->wrapper};
        const cuda_details *details = h->details;
        word given = 0, flags = details->per_thread ? LOOKUP_PER_THREAD : LOOKUP_LEGACY;
        if (DRIVER(cuGetProcAddress, (word)h->name, (word)&given, details->since, flags) == 0 && given &&
            given != (word)h->real && given != (word)h->wrapper)
            all[count++] = (redirection){given, (word)h->wrapper};
    }
    redirect_pointers(all, count);
}

void cuda_attach(void) {
    attaches++;
    if (!library_function(&cuda_library, "cuInit"))
        return;
    hold_library(&cuda_library);
    if (!saw_start()) {
        redirect_driver();
        captures_open = 0;
    }
    forget_kernels();
    int count = 0;
    DRIVER(cuDeviceGetCount, (word)&count); // which fails before cuInit
    for (int device = 0; device < count && device < MAX_DEVICES; device++) {
        bool met = atomic_fetch_and(&devices_met, ~(1ull << device)) >> device & 1;
        word context = find_primary(device);
        if (context || met)
            meet_device(device);
        if (context)
            LOG(CONTEXT, 0, .handle = context, .device = device, .earlier = true);
    }
}

void meet_context(word context, int device, word stack_limit) {
    static THREAD_LOCAL word latest;
    word key = mix(attaches, context);
    if (key == latest || !meet_device(device))
        return;
    latest = key;
    LOG(CONTEXT, 0, .handle = context, .device = device, .earlier = true, .stack_limit = stack_limit);
}

word charged_bytes(word address) {
    enum { POINTER_IS_MANAGED = 8 };
    word base = 0, bytes = 0, managed = 0;
    DRIVER(cuMemGetAddressRange_v2, (word)&base, (word)&bytes, address);
    DRIVER(cuPointerGetAttribute, (word)&managed, POINTER_IS_MANAGED, address);
    return base == address && !managed ? bytes : UNKNOWN;
}

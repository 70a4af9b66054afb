// For each line of input, times batches of calls and prints a median, in nanoseconds a call. The first word
// is "launch", "small" or "large". The second is "whole", or "excess" for what a call to the runtime takes
// beyond the same call made straight to the driver, where no tracer sees it. Processes differ from each
// other, and from moment to moment, by more than tracing costs; the excess doesn't.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>

__global__ void nothing() {}

// A tracer replaces dlsym, so this asks the C library's own.
static void *in_driver(const char *name) {
    auto look_up = (decltype(&dlsym))dlsym(dlopen("libdl.so.2", RTLD_NOW), "dlsym");
    void *found = look_up(dlopen("libcuda.so.1", RTLD_NOW), name);
    Dl_info place;
    if (!dladdr(found, &place) || !strstr(place.dli_fname, "libcuda.so"))
        abort();
    return found;
}

static auto driver_launch = (decltype(&cuLaunchKernel))in_driver("cuLaunchKernel");
static auto driver_alloc = (decltype(&cuMemAlloc))in_driver("cuMemAlloc_v2");
static auto driver_free = (decltype(&cuMemFree))in_driver("cuMemFree_v2");
static cudaFunction_t kernel;

// Allocates from deep in a stack, as real programs do.
__attribute__((noinline)) static int allocate(int depth, size_t bytes, bool direct) {
    void *p;
    CUdeviceptr address;
    volatile int result = depth    ? allocate(depth - 1, bytes, direct)
                          : direct ? driver_alloc(&address, bytes) || driver_free(address)
                                   : cudaMalloc(&p, bytes) || cudaFree(p);
    return result;
}

static double time_batch(const char *kind, bool direct) {
    bool launches = strcmp(kind, "launch") == 0, large = strcmp(kind, "large") == 0;
    int calls = large ? 3 : 40, failed = 0;
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++) {
        if (!launches)
            failed |= allocate(40, large ? 4 << 20 : 256, direct);
        else if (direct)
            failed |= driver_launch(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
        else
            nothing<<<1, 1>>>();
    }
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    if (failed)
        abort();
    return taken.count() / calls;
}

int main() {
    void *keep; // so that small buffers always have a page
    cudaMalloc(&keep, 256);
    nothing<<<1, 1>>>();
    cudaGetFuncBySymbol(&kernel, (void *)nothing);
    for (char kind[16], figure[16]; scanf("%15s %15s", kind, figure) == 2;) {
        cudaDeviceSynchronize();
        enum { WARMING = 2, KEPT = 9 }; // the other contenders have been using the processor
        double samples[WARMING + KEPT];
        for (int i = 0; i < WARMING + KEPT; i++) {
            double nanos[2];
            for (bool direct : {i % 2 == 0, i % 2 == 1})
                nanos[direct] = time_batch(kind, direct);
            samples[i] = nanos[false] - (strcmp(figure, "excess") == 0 ? nanos[true] : 0);
        }
        std::sort(samples + WARMING, samples + WARMING + KEPT);
        printf("%f\n", samples[WARMING + KEPT / 2]);
        fflush(stdout);
    }
    return cudaDeviceSynchronize();
}

// For each line of input, "launch", "small" or "large", times batches of those calls, and prints the median
// batch's nanoseconds a call.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <iterator>

__global__ void nothing() {}

// Allocates from deep in a stack, as real programs do.
__attribute__((noinline)) static int allocate(int depth, size_t bytes) {
    void *p;
    volatile int result = depth ? allocate(depth - 1, bytes) : cudaMalloc(&p, bytes) || cudaFree(p);
    return result;
}

static double time_batch(const char *kind) {
    int calls = strcmp(kind, "large") ? 100 : 5;
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++) {
        if (kind[2] == 'u')
            nothing<<<1, 1>>>();
        else
            allocate(40, kind[0] == 's' ? 256 : 4 << 20);
    }
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls;
}

int main() {
    void *keep; // so that small buffers always have a page
    cudaMalloc(&keep, 256);
    nothing<<<1, 1>>>();
    for (char kind[16]; scanf("%15s", kind) == 1;) {
        cudaDeviceSynchronize();
        // The first two warm a processor that the other contenders have been using.
        double batches[2 + 7];
        for (double &nanos : batches)
            nanos = time_batch(kind);
        std::sort(batches + 2, std::end(batches));
        printf("%f\n", batches[2 + 3]);
        fflush(stdout);
    }
    return cudaDeviceSynchronize();
}

// Takes 3 GiB in three ways, fills it all, and prints a sum of what it reads back.
#include <cstdio>

constexpr size_t row = 4096, rows = 1 << 16, words = row * rows / sizeof(unsigned);
constexpr int count = 12;

__global__ void fill(unsigned *buffer, unsigned seed) {
    size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    buffer[i] = (i + seed) * 2654435761u;
}

__global__ void add(const unsigned *buffer, unsigned long long *sum) {
    atomicAdd(sum, buffer[blockIdx.x * size_t{blockDim.x} + threadIdx.x]);
}

int main() {
    unsigned *buffers[count];
    unsigned long long *sum, result = 0;
    if (cudaMalloc(&sum, sizeof result) || cudaMemset(sum, 0, sizeof result))
        return 1;
    for (int i = 0; i < count; i++) {
        size_t pitch;
        if (i % 3 == 0   ? cudaMalloc(&buffers[i], row * rows)
            : i % 3 == 1 ? cudaMallocPitch(&buffers[i], &pitch, row, rows)
                         : cudaMallocAsync(&buffers[i], row * rows, 0))
            return 1;
        fill<<<words / 256, 256>>>(buffers[i], i);
    }
    for (unsigned *buffer : buffers)
        add<<<words / 256, 256>>>(buffer, sum);
    if (cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost))
        return 2;
    for (int i = 0; i < count; i++)
        if (i % 3 == 2 ? cudaFreeAsync(buffers[i], 0) : cudaFree(buffers[i]))
            return 2;
    printf("%llu\n", result);
    return cudaFree(sum) != cudaSuccess;
}

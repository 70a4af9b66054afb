// Stands for libc10_cuda.so, with the names and layouts that PyTorch gives its allocator's methods.
// With -DOLD it has no trackers, as in 2.1.
#include <cstdint>
#include <functional>
#include <utility>

struct CUstream_st;

namespace c10 {
struct Device {
    int8_t type, index;
};
struct DataPtr {
    uintptr_t address, size, rest[2];
    ~DataPtr() {}
};
void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device);

namespace cuda {
struct CUDAStream {
    Device device;
    int64_t id;
    CUstream_st *stream() const;
};
static int64_t current;
CUstream_st *CUDAStream::stream() const { return (CUstream_st *)id; }
CUDAStream getCurrentCUDAStream(int8_t device) { return {{1, device}, current}; }

namespace CUDACachingAllocator {
using Pool = std::pair<unsigned long long, unsigned long long>;
struct TraceEntry {
    int action;
    int8_t device;
    size_t address, context[2];
    int64_t stream;
    size_t size;
    Pool pool;
};

namespace Native {
extern "C" int cuMemAlloc_v2(uintptr_t *, size_t);

// Each tensor has a segment of its own.
struct __attribute__((visibility("hidden"))) NativeCachingAllocator {
    std::function<void(const TraceEntry &)> tracker;
    Pool pool;
    size_t total = 0;
    uintptr_t shared = 0;

    void tell(int action, uintptr_t address, size_t size) {
        if (tracker)
            tracker({action, 0, address, {}, current, size, pool});
    }
    void release(const DataPtr &block) {
        tell(1, block.address, block.size);
        if (block.address != shared)
            tell(2, block.address, block.size);
        reportMemoryUsageToProfiler((void *)block.address, -block.size, total -= block.size, 1 << 30, {1, 0});
    }
    virtual void init(int) {}
    virtual void setMemoryFraction(double, int8_t) {}
    virtual DataPtr allocate(size_t size) {
        DataPtr block = {0, (size + 511) / 512 * 512, {}};
        cuMemAlloc_v2(&block.address, 2 << 20);
        tell(3, block.address, 2 << 20);
        tell(0, block.address, size);
        reportMemoryUsageToProfiler((void *)block.address, block.size, total += block.size, 1 << 30, {1, 0});
        return block;
    }
    virtual void recordStream(const DataPtr &block, CUDAStream) { shared = block.address; }
    virtual void beginAllocateToPool(int8_t, Pool id, std::function<bool(CUstream_st *)> filter) {
        pool = filter(nullptr) ? id : pool;
    }
#ifdef OLD
    virtual void emptyCache() {}
#else
    virtual void emptyCache(Pool = {}) {}
    virtual void attachAllocatorTraceTracker(std::function<void(const TraceEntry &)> t) { tracker = t; }
#endif
};

static NativeCachingAllocator instance, *volatile allocator = &instance;

// Returns the sum of the blocks' sizes, as the caller gets them.
extern "C" size_t work() {
    allocator->init(1);
    allocator->setMemoryFraction(0.25, 0);
    size_t sum = allocator->allocate(1000).size;
    current = 0x7700;
    DataPtr used_elsewhere = allocator->allocate(2000);
    allocator->recordStream(used_elsewhere, {{1, 0}, 0});
    allocator->release(used_elsewhere);
    allocator->tell(2, used_elsewhere.address, used_elsewhere.size);
    allocator->beginAllocateToPool(0, {0, 5}, [](CUstream_st *) { return true; });
    DataPtr pooled = allocator->allocate(3000);
    allocator->release(pooled);
    allocator->emptyCache();
    return sum + used_elsewhere.size + pooled.size;
}
} // namespace Native
} // namespace CUDACachingAllocator
} // namespace cuda
} // namespace c10

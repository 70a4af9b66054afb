// Puts the commands on standard input to PyTorch's real allocator, and prints what it has reserved and
// allocated after each. usage: oracle LIMIT_BYTES
#include <c10/cuda/CUDACachingAllocator.h>
#include <iostream>
#include <map>

namespace c10::cuda::_internal {
void setHasPrimaryContext(bool (*)(DeviceIndex));
}
extern "C" size_t stub_limit, stub_round;

using namespace c10::cuda;
using namespace c10::cuda::CUDACachingAllocator;

static CUDAStream stream_numbered(size_t number) {
    return number ? getStreamFromExternal(reinterpret_cast<cudaStream_t>(number << 12), 0)
                  : getDefaultCUDAStream(0);
}

static c10::DataPtr allocate_in(size_t pool, size_t bytes) {
    c10::DataPtr block;
    if (pool)
        beginAllocateToPool(0, {0, pool}, [](cudaStream_t) { return true; });
    try {
        block = get()->allocate(bytes);
    } catch (const std::exception &) { // the totals show it
    }
    if (pool)
        endAllocateToPool(0, {0, pool});
    return block;
}

int main(int, char **arguments) {
    _internal::setHasPrimaryContext([](c10::DeviceIndex) { return true; });
    stub_limit = std::stoull(arguments[1]);
    init(1);
    std::map<size_t, c10::DataPtr> blocks;
    std::map<size_t, int> owners;
    std::string command;
    for (size_t slot, bytes, stream, pool; std::cin >> command >> slot >> bytes >> stream >> pool;) {
        if (command == "allocate") {
            setCurrentCUDAStream(stream_numbered(stream));
            owners[pool]++;
            blocks[slot] = allocate_in(pool, bytes);
        } else if (command == "free" || command == "defer") {
            if (command == "defer")
                recordStream(blocks[slot], stream_numbered(99));
            blocks.erase(slot);
        } else if (command == "complete") {
            stub_round++;
        } else if (command == "empty") {
            emptyCache();
        } else if (command == "release") {
            for (; owners[pool] > 0; owners[pool]--)
                releasePool(0, {0, pool});
        } else if (command == "fraction") {
            setMemoryFraction(static_cast<double>(bytes) / (1ull << 40), 0);
        }
        auto totals = getDeviceStats(0);
        std::cout << totals.reserved_bytes[0].current << ' ' << totals.allocated_bytes[0].current << '\n';
    }
    std::cout.flush();
    _Exit(0);
}

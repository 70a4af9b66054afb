// The parts of the CUDA driver's interface that the agent reads. A test checks them against cuda.h.
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
    ERROR_INVALID_VALUE = 1,
    ERROR_OUT_OF_MEMORY = 2,
    ERROR_NOT_FOUND = 500,
    ERROR_NOT_READY = 600,
    ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
    ERROR_NOT_SUPPORTED = 801,
    LIMIT_STACK = 0,
    LIMIT_HEAP = 2,
    DEVICE_SMS = 16,
    DEVICE_INTEGRATED = 18,
    DEVICE_THREADS_PER_SM = 39,
    DEVICE_MAJOR = 75,
    DEVICE_MINOR = 76,
    DEVICE_HOST_NODE = 134,
    FUNCTION_LOCAL_BYTES = 3,
    POINTER_DEVICE = 9,
    POOL_RESERVED_NOW = 5,
    POOL_USED_NOW = 7,
    GRAPH_RESERVED_NOW = 2,
    LOCATION_DEVICE = 1,
    LOCATION_HOST_NODE = 3,
    ALLOCATION_MANAGED = 2,
    NODE_ALLOC = 10,
    NODE_FREE = 11,
    CAPTURE_RELAXED = 2,
    STREAM_LEGACY = 1,
    STREAM_PER_THREAD = 2,
    STREAM_NON_BLOCKING = 1,
    EVENT_WITHOUT_TIMING = 2,
    HOST_PORTABLE = 1,
    HOST_MAPPED = 2,
    LOOKUP_LEGACY = 1,
    LOOKUP_PER_THREAD = 2,
    ARRAY_LAYERED_OR_CUBE = 0x01 | 0x04,
    ARRAY_UNBACKED = 0x40 | 0x80,
    // Where the width lies in CUDA_MEMCPY2D, and in CUDA_MEMCPY3D and its peer form. The other extents
    // follow.
    COPY_2D_WIDTH_AT = 112,
    COPY_3D_WIDTH_AT = 176,
    // Where bytesize lies in CUDA_MEM_ALLOC_NODE_PARAMS. dptr follows.
    ALLOC_NODE_BYTES_AT = 104,
    // Where those, or the address to free, lie in CUgraphNodeParams. Its type comes first.
    NODE_DETAILS_AT = 16,
    // Where the stream lies in CUlaunchConfig.
    LAUNCH_STREAM_AT = 32,
};

// The start of both CUmemAllocationProp and CUmemPoolProps.
struct placement {
    int type, handle_types, location, device;
};

// CUmemAllocationProp.
struct allocation_properties {
    struct placement where;
    void *windows_only;
    uint64_t flags;
};

// CUDA_ARRAY_DESCRIPTOR.
struct array_2d {
    size_t width, height;
    unsigned format, channels;
};

// CUDA_ARRAY3D_DESCRIPTOR.
struct array_3d {
    size_t width, height, depth;
    unsigned format, channels, flags;
};

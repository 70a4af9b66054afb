// Compiles only if the agent's idea of CUDA and NVTX is that of their headers.
#define __CUDA_API_VERSION_INTERNAL // every version of each function, under its own symbol
#include <cudaTypedefs.h>
#include <nvtx3/nvToolsExt.h>

#include "../src/cuda/abi.h"
#include "../src/frameworks/nvtx_abi.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " isn't " #theirs);
#define FIELD(ours, field, theirs, original)                                                                 \
    SAME(offsetof(struct ours, field), offsetof(theirs, original))                                           \
    SAME(sizeof((struct ours *)0)->field, sizeof((theirs *)0)->original)

SAME(ERROR_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY)
SAME(ERROR_NOT_FOUND, CUDA_ERROR_NOT_FOUND)
SAME(ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
SAME(ERROR_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE)
SAME(ERROR_NOT_READY, CUDA_ERROR_NOT_READY)
SAME(ERROR_NOT_SUPPORTED, CUDA_ERROR_NOT_SUPPORTED)
SAME(STREAM_LEGACY, CU_STREAM_LEGACY)
SAME(STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING)
SAME(EVENT_WITHOUT_TIMING, CU_EVENT_DISABLE_TIMING)
SAME(HOST_PORTABLE, CU_MEMHOSTALLOC_PORTABLE)
SAME(LAUNCH_STREAM_AT, offsetof(CUlaunchConfig, hStream))
SAME(LIMIT_STACK, CU_LIMIT_STACK_SIZE)
SAME(LIMIT_HEAP, CU_LIMIT_MALLOC_HEAP_SIZE)
SAME(DEVICE_INTEGRATED, CU_DEVICE_ATTRIBUTE_INTEGRATED)
SAME(ALLOCATION_MANAGED, CU_MEM_ALLOCATION_TYPE_MANAGED)
SAME(NODE_ALLOC, CU_GRAPH_NODE_TYPE_MEM_ALLOC)
SAME(NODE_FREE, CU_GRAPH_NODE_TYPE_MEM_FREE)
SAME(NODE_DETAILS_AT, offsetof(CUgraphNodeParams, alloc))
SAME(NODE_DETAILS_AT, offsetof(CUgraphNodeParams, free.dptr))
SAME(ALLOC_NODE_BYTES_AT, offsetof(CUDA_MEM_ALLOC_NODE_PARAMS_v2, bytesize))
FIELD(placement, type, CUmemPoolProps, allocType)
SAME(DEVICE_SMS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
SAME(DEVICE_THREADS_PER_SM, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
SAME(DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
SAME(DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
SAME(FUNCTION_LOCAL_BYTES, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
SAME(POINTER_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
SAME(POOL_RESERVED_NOW, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
SAME(POOL_USED_NOW, CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
SAME(GRAPH_RESERVED_NOW, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT)
SAME(DEVICE_HOST_NODE, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID)
SAME(LOCATION_HOST_NODE, CU_MEM_LOCATION_TYPE_HOST_NUMA)
SAME(HOST_MAPPED, CU_MEMHOSTALLOC_DEVICEMAP)
SAME(sizeof(struct allocation_properties), sizeof(CUmemAllocationProp))
FIELD(allocation_properties, flags, CUmemAllocationProp, allocFlags)
SAME(LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE)
SAME(CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED)
SAME(STREAM_PER_THREAD, CU_STREAM_PER_THREAD)
SAME(LOOKUP_LEGACY, CU_GET_PROC_ADDRESS_LEGACY_STREAM)
SAME(LOOKUP_PER_THREAD, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
SAME(ARRAY_LAYERED_OR_CUBE, CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)
SAME(ARRAY_UNBACKED, CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)
SAME(COPY_2D_WIDTH_AT, offsetof(CUDA_MEMCPY2D, WidthInBytes))
SAME(COPY_2D_WIDTH_AT + 8, offsetof(CUDA_MEMCPY2D, Height))
SAME(COPY_3D_WIDTH_AT, offsetof(CUDA_MEMCPY3D, WidthInBytes))
SAME(COPY_3D_WIDTH_AT + 16, offsetof(CUDA_MEMCPY3D, Depth))
SAME(COPY_3D_WIDTH_AT, offsetof(CUDA_MEMCPY3D_PEER, WidthInBytes))
SAME(ALLOC_NODE_BYTES_AT, offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, bytesize))
SAME(ALLOC_NODE_BYTES_AT + 8, offsetof(CUDA_MEM_ALLOC_NODE_PARAMS, dptr))
FIELD(placement, location, CUmemAllocationProp, location.type)
FIELD(placement, device, CUmemAllocationProp, location.id)
FIELD(placement, location, CUmemPoolProps, location.type)
FIELD(placement, device, CUDA_MEM_ALLOC_NODE_PARAMS, poolProps.location.id)
FIELD(array_2d, width, CUDA_ARRAY_DESCRIPTOR, Width)
FIELD(array_2d, height, CUDA_ARRAY_DESCRIPTOR, Height)
FIELD(array_2d, format, CUDA_ARRAY_DESCRIPTOR, Format)
FIELD(array_2d, channels, CUDA_ARRAY_DESCRIPTOR, NumChannels)
FIELD(array_3d, width, CUDA_ARRAY3D_DESCRIPTOR, Width)
FIELD(array_3d, height, CUDA_ARRAY3D_DESCRIPTOR, Height)
FIELD(array_3d, depth, CUDA_ARRAY3D_DESCRIPTOR, Depth)
FIELD(array_3d, format, CUDA_ARRAY3D_DESCRIPTOR, Format)
FIELD(array_3d, channels, CUDA_ARRAY3D_DESCRIPTOR, NumChannels)
FIELD(array_3d, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags)

SAME(TABLE_CALLBACKS, NVTX_ETID_CALLBACKS)
SAME(MODULE_CORE, NVTX_CB_MODULE_CORE)
SAME(MODULE_DOMAINS, NVTX_CB_MODULE_CORE2)
SAME(MESSAGE_WIDE, NVTX_MESSAGE_TYPE_UNICODE)
SAME(NO_NESTING, NVTX_NO_PUSH_POP_TRACKING)
SAME(DOMAIN_REGISTER_STRING, NVTX_CBID_CORE2_DomainRegisterStringA)
SAME(DOMAIN_CREATE, NVTX_CBID_CORE2_DomainCreateA)
SAME(DOMAIN_MARK_EX, NVTX_CBID_CORE2_DomainMarkEx)
SAME(CORE_MARK_EX, NVTX_CBID_CORE_MarkEx)
SAME(sizeof(struct nvtx_attributes), sizeof(nvtxEventAttributes_t))
FIELD(nvtx_attributes, size, nvtxEventAttributes_t, size)
FIELD(nvtx_attributes, message_type, nvtxEventAttributes_t, messageType)
FIELD(nvtx_attributes, message, nvtxEventAttributes_t, message)
FIELD(nvtx_callbacks, module_table, NvtxExportTableCallbacks, GetModuleFunctionTable)

// Each hooked symbol has the signature of the version that its row names.
#define HOOK(name, suffix, since, ...)                                                                       \
    _Static_assert(__builtin_types_compatible_p(__typeof__(&name##suffix), PFN_##name##_v##since),           \
                   #name #suffix);
#define STREAMED(name, suffix, per_thread, since, ...)                                                       \
    HOOK(name, suffix, since) SAME(sizeof &name##suffix##per_thread, 8)
#include "../src/cuda/hooks.def"

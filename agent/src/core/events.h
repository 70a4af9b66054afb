// Code generated from internal/trace/event/schema. DO NOT EDIT.
// clang-format off
#pragma once
#include <stdint.h>

enum event {
    EVENT_PROCESS = 1,
    EVENT_MODULE = 2,
    EVENT_CALL_STACK = 3,
    EVENT_DEVICE = 4,
    EVENT_CONTEXT = 5,
    EVENT_CONTEXT_END = 6,
    EVENT_ALLOC = 7,
    EVENT_FREE = 8,
    EVENT_FREE_FAILED = 9,
    EVENT_MAP = 10,
    EVENT_UNMAP = 11,
    EVENT_RETAIN = 12,
    EVENT_CALL = 13,
    EVENT_READING = 14,
    EVENT_NEIGHBOR = 15,
    EVENT_FAILURE = 16,
    EVENT_EXIT = 17,
    EVENT_PYTHON_FRAME = 18,
    EVENT_TENSOR = 19,
    EVENT_MARK = 20,
    EVENT_NOTE = 21,
    EVENT_GUARD = 22,
    EVENT_FAULT = 23,
    EVENT_COMMIT = 24,
    EVENT_LEASE = 25,
    EVENT_SEGMENT = 26,
    EVENT_RELEASE = 27,
    EVENT_SETTINGS = 28,
    EVENT_FRACTION = 29,
    EVENT_AUTOGRAD = 30,
    EVENT_SHARE = 31,
    EVENT_EMPTY_CACHE = 32,
    EVENT_PRECISION = 33,
    EVENT_SURVEY = 34,
    EVENT_HOLDER = 35,
    EVENT_SPILL = 36,
    EVENT_EARLIER = 37,
    EVENT_POOL_LIMIT = 38,
    EVENT_RANK = 39,
    EVENT_ATTACH = 40,
    EVENT_CELL = 41,
};

enum kind {
    KIND_LINEAR = 1,
    KIND_PITCHED = 2,
    KIND_MANAGED = 3,
    KIND_ARRAY = 4,
    KIND_ASYNC = 5,
    KIND_VIRTUAL = 6,
    KIND_GRAPH = 7,
    KIND_PINNED = 8,
    KIND_IMPORTED = 9,
    KIND_SUBALLOCATED = 10,
    KIND_BUFFER = 11,
    KIND_IMAGE = 12,
    KIND_SVM = 13,
    KIND_UNCOMMITTED = 14,
    KIND_SPILLED = 15,
};

enum cause {
    CAUSE_NONE = 0,
    CAUSE_ARRAY = 1,
    CAUSE_STREAM = 2,
    CAUSE_CODE = 3,
    CAUSE_LAUNCH = 4,
    CAUSE_LIMIT = 5,
    CAUSE_CONTEXT = 6,
    CAUSE_TENSOR = 7,
    CAUSE_GUARD = 8,
};

enum api {
    API_CUDA = 1,
    API_OPENCL = 2,
    API_UNSEEN = 3,
};

enum allocator {
    ALLOCATOR_NONE = 0,
    ALLOCATOR_PYTORCH = 1,
    ALLOCATOR_JAX = 2,
    ALLOCATOR_CU_PY = 3,
};

enum mark {
    MARK_POINT = 0,
    MARK_BEGIN = 1,
    MARK_END = 2,
};

enum fault {
    FAULT_OVERRUN = 1,
    FAULT_UNDERRUN = 2,
    FAULT_DOUBLE_FREE = 3,
    FAULT_INTERIOR_FREE = 4,
};

enum release {
    RELEASE_COLLECTED = 1,
    RELEASE_DEFERRED = 2,
    RELEASE_COMPLETED = 3,
};

enum counter {
    COUNTER_COMMITTED = 0,
    COUNTER_STOPPED = 1,
    COUNTER_LAUNCHES = 2,
    COUNTER_TO_DEVICE = 3,
    COUNTER_TO_HOST = 4,
    COUNTER_OTHER_COPIES = 5,
};

enum status {
    STATUS_IN_COMMAND = 0,
    STATUS_IN_CHILD = 1,
    STATUS_DRIVER = 2,
    STATUS_LOST = 3,
    STATUS_OTHER_USER = 4,
    STATUS_ATTACHED = 5,
    STATUS_DETACHED = 6,
};

enum {
    NO_DEVICE = 255,
    MAX_DEVICES = 64,
    MAX_ZONE_BYTES = 65536,
    HANDLE_TEMPORARIES = 1,
    HANDLE_OVERHEAD = 3,
    SEGMENT_BYTES = 1048576,
    HEAD_BYTES = 4096,
    TALLY_BYTES = 8192,
};

struct PROCESS_fields { uint64_t pid, parent; };
#define PROCESS_unknown UINT64_MAX, UINT64_MAX
struct MODULE_fields { uint64_t bias, start, end, file_bytes, modified; };
#define MODULE_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct CALL_STACK_fields { uint64_t native_frames; };
#define CALL_STACK_unknown UINT64_MAX
struct DEVICE_fields { uint64_t device, index, total_bytes, capability, threads, compute_units, integrated, api; };
#define DEVICE_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct CONTEXT_fields { uint64_t handle, device, earlier, stack_limit; };
#define CONTEXT_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct CONTEXT_END_fields { uint64_t handle; };
#define CONTEXT_END_unknown UINT64_MAX
struct ALLOC_fields { uint64_t id, bytes, kind, device, context, launches, front_bytes, back_bytes, allocator; };
#define ALLOC_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct FREE_fields { uint64_t id, launches, bytes, device; };
#define FREE_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct FREE_FAILED_fields { uint64_t id; };
#define FREE_FAILED_unknown UINT64_MAX
struct MAP_fields { uint64_t address, bytes, id; };
#define MAP_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct UNMAP_fields { uint64_t address, bytes, launches; };
#define UNMAP_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct RETAIN_fields { uint64_t id; };
#define RETAIN_unknown UINT64_MAX
struct CALL_fields { uint64_t cause, context, result, stack_limit, heap_limit, launches, kernel_runs, frame; };
#define CALL_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct READING_fields { uint64_t device, process_bytes, pool_bytes, free_bytes; };
#define READING_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct NEIGHBOR_fields { uint64_t device, pid, bytes; };
#define NEIGHBOR_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct FAILURE_fields { uint64_t result, device, cause, requested_bytes, free_bytes, frame, stack_limit, launches, object, lease_free_bytes; };
#define FAILURE_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct EXIT_fields { uint64_t status; };
#define EXIT_unknown UINT64_MAX
struct PYTHON_FRAME_fields { uint64_t id, line; };
#define PYTHON_FRAME_unknown UINT64_MAX, UINT64_MAX
struct TENSOR_fields { uint64_t address, change, allocated_bytes, reserved_bytes, device, launches, allocator, requested_bytes, stream, pool; };
#define TENSOR_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct MARK_fields { uint64_t type, range, launches; };
#define MARK_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct GUARD_fields { uint64_t front_bytes, back_bytes, every_launch; };
#define GUARD_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct FAULT_fields { uint64_t type, id, bytes, device, serial, site, freed, first_offset, last_offset, changed_bytes, launches, kernels; };
#define FAULT_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct COMMIT_fields { uint64_t id, device, launches; };
#define COMMIT_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct LEASE_fields { uint64_t device, bytes; };
#define LEASE_unknown UINT64_MAX, UINT64_MAX
struct SEGMENT_fields { uint64_t address, bytes, device, stream, pool; };
#define SEGMENT_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX
struct RELEASE_fields { uint64_t address, type; };
#define RELEASE_unknown UINT64_MAX, UINT64_MAX
struct FRACTION_fields { uint64_t device, billionths; };
#define FRACTION_unknown UINT64_MAX, UINT64_MAX
struct AUTOGRAD_fields { uint64_t grad_mode, nodes; };
#define AUTOGRAD_unknown UINT64_MAX, UINT64_MAX
struct SHARE_fields { uint64_t id; };
#define SHARE_unknown UINT64_MAX
struct EMPTY_CACHE_fields { uint64_t pool; };
#define EMPTY_CACHE_unknown UINT64_MAX
struct PRECISION_fields { uint64_t half; };
#define PRECISION_unknown UINT64_MAX
struct SURVEY_fields { uint64_t finished, nanos; };
#define SURVEY_unknown UINT64_MAX, UINT64_MAX
struct HOLDER_fields { uint64_t address, graph_nodes, cycle; };
#define HOLDER_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct SPILL_fields { uint64_t bytes; };
#define SPILL_unknown UINT64_MAX
struct EARLIER_fields { uint64_t listed; };
#define EARLIER_unknown UINT64_MAX
struct POOL_LIMIT_fields { uint64_t device, allocator, bytes; };
#define POOL_LIMIT_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct RANK_fields { uint64_t rank, ranks, local_ranks; };
#define RANK_unknown UINT64_MAX, UINT64_MAX, UINT64_MAX
struct CELL_fields { uint64_t number; };
#define CELL_unknown UINT64_MAX

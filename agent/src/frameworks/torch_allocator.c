// What PyTorch's allocator doesn't tell its profiler: requests, pools, deferred frees and settings.
//
// Its own trackers are told of all this, but one would cost half as much again as the rest of tracing. So the
// methods that allocate are wrapped, and a tracker is attached only once the program has a private pool, or
// uses a block on a second stream. Where the methods aren't found, the profiler's hooks work alone.
#include "frameworks.h"
#include <stdio.h>

// The start of a TraceEntry. Before the pool's id was added, a reading of a clock lay there.
typedef struct {
    int32_t action;
    int8_t device;
    word address, context[2], stream, bytes, pool[2];
} trace_entry;

enum { TRACE_ALLOC, TRACE_FREE_REQUESTED, TRACE_FREE_COMPLETED, TRACE_SEGMENT_ALLOC, TRACE_SEGMENT_MAP = 5 };

// libstdc++'s std::function.
typedef struct {
    word state[2];
    bool (*manage)(word *to, const word *from, int operation);
    void (*invoke)(const word *state, const trace_entry *);
} std_function;

// c10::DataPtr, which is returned in memory, and c10::cuda::CUDAStream, whose id is 0 for the default.
typedef struct {
    word words[4];
} data_pointer;
typedef struct {
    word device, id;
} cuda_stream;

enum {
    INIT,
    SET_FRACTION,
    ALLOCATE,
    RAW_ALLOC,
    RAW_ALLOC_ON,
    RECORD_STREAM,
    BEGIN_POOL,
    EMPTY_CACHE,
    EMPTY_POOL,
    ATTACH,
    METHOD_COUNT
};
static torch_method methods[METHOD_COUNT];
#define REAL(method, wrapper) ((typeof(wrapper) *)methods[method].real)

static cuda_stream (*current_stream)(int8_t device);
static word (*handle_of)(const cuda_stream *);
static _Atomic bool other_streams;

// A request, and what a tracker is told of its block, come just before the profiler is told, on one thread.
static THREAD_LOCAL struct {
    word made, freeing;
    request request; // whose stream is UNKNOWN for the current one
} latest_block;

static word pool_of(const word id[2]) {
    enum { MOST_POOLS = 1 << 24 };
    return id[0] > MOST_POOLS ? 0 : id[0] << 32 | (uint32_t)id[1];
}

static OUT_OF_LINE void log_entry(const trace_entry *e) {
    int error_number;
    if (!enter(&error_number))
        return;
    if (e->action == TRACE_FREE_COMPLETED)
        LOG(RELEASE, 0, .address = e->address, .type = RELEASE_COMPLETED);
    else if (e->action == TRACE_SEGMENT_ALLOC || e->action == TRACE_SEGMENT_MAP)
        LOG(SEGMENT, 0, .address = e->address, .bytes = e->bytes, .device = e->device, .stream = e->stream,
            .pool = pool_of(e->pool));
    leave(error_number);
}

static void track(const word *state, const trace_entry *e) {
    (void)state;
    if (e->action == TRACE_ALLOC) {
        latest_block.made = e->address;
        latest_block.request = (request){e->bytes, e->stream, pool_of(e->pool)};
    } else if (e->action == TRACE_FREE_REQUESTED) {
        latest_block.freeing = e->address;
    } else if (e->action == TRACE_FREE_COMPLETED && e->address == latest_block.freeing) {
        latest_block.freeing = 0;
    } else {
        log_entry(e);
    }
}

// Each stream has its own segments. So until one is made on another, all requests are on the default.
static OUT_OF_LINE word stream_in_use(int device) {
    cuda_stream stream = current_stream(device);
    if (stream.id == 0)
        return 0;
    other_streams = true;
    return handle_of(&stream);
}

request take_request(word address, word block_bytes, int device) {
    request r = latest_block.request;
    // A layout that had changed wouldn't agree with what the profiler is told.
    bool agrees = r.bytes - 1 < block_bytes && (!latest_block.made || latest_block.made == address);
    latest_block.made = latest_block.request.bytes = 0;
    if (!agrees)
        return (request){UNKNOWN, 0, 0};
    if (r.stream == UNKNOWN)
        r.stream = made_buffer || other_streams ? stream_in_use(device) : 0;
    made_buffer = false;
    return r;
}

static data_pointer allocate_tensor(void *allocator, word bytes) {
    latest_block.request = (request){bytes, UNKNOWN, 0};
    return REAL(ALLOCATE, allocate_tensor)(allocator, bytes);
}

static void *raw_alloc(void *allocator, word bytes) {
    latest_block.request = (request){bytes, UNKNOWN, 0};
    return REAL(RAW_ALLOC, raw_alloc)(allocator, bytes);
}

static void *raw_alloc_on(void *allocator, word bytes, word stream) {
    latest_block.request = (request){bytes, stream, 0};
    if (stream)
        other_streams = true;
    return REAL(RAW_ALLOC_ON, raw_alloc_on)(allocator, bytes, stream);
}

bool take_deferral(word address) {
    bool deferred = latest_block.freeing == address;
    latest_block.freeing = 0;
    return deferred;
}

// The tracker has no state to copy or destroy, and no type to give.
static bool manage_nothing(word *to, const word *from, int operation) {
    (void)from, (void)operation;
    *to = 0;
    return false;
}

// It takes every device's lock, so it mustn't run within the allocator.
static void attach_tracker(void *allocator) {
    static _Atomic bool tracking;
    if (tracking || !log_wanted() || atomic_exchange(&tracking, true))
        return;
    void (*attach)(void *, std_function *) = methods[ATTACH].real;
    int error_number;
    if (attach) {
        attach(allocator, &(std_function){{0}, manage_nothing, track});
    } else if (enter(&error_number)) {
        log_note("This PyTorch doesn't tell of private pools or deferred frees, as 2.2 and later do.");
        leave(error_number);
    }
}

static word record_stream(PARAMETERS) {
    attach_tracker((void *)a);
    return REAL(RECORD_STREAM, record_stream)(ARGUMENTS);
}

static word begin_pool(PARAMETERS) {
    attach_tracker((void *)a);
    return REAL(BEGIN_POOL, begin_pool)(ARGUMENTS);
}

// Settings are read as PyTorch loads, but a process that never uses a GPU must not start a stream for them.
static char settings_text[1024];
static _Atomic bool settings_parsed, allocator_started;

static void log_settings(const char *text) {
    int error_number;
    if (enter(&error_number)) {
        log_event(0, EVENT_SETTINGS, NULL, 0, TEXT(text));
        leave(error_number);
    }
}

void settings_changed(const char *text) {
    if (allocator_started) {
        log_settings(text);
    } else {
        snprintf(settings_text, sizeof settings_text, "%s", text);
        settings_parsed = true;
    }
}

static void init_allocator(void *allocator, int device_count) {
    REAL(INIT, init_allocator)(allocator, device_count);
    if (atomic_exchange(&allocator_started, true) && !attached)
        return;
    const char *text = settings_parsed ? settings_text : getenv("PYTORCH_CUDA_ALLOC_CONF");
    log_settings(text ? text : "");
}

void allocator_attach(void) { allocator_started = other_streams = true; }

static void log_emptying(word pool) {
    int error_number;
    if (allocator_started && enter(&error_number)) {
        LOG(EMPTY_CACHE, 0, .pool = pool);
        leave(error_number);
    }
}

static void empty_cache(void *allocator) {
    log_emptying(0);
    REAL(EMPTY_CACHE, empty_cache)(allocator);
}

// Later versions take a pool's id, which is two words, and 0 for the whole cache.
static void empty_pool(void *allocator, word first, word second) {
    log_emptying(pool_of((word[]){first, second}));
    REAL(EMPTY_POOL, empty_pool)(allocator, first, second);
}

static void set_memory_fraction(void *allocator, double fraction, int device) {
    REAL(SET_FRACTION, set_memory_fraction)(allocator, fraction, device);
    int error_number;
    if (enter(&error_number)) {
        LOG(FRACTION, 0, .device = (uint8_t)device, .billionths = fraction * 1e9);
        leave(error_number);
    }
}

static torch_method methods[METHOD_COUNT] = {
    [INIT] = {"4initEi", init_allocator, NULL},
    [SET_FRACTION] = {"17setMemoryFractionEd[ai]", set_memory_fraction, NULL},
    [ALLOCATE] = {"8allocateEm", allocate_tensor, NULL},
    [RAW_ALLOC] = {"9raw_allocEm", raw_alloc, NULL},
    [RAW_ALLOC_ON] = {"21raw_alloc_with_streamEmP11CUstream_st", raw_alloc_on, NULL},
    [RECORD_STREAM] = {"12recordStreamERKNS_7DataPtrENS0_10CUDAStreamE", record_stream, NULL},
    [BEGIN_POOL] = {"[12]?beginAllocate*ToPoolE[ai]*", begin_pool, NULL},
    [EMPTY_CACHE] = {"10emptyCacheEv", empty_cache, NULL},
    [EMPTY_POOL] = {"10emptyCacheESt4pairIyyE", empty_pool, NULL},
    [ATTACH] = {"27attachAllocatorTraceTrackerESt8functionIFvRK*10TraceEntryEEE", NULL, NULL},
};

void watch_allocator(const module *m) {
    static bool seen;
    if (seen)
        return;
    seen = true;
    current_stream = module_function(m, "_ZN3c104cuda20getCurrentCUDAStreamEa");
    handle_of = module_function(m, "_ZNK3c104cuda10CUDAStream6streamEv");
    if (current_stream && handle_of)
        wrap_methods(m, methods, METHOD_COUNT);
}

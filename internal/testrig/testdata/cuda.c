// A fake libcuda.so.1 that charges its process as an H100 does. A kernel's handle points to a struct kernel.
// Every call sets errno to EDOM, so that tests can see it come through.
#include "machine.h"
#include <errno.h>
#include <pthread.h>

#define MIB (1ll << 20)
#define PAGE (2 * MIB)
#define UP(n, unit) (((n) + (unit) - 1) / (unit) * (unit))
#define DONE(result) (errno = EDOM, result)

enum {
    INVALID = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    NO_CONTEXT = 201,
    NOT_FOUND = 500,
    INVALIDATED = 901
};
typedef uint64_t word;

struct kernel {
    const char *name;
    int frame, extra;
    long long code_bytes;
};

static struct context {
    long long references, stack, extra, pool, held, async, reserved;
} contexts[MAX_DEVICES];

// A block is whole pages. Small buffers share one.
static struct block {
    word address;
    long long bytes, packed, users;
    struct context *owner;
    long long length;
    enum { ON_DEVICE, MANAGED, ON_HOST } home;
} blocks[4096];

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local struct context *current;
static _Thread_local int capture_mode;
static _Atomic int capturing;
static word next_address = 0x7f0000000000;

static long ordinal(struct context *c) { return c - contexts; }

// CUDA_VISIBLE_DEVICES may hold one of the fake UUIDs.
static long physical(long device) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && strncmp(visible, "GPU-a", 5) == 0 ? strtol(visible + 5, NULL, 16) : device;
}

static long long free_on(long device) {
    line d = nth_line("gpu", physical(device));
    return total_of(d) - reserved_of(d) - used_on(physical(device), d);
}

static int charge_for(struct context *c, long long bytes) {
    static int file, owner;
    char path[4096], name[32];
    pthread_mutex_lock(&lock);
    int all = open(beside_library(path, "dev"), O_RDONLY | O_CLOEXEC);
    flock(all, LOCK_EX); // one process at a time, as in the kernel
    int fits = bytes <= 0 || bytes + PAGE <= free_on(ordinal(c));
    if (owner != getpid()) {
        snprintf(name, sizeof name, "charges/%d", owner = getpid());
        flock(file = open(beside_library(path, name), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), LOCK_EX);
    }
    c->held += fits ? bytes : 0;
    if (pwrite(file, &c->held, 8, 8 * physical(ordinal(c))) != 8)
        abort();
    close(all);
    pthread_mutex_unlock(&lock);
    return DONE(fits ? 0 : OUT_OF_MEMORY);
}

static int resize_pool(struct context *c, long long stack, long long extra) {
    long long pool = UP((UP(stack, 16) + extra) * 132 * 2048, PAGE);
    if (pool == c->pool)
        return DONE(0);
    charge_for(c, -c->pool);
    c->pool = 0;
    if (charge_for(c, pool))
        return OUT_OF_MEMORY;
    c->pool = pool, c->stack = stack, c->extra = extra;
    return 0;
}

static _Atomic int started;

int cuInit(unsigned flags) {
    started = 1;
    return DONE(flags ? INVALID : nth_line("gpu", 0).text[0] ? 0 : NO_DEVICE);
}

int cuDeviceGet(int *out, int device) { return *out = device, 0; }

int cuDeviceGetCount(int *out) {
    for (*out = 0; nth_line("gpu", *out).text[0];)
        ++*out;
    return 0;
}

int cuDevicePrimaryCtxRetain(struct context **out, int device) {
    struct context *c = *out = &contexts[device];
    if (c->references == 0 && (charge_for(c, 104 * MIB) || resize_pool(c, 1024, 576)))
        return OUT_OF_MEMORY;
    c->references++;
    return DONE(0);
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    struct context *c = &contexts[device];
    if (--c->references == 0) {
        charge_for(c, -c->held);
        *c = (struct context){0};
        for (struct block *b = blocks; b < blocks + 4096; b++)
            if (b->owner == c)
                *b = (struct block){0};
    }
    return DONE(0);
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    return *flags = 0, *active = contexts[device].references > 0, 0;
}
int cuCtxSetCurrent(struct context *c) { return current = c, 0; }
int cuCtxGetCurrent(struct context **out) { return *out = current, 0; }
int cuCtxGetDevice(int *out) { return current ? *out = ordinal(current), 0 : NO_CONTEXT; }
int cuCtxGetLimit(size_t *out, int which) { return *out = which == 0 ? current->stack : 8 * MIB, 0; }
int cuCtxSetLimit(int which, size_t value) {
    return which == 0 ? resize_pool(current, value, current->extra) : 0;
}
int cuDeviceGetName(char *out, int room, int device) {
    return text(nth_line("gpu", physical(device)), "name", "NVIDIA_H100_80GB_HBM3", out, room), 0;
}
int cuDeviceGetAttribute(int *out, int which) {
    if (which == 18)
        return *out = number(nth_line("gpu", 0), "integrated", 0), 0;
    return *out = which == 16 ? 132 : which == 39 ? 2048 : which == 75 ? 9 : 0, 0;
}
int cuDeviceGetUuid(uint8_t out[16], int device) {
    return memset(out, 0, 16), out[0] = 0xa0, out[3] = physical(device), 0;
}

int cuDeviceTotalMem_v2(size_t *out, int device) {
    line d = nth_line("gpu", physical(device));
    *out = total_of(d) - reserved_of(d);
    return DONE(0);
}

int cuMemGetInfo_v2(size_t *free, size_t *total) {
    *free = free_on(ordinal(current));
    return cuDeviceTotalMem_v2(total, ordinal(current));
}

static int take(word *out, long long bytes, long long charged) {
    struct block *b = blocks;
    int small = charged && bytes <= MIB, result = 0;
    pthread_mutex_lock(&lock);
    while (b < blocks + 4096 && !(small && b->owner == current && b->packed && b->packed + bytes <= PAGE))
        b++;
    if (b == blocks + 4096 && (result = charge_for(current, UP(charged, PAGE))) == 0) {
        for (b = blocks; b->owner;)
            b++;
        *b = (struct block){next_address, UP(charged, PAGE), 0, 0, current, bytes, ON_DEVICE};
        next_address += UP(bytes, PAGE);
    }
    if (result == 0) {
        *out = b->address + b->packed;
        b->packed += small ? UP(bytes, 512) : 0;
        b->users++;
    }
    pthread_mutex_unlock(&lock);
    return DONE(result);
}

static struct block *block_of(word address) {
    for (struct block *b = blocks; b < blocks + 4096; b++)
        if (b->owner && (b->address == address || (address > b->address && address < b->address + b->packed)))
            return b;
    return NULL;
}

static int give(word address) {
    pthread_mutex_lock(&lock);
    struct block *b = block_of(address);
    if (b && --b->users == 0) {
        charge_for(b->owner, -b->bytes);
        *b = (struct block){0};
    }
    pthread_mutex_unlock(&lock);
    return DONE(b || !address ? 0 : INVALID);
}

int cuMemAlloc_v2(word *out, size_t bytes) {
    return !current ? DONE(NO_CONTEXT) : !out || !bytes ? DONE(INVALID) : take(out, bytes, bytes);
}
int cuMemAllocPitch_v2(word *out, size_t *pitch, size_t width, size_t height) {
    return cuMemAlloc_v2(out, (*pitch = UP(width, 512)) * height);
}
int cuMemAllocManaged(word *out, size_t bytes) {
    return take(out, bytes, 0), block_of(*out)->home = MANAGED, 0;
}
int cuMemHostAlloc(word *out, size_t bytes) { return take(out, bytes, 0), block_of(*out)->home = ON_HOST, 0; }
int cuMemFree_v2(word address) { return capturing ? DONE(900) : give(address); }
int cuMemFreeHost(word address) { return give(address); }
// What is imported is always one page.
int cuIpcOpenMemHandle_v2(word *out) { return take(out, PAGE, 0); }
int cuIpcCloseMemHandle(word address) { return give(address); }
int cuMemGetAddressRange_v2(word *base, size_t *bytes, word address) {
    struct block *b = block_of(address);
    return *base = address, *bytes = b ? b->length : PAGE, 0;
}
int cuArrayCreate_v2(word *out, size_t *extent) { return take(out, 2 * PAGE, 4 * extent[0] * extent[1] + 1); }
int cuArrayDestroy(word array) { return give(array); }
int cuMemCreate(word *handle, size_t bytes, const int *properties) {
    return take(handle, bytes, properties[2] == 1 ? bytes : 0);
}
int cuMemRelease(word handle) { return give(handle); }

// One mapping at a time.
static word mapped;
int cuMemMap(word address, size_t bytes, size_t offset, word handle) {
    return block_of(mapped = handle)->users++, !address || !bytes || offset;
}
int cuMemUnmap(void) { return give(mapped); }

// An async buffer's size is in its address.
int cuMemAllocAsync(word *out, long long bytes) {
    static _Atomic word count;
    long long more = capturing ? 0 : UP(current->async + bytes, 32 * MIB) - current->reserved;
    if (more > 0 && charge_for(current, more))
        return OUT_OF_MEMORY;
    current->reserved += more > 0 ? more : 0;
    current->async += capturing ? 0 : bytes;
    *out = ++count << 40 | bytes;
    return DONE(0);
}

// Pools of host or managed memory, which no device charges for.
static struct context other_pools[2];

int cuMemGetDefaultMemPool(struct context **out, const int *location, int type) {
    *out = type == 2 ? &other_pools[0] : location[0] != 1 ? &other_pools[1] : &contexts[location[1]];
    return DONE(0);
}

int cuMemPoolCreate(struct context **out, const int *properties) {
    return cuMemGetDefaultMemPool(out, properties + 2, properties[0]);
}

int cuMemAllocFromPoolAsync(word *out, long long bytes, struct context *pool) {
    if (pool == current)
        return cuMemAllocAsync(out, bytes);
    pool->reserved += bytes;
    return take(out, bytes, 0);
}

// A node's type comes first, and an allocation's size and address are its words 15 and 16.
int cuGraphAddNode_v2(word *node, word graph, word after, word edges, word count, word *details) {
    if ((int)details[0] == 10)
        details[16] = 1ull << 45;
    return *node = 1, DONE(graph + after + edges + count ? INVALID : 0);
}

int cuMemFreeAsync(word address) { return current->async -= address & ((1ll << 40) - 1), DONE(0); }

int cuCtxSynchronize(void) {
    long long spare = current->reserved - UP(current->async, 32 * MIB);
    current->reserved -= spare;
    return charge_for(current, -spare);
}

int cuDeviceGetDefaultMemPool(struct context **out, int device) { return *out = &contexts[device], 0; }
int cuStreamBeginCapture_v2(void) {
    capturing = 1;
    return DONE(0);
}
int cuStreamIsCapturing(word stream, int *status) { return *status = capturing && stream, 0; }
int cuStreamEndCapture(void) {
    return DONE(__atomic_exchange_n((int *)&capturing, 0, __ATOMIC_SEQ_CST) == 1 ? 0 : INVALIDATED);
}

int cuMemPoolGetAttribute(struct context *c, int which, word *out) {
    if (capturing && capture_mode != 2)
        capturing = 2;
    *out = which == 5 ? c->reserved : which == 7 ? c->async : 0;
    return 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    int old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return 0;
}

int cuStreamCreate(word *out) { return *out = 7, charge_for(current, PAGE); }
int cuMemcpyHtoD_v2(void) { return DONE(0); }
int cuFuncGetName(const char **out, struct kernel *k) { return *out = k->name, 0; }

static void load_lazily(struct kernel *k) {
    if (k->code_bytes)
        charge_for(current, k->code_bytes);
    k->code_bytes = 0;
}

int cuFuncGetAttribute(int *out, int which, struct kernel *k) {
    load_lazily(k);
    return *out = which == 3 ? k->frame : 0, 0;
}

int cuLaunchKernel(struct kernel *k, int x, int y, int z, int bx, int by, int bz, int shared, word stream,
                   void *arguments, void *last) {
    if (x + y + z + bx + by + bz + shared != 28 || stream != 8 || arguments != k || last != k)
        abort(); // an argument was lost on the way
    load_lazily(k);
    if (capturing)
        return 0;
    struct context *c = current;
    return resize_pool(c, k->frame > c->stack ? k->frame : c->stack,
                       k->extra > c->extra ? k->extra : c->extra);
}

// Stands for the driver's private calls, which nobody can wrap.
int cuPrivateTake(long long bytes) { return charge_for(current, bytes); }

// Stands for a version that is newer than the agent, with other arguments.
static int alloc_of_the_future(size_t bytes, word *out) { return take(out, bytes, bytes); }

int cuGetProcAddress_v2(const char *name, void **out, int version) {
    char path[4096], newest[128];
    void *self = dlopen(beside_library(path, "libcuda.so.1"), RTLD_LAZY | RTLD_NOLOAD);
    snprintf(newest, sizeof newest, "%s_v2", name);
    *out = dlsym(self, newest);
    *out = *out ? *out : dlsym(self, name);
    if (version >= 99000 && strcmp(name, "cuMemAlloc") == 0)
        *out = alloc_of_the_future;
    return *out ? 0 : NOT_FOUND;
}

#include "cuda_pointers.h"

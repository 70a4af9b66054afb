// trace --spill: serves from pinned host memory what the card refuses. Kernels reach that over the bus.
// Managed memory is never used, because asking for more of it than is free can hang the GPU.
#include "driver.h"
#include <dlfcn.h>

// This much of the card is kept for kernels' code and stacks, which can't be spilled.
enum { KEPT_FREE_BYTES = 192 << 20, PITCH_BYTES = 512, MOST_NODES = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// By a spilled buffer's id: its size, and its context or, for a handle, its count of references and mappings.
static table sizes, contexts, references;
// Spilled handles, by the addresses that they are mapped at.
static table mappings;
static _Atomic bool begun;

bool can_spill(const call *c) {
    handler *handle = c->hook->handle;
    return handle == on_alloc || handle == on_virtual_create || (handle == on_alloc_async && !captures_open);
}

// Asking the card takes longer than a small allocation does. So half of the room that it last had can be
// taken without asking again, for a short time. The other half is for what is taken in other ways meanwhile.
static bool has_room(int device, word bytes) {
    enum { TRUSTED_NANOS = 50000000 };
    static struct {
        word bytes, until;
    } budgets[MAX_DEVICES];
    word now = now_ns();
    pthread_mutex_lock(&lock);
    word left = now < budgets[device].until ? budgets[device].bytes : 0;
    bool covered = left > PAGE_BYTES && bytes <= left - PAGE_BYTES;
    budgets[device].bytes = covered ? left - PAGE_BYTES - bytes : 0;
    pthread_mutex_unlock(&lock);
    if (covered)
        return true;
    word free = free_bytes(device);
    if (free < KEPT_FREE_BYTES || free - KEPT_FREE_BYTES < bytes)
        return false;
    pthread_mutex_lock(&lock);
    budgets[device].bytes = (free - KEPT_FREE_BYTES - bytes) / 2;
    budgets[device].until = now + TRUSTED_NANOS;
    pthread_mutex_unlock(&lock);
    return true;
}

bool would_fill_card(const call *c, int device, word bytes) {
    device = device == CURRENT_DEVICE ? current_device() : device;
    // A pool serves most of its requests from what it has, far faster than the card can be asked.
    if (c->hook->handle == on_alloc_async && (!begun || pool_spare_bytes(device) >= bytes))
        return false;
    return meet_device(device) && !has_room(device, bytes) && spill_has_room(bytes);
}

// PyTorch and CuPy answer a refusal by giving back their caches and asking again, except while a graph is
// captured. PyTorch's cudaMallocAsync backend doesn't.
static bool caller_retries(const call *c) {
    enum { NEAREST = 24 };
    word addresses[MAX_NATIVE];
    const word *places[MAX_NATIVE];
    size_t count = captures_open || !loader_is_usable() ? 0 : unwind(addresses, places);
    for (size_t i = 0; i < count && i < NEAREST; i++) {
        Dl_info found;
        if (dladdr((void *)addresses[i], &found) && found.dli_fname &&
            ((strstr(found.dli_fname, "/libc10_cuda") && c->hook->handle != on_alloc_async) ||
             strstr(found.dli_fname, "/cupy/cuda/memory")))
            return true;
    }
    return false;
}

static int create_on_node(const call *c, int node) {
    struct allocation_properties properties = *(struct allocation_properties *)c->arg[2];
    properties.where.location = LOCATION_HOST_NODE;
    properties.where.device = node;
    properties.flags = 0;
    if (DRIVER(cuMemCreate, c->arg[0], c->arg[1], (word)&properties, c->arg[3]) == 0)
        return 0;
    properties.where.handle_types = 0; // not every driver can export the host's
    return DRIVER(cuMemCreate, c->arg[0], c->arg[1], (word)&properties, c->arg[3]);
}

// Tries the NUMA node nearest the device first.
static int create_on_host(const call *c) {
    int nearest = 0;
    DRIVER(cuDeviceGetAttribute, (word)&nearest, DEVICE_HOST_NODE, ((struct placement *)c->arg[2])->device);
    int result = create_on_node(c, nearest < 0 ? 0 : nearest);
    for (int node = 0; result != 0 && node < MOST_NODES; node++)
        result = create_on_node(c, node);
    return result;
}

// The lock is held.
static void forget(word id) {
    spill_give_back(table_get(&sizes, id));
    table_remove(&sizes, id);
    table_remove(&contexts, id);
    table_remove(&references, id);
}

// The lock is held.
static void refer(word handle, int change) {
    word count = table_get(&references, handle);
    if (count && count + change == 0)
        forget(handle);
    else if (count)
        table_put(&references, handle, count + change);
}

static word id_made(const call *c) {
    return output(c, 0) | (c->hook->handle == on_virtual_create ? HANDLE_BIT : 0);
}

void spill(call *c, word bytes) {
    // An expandable segment asks a page at a time, so PyTorch's refusal is spent only once it has its tensor.
    bool by_pages = c->hook->handle == on_virtual_create;
    if (c->result == 0)
        refused_once &= by_pages;
    if (c->result != ERROR_OUT_OF_MEMORY)
        return;
    if (!refused_once && caller_retries(c)) {
        refused_once = true;
        return;
    }
    refused_once &= by_pages;
    word pitch = (c->arg[2] + PITCH_BYTES - 1) / PITCH_BYTES * PITCH_BYTES;
    bool pitched = details_of(c)->kind == KIND_PITCHED;
    bytes = pitched ? pitch * c->arg[3] : bytes;
    if (!spill_take(bytes))
        return;
    if (by_pages ? create_on_host(c)
                 : DRIVER(cuMemHostAlloc, c->arg[0], bytes, HOST_PORTABLE | HOST_MAPPED)) {
        spill_give_back(bytes);
        return;
    }
    if (pitched)
        *(word *)c->arg[1] = pitch;
    word context = current_context();
    pthread_mutex_lock(&lock);
    table_put(&sizes, id_made(c), bytes);
    table_put(by_pages ? &references : &contexts, id_made(c), by_pages ? 1 : context);
    pthread_mutex_unlock(&lock);
    begun = true;
    spill_announce();
    c->result = 0;
    log_alloc(c, id_made(c), bytes, KIND_SPILLED,
              by_pages ? ((struct placement *)c->arg[2])->device : current_device());
}

bool free_if_spilled(call *c) {
    word id = c->arg[0], previous;
    if (!begun)
        return false;
    pthread_mutex_lock(&lock);
    word bytes = table_get(&sizes, id), context = table_get(&contexts, id);
    // Waiting for the device would end a graph's capture, so the memory then stays until its context goes.
    bool frees = bytes && !captures_open;
    if (frees)
        forget(id);
    pthread_mutex_unlock(&lock);
    if (!bytes)
        return false;
    LOG(FREE, 0, .id = id, .launches = launches_so_far());
    c->result = 0;
    if (frees) {
        bool pushed = DRIVER(cuCtxPushCurrent_v2, context) == 0;
        DRIVER(cuCtxSynchronize, 0); // a kernel may still be using it
        c->result = DRIVER(cuMemFreeHost, id);
        if (pushed)
            DRIVER(cuCtxPopCurrent_v2, (word)&previous);
    }
    return true;
}

void spill_referred(word handle, int change, word mapped_at) {
    if (!begun)
        return;
    pthread_mutex_lock(&lock);
    if (mapped_at && table_get(&references, handle))
        table_put(&mappings, mapped_at, handle);
    refer(handle, change);
    pthread_mutex_unlock(&lock);
}

// In these two, a removal may move another entry into the slot.

void spill_unmapped(word address, word bytes) {
    if (!begun)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < mappings.capacity; i++)
        while (mappings.slots[i][0] && mappings.slots[i][0] - address < bytes) {
            refer(mappings.slots[i][1], -1);
            table_remove(&mappings, mappings.slots[i][0]);
        }
    pthread_mutex_unlock(&lock);
}

void spill_context_ended(word context) {
    if (!begun)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < contexts.capacity; i++)
        while (contexts.slots[i][0] && contexts.slots[i][1] == context)
            forget(contexts.slots[i][0]);
    pthread_mutex_unlock(&lock);
}

void forget_spills(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    sizes = contexts = references = mappings = (table){0};
    begun = false;
}

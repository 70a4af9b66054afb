// trace --spill: serves from pinned host memory what the card refuses. Kernels reach that over the bus.
// Managed memory is never used, because asking for more of it than is free can hang the GPU.
#include "driver.h"
#include <dlfcn.h>

// Once spilling has begun, this much of the card is kept for kernels' code and stacks, which can't be
// spilled.
enum { KEPT_FREE_BYTES = 192 << 20, PITCH_BYTES = 512 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static table spilled;
static _Atomic bool begun;

bool can_spill(const call *c) {
    handler *handle = c->hook->handle;
    return handle == on_alloc || handle == on_virtual_create || (handle == on_alloc_async && !captures_open);
}

bool would_fill_card(int device, word bytes) {
    word free_now = begun ? free_bytes(device == CURRENT_DEVICE ? current_device() : device) : UNKNOWN;
    return free_now < bytes + KEPT_FREE_BYTES && spill_has_room(bytes);
}

// PyTorch and CuPy answer a refusal by giving back their caches and asking again, except while a graph is
// captured.
static bool caller_retries(void) {
    enum { NEAREST = 24 };
    word addresses[MAX_NATIVE];
    const word *places[MAX_NATIVE];
    size_t count = captures_open || !loader_is_usable() ? 0 : unwind(addresses, places);
    for (size_t i = 0; i < count && i < NEAREST; i++) {
        Dl_info found;
        if (dladdr((void *)addresses[i], &found) && found.dli_fname &&
            (strstr(found.dli_fname, "/libc10_cuda") || strstr(found.dli_fname, "/cupy/cuda/memory")))
            return true;
    }
    return false;
}

static int create_on_host(const call *c) {
    struct allocation_properties properties = *(struct allocation_properties *)c->arg[2];
    int node = 0;
    DRIVER(cuDeviceGetAttribute, (word)&node, DEVICE_HOST_NODE, properties.where.device);
    properties.where.location = LOCATION_HOST_NODE;
    properties.where.device = node < 0 ? 0 : node;
    properties.flags = 0;
    if (DRIVER(cuMemCreate, c->arg[0], c->arg[1], (word)&properties, c->arg[3]) == 0)
        return 0;
    properties.where.handle_types = 0; // not every driver can export the host's
    return DRIVER(cuMemCreate, c->arg[0], c->arg[1], (word)&properties, c->arg[3]);
}

// Returns what was spilled under an id, or 0, and forgets it.
static word forget(word id) {
    if (!begun)
        return 0;
    pthread_mutex_lock(&lock);
    word bytes = table_get(&spilled, id);
    if (bytes)
        table_remove(&spilled, id);
    pthread_mutex_unlock(&lock);
    spill_give_back(bytes);
    return bytes;
}

static word id_made(const call *c) {
    return output(c, 0) | (c->hook->handle == on_virtual_create ? HANDLE_BIT : 0);
}

void spill(call *c, word bytes) {
    // An expandable segment asks a page at a time, so PyTorch's refusal is spent only once it has its tensor.
    bool by_pages = c->hook->handle == on_virtual_create;
    if (c->result == 0) {
        forget(id_made(c)); // one whose context ended
        refused_once &= by_pages;
    }
    if (c->result != ERROR_OUT_OF_MEMORY)
        return;
    if (!refused_once && caller_retries()) {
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
    pthread_mutex_lock(&lock);
    table_put(&spilled, id_made(c), bytes);
    pthread_mutex_unlock(&lock);
    begun = true;
    spill_announce();
    c->result = 0;
    log_alloc(c, id_made(c), bytes, KIND_SPILLED,
              by_pages ? ((struct placement *)c->arg[2])->device : current_device());
}

bool free_if_spilled(call *c) {
    if (!forget(c->arg[0]))
        return false;
    LOG(FREE, 0, .id = c->arg[0], .launches = launches_so_far());
    DRIVER(cuCtxSynchronize, 0); // a kernel may still be using it
    c->result = DRIVER(cuMemFreeHost, c->arg[0]);
    return true;
}

void spilled_handle_released(word id) { forget(id); }

void forget_spills(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    spilled = (table){0};
    begun = false;
}

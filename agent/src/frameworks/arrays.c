// The arrays of JAX's and CuPy's pools, which keep no totals that a hook could be given.
#include "frameworks.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// By the framework's own object: its address or id, and its size with its device.
static table addresses, sizes;
static _Atomic word totals[ALLOCATOR_CU_PY + 1][MAX_DEVICES];

#define ARRAY_FIELDS(bytes)                                                                                  \
    FIELDS(TENSOR, .address = address, .change = (bytes), .allocated_bytes = total, .device = device,        \
           .launches = launches_so_far(), .allocator = allocator)

static void log_array(enum allocator allocator, int device, word address, int64_t change, uint32_t stack) {
    if (!log_lock())
        return;
    word total = totals[allocator][device] += change;
    log_locked(stack, ARRAY_FIELDS(change), NO_TEXT);
    log_unlock();
}

uint32_t array_stack(void) {
    uint32_t stack = 0;
    if (lock_with_stack(false, &stack))
        log_unlock();
    return stack;
}

void array_made(enum allocator allocator, int device, word object, word address, word bytes, uint32_t stack) {
    if (bytes == 0 || bytes >> 56 || (unsigned)device >= MAX_DEVICES)
        return;
    array_freed(allocator, object);
    pthread_mutex_lock(&lock);
    bool kept =
        table_put(&addresses, object, address) && table_put(&sizes, object, bytes * MAX_DEVICES + device);
    pthread_mutex_unlock(&lock);
    if (kept)
        log_array(allocator, device, address, bytes, stack);
}

void array_freed(enum allocator allocator, word object) {
    pthread_mutex_lock(&lock);
    word address = table_get(&addresses, object), size = table_get(&sizes, object);
    table_remove(&addresses, object);
    table_remove(&sizes, object);
    pthread_mutex_unlock(&lock);
    if (!size)
        return;
    if (python_is_collecting())
        LOG(RELEASE, 0, .address = address, .type = RELEASE_COLLECTED);
    log_array(allocator, size % MAX_DEVICES, address, -(int64_t)(size / MAX_DEVICES), 0);
}

word array_bytes(enum allocator allocator, int device) { return totals[allocator][device]; }

void arrays_forked(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    addresses = sizes = (table){0};
    memset((void *)totals, 0, sizeof totals);
}

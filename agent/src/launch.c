// Launches. Only a kernel's first one in a context can move memory, so the rest are just counted.
#include "agent.h"

// Read without a lock. Races and evictions can only make a launch look like a first one.
static struct use {
    _Atomic word key, count;
} uses[1 << 15];
static HOT_DATA _Atomic word generation = 1;
static THREAD_LOCAL word last_count;

HOT_DATA _Atomic int captures_open, contexts_made;

// The step is large, or a new generation with one purpose could give the key of an old one with another.
void forget_kernels(void) { generation += 0x9e3779b97f4a7c15; }

word last_kernel_launches(void) { return last_count; }

// Most programs have one context, and needn't pay for asking which is current.
static word key_of(word handle, word purpose) {
    word key = mix(mix(generation, purpose), handle);
    return RARELY(contexts_made > 1) ? mix(key, current_context()) : key;
}

// Returns the entry for a handle's use in the current context. Its count is 0 the first time.
static struct use *use_of(word handle, word purpose) {
    word key = key_of(handle, purpose);
    struct use *least = NULL;
    for (word i = 0; i < 8; i++) {
        struct use *u = &uses[(key + i) % COUNT(uses)];
        if (u->key == key)
            return u;
        if (!least || u->count < least->count)
            least = u;
    }
    // With no empty slot, evict at random: counts say nothing of entries from earlier generations.
    least = least->count ? &uses[(key + now_ns() % 8) % COUNT(uses)] : least;
    least->count = 0;
    least->key = key;
    return least;
}

static word tally(struct use *u) {
    word count = atomic_load_explicit(&u->count, memory_order_relaxed) + 1;
    atomic_store_explicit(&u->count, count, memory_order_relaxed);
    return count;
}

// Looks only in the first place that use_of would.
static struct use *repeated(word handle, word purpose) {
    word key = key_of(handle, purpose);
    struct use *u = &uses[key % COUNT(uses)];
    return USUALLY(u->key == key && u->count > 0) ? u : NULL;
}

bool is_repeat_use(const hook *h, word handle) { return repeated(handle, (word)h); }

bool count_repeat_launch(word kernel) {
    struct use *u = repeated(kernel, captures_open > 0);
    if (RARELY(!u || guarding))
        return false;
    last_count = tally(u);
    count_up(COUNTER_LAUNCHES, 1);
    return true;
}

bool has_launched(word kernel) { return use_of(kernel, 0)->count > 0; }

void count_launch(word kernel) {
    last_count = tally(use_of(kernel, 0));
    count_up(COUNTER_LAUNCHES, 1);
}

void on_repeat_failed(call *c) {
    count_up(COUNTER_LAUNCHES, -1);
    log_failed_call(c, UNKNOWN);
}

void on_launch(call *c) {
    // A captured launch doesn't run, so it can't stand for the first real one.
    struct use *u = use_of(c->arg[c->hook->parameter], captures_open > 0);
    bool first = u->count == 0;
    if (guarding)
        guard_before_launch(c);
    if (first ? measure(c, CAUSE_LAUNCH, NULL) : forward(c)) {
        last_count = tally(u);
        count_up(COUNTER_LAUNCHES, 1);
        if (guarding)
            guard_after_launch(c, key_of(c->arg[c->hook->parameter], 0));
    } else if (!first) {
        log_failed_call(c, UNKNOWN);
    } else {
        forget_kernels(); // the stack pool may be gone, and any kernel may bring it back
    }
    if (guarding)
        guard_launch_ends();
}

void on_graph_launch(call *c) {
    on_launch(c);
    if (pools_in_use)
        meter_changed(0);
}

void on_first_use(call *c) {
    struct use *u = use_of(c->arg[c->hook->parameter], (word)c->hook);
    if (u->count == 0 ? measure(c, CAUSE_CODE, NULL) : forward(c))
        tally(u);
}

void on_unload(call *c) {
    measure(c, CAUSE_CODE, NULL);
    forget_kernels(); // its handles will be reused
}

void on_capture_begin(call *c) { captures_open += forward(c); }

void on_capture_end(call *c) {
    // A capture that was invalidated ends too, with an error.
    enum { CAPTURE_INVALIDATED = 901, CAPTURE_UNJOINED = 904 };
    if (forward(c) || c->result == CAPTURE_INVALIDATED || c->result == CAPTURE_UNJOINED)
        captures_open--;
}

// A launch takes either a CUfunction or a CUkernel, and each has its own queries. A handle that the launch
// itself refused is never passed on.
static word kernel_of(const call *c) {
    bool valid =
        c->result == 0 || c->result == ERROR_OUT_OF_MEMORY || c->result == ERROR_LAUNCH_OUT_OF_RESOURCES;
    return c->hook->handle == on_launch && valid ? c->arg[c->hook->parameter] : 0;
}

const char *kernel_name(const call *c) {
    const char *name = NULL;
    word kernel = kernel_of(c);
    if (kernel && DRIVER(cuFuncGetName, (word)&name, kernel) != 0)
        DRIVER(cuKernelGetName, (word)&name, kernel);
    return name ? name : "";
}

word kernel_frame(const call *c) {
    int bytes;
    word kernel = kernel_of(c);
    bool known = kernel && (DRIVER(cuFuncGetAttribute, (word)&bytes, FUNCTION_LOCAL_BYTES, kernel) == 0 ||
                            DRIVER(cuKernelGetAttribute, (word)&bytes, FUNCTION_LOCAL_BYTES, kernel,
                                   current_device()) == 0);
    return known ? (word)bytes : UNKNOWN;
}

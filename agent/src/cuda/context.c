// Contexts, which bring the stack pool, and take their buffers with them when they go.
#include "driver.h"

static _Atomic word primary[MAX_DEVICES];
static _Atomic int holders[MAX_DEVICES];

void on_init(call *c) {
    limit_join();
    if (!forward(c))
        log_failed_call(c, UNKNOWN);
}

static bool create_on(call *c, int device) {
    limit_join();
    bool created = forward(c);
    if (created || c->result == ERROR_OUT_OF_MEMORY)
        meet_device(device);
    if (created) {
        contexts_made++;
        LOG(CONTEXT, stack_here(), .handle = output(c, 0), .device = device);
    } else
        log_failure((failure){c->hook->name, "", c->result,
                              (unsigned)device < MAX_DEVICES ? device : NO_DEVICE, CAUSE_CONTEXT, UNKNOWN,
                              UNKNOWN, UNKNOWN, UNKNOWN, 0});
    return created;
}

static bool create(call *c) { return create_on(c, c->arg[details_of(c)->device_at]); }
static bool create_primary(call *c) { return create_on(c, c->arg[1]); }

void on_context_create(call *c) { measure(c, CAUSE_CONTEXT, create); }

void on_green_context(call *c) { contexts_made += measure(c, CAUSE_CONTEXT, NULL); }

// The guard must not visit it later.
void on_green_destroy(call *c) {
    word context = 0;
    if (guarding && c->arg[0])
        DRIVER(cuCtxFromGreenCtx, (word)&context, c->arg[0]);
    guard_context_ending(context);
    if (measure(c, CAUSE_CONTEXT, NULL))
        guard_context_ended(context);
}

word find_primary(int device) {
    unsigned flags;
    int active = 0;
    word context = 0;
    DRIVER(cuDevicePrimaryCtxGetState, device, (word)&flags, (word)&active);
    if (active && DRIVER(cuDevicePrimaryCtxRetain, (word)&context, device) == 0)
        DRIVER(cuDevicePrimaryCtxRelease_v2, device);
    return primary[device] = context;
}

void on_primary_retain(call *c) {
    unsigned device = c->arg[1];
    if (device >= MAX_DEVICES || primary[device])
        forward(c);
    else if (measure(c, CAUSE_CONTEXT, create_primary))
        primary[device] = output(c, 0);
    if (device < MAX_DEVICES && c->result == 0)
        holders[device]++;
}

static void ended(word context) {
    LOG(CONTEXT_END, 0, .handle = context);
    guard_context_ended(context);
    spill_context_ended(context);
    forget_kernels();
}

static bool destroy(call *c) {
    if (forward(c))
        ended(c->arg[0]);
    return c->result == 0;
}

void on_context_destroy(call *c) {
    guard_context_ending(c->arg[0]);
    measure(c, CAUSE_CONTEXT, destroy);
}

static bool release_primary(call *c) {
    unsigned device = c->arg[0], flags;
    int active = 1;
    if (forward(c) && device < MAX_DEVICES && primary[device] &&
        DRIVER(cuDevicePrimaryCtxGetState, device, (word)&flags, (word)&active) == 0 && !active)
        ended(atomic_exchange(&primary[device], 0));
    return c->result == 0;
}

void on_primary_release(call *c) {
    unsigned device = c->arg[0];
    // The last check waits for the device, and some libraries retain and release round each of their calls.
    if (device < MAX_DEVICES && (details_of(c)->resets || --holders[device] <= 0))
        guard_context_ending(primary[device]);
    measure(c, CAUSE_CONTEXT, release_primary);
}

void on_set_limit(call *c) {
    measure(c, CAUSE_LIMIT, NULL);
    forget_kernels(); // a kernel that ran before may have to grow the pool again
}

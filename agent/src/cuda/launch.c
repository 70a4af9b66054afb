// Launches. Only a kernel's first one in a context can move memory, so the rest are just counted.
#include "driver.h"

_Atomic int captures_open, contexts_made;

// A use is of one context. Most programs have only one, and needn't pay for asking which is current.
static word key_of(word handle, word purpose) {
    word key = use_key(handle, purpose);
    return contexts_made > 1 ? mix(key, current_context()) : key;
}

static word code_in(const call *c) { return c->arg[details_of(c)->code_at]; }

bool is_repeat_use(const hook *h, word handle) { return repeated_use(key_of(handle, (word)h)); }

bool count_repeat_launch(word kernel) {
    struct use *u = repeated_use(key_of(kernel, captures_open > 0));
    if (!u || guarding)
        return false;
    count_launch(u);
    return true;
}

void on_repeat_failed(call *c) {
    count_up(COUNTER_LAUNCHES, -1);
    log_failed_call(c, UNKNOWN);
}

void on_launch(call *c) {
    // A captured launch doesn't run, so it can't stand for the first real one.
    struct use *u = use_of(key_of(code_in(c), captures_open > 0));
    bool first = u->count == 0;
    if (guarding)
        guard_before_launch(c);
    if (first ? measure(c, CAUSE_LAUNCH, NULL) : forward(c)) {
        count_launch(u);
        if (first && log_wanted())
            note_precision(c);
        if (guarding)
            guard_after_launch(c, key_of(code_in(c), 0));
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
    struct use *u = use_of(key_of(code_in(c), (word)c->hook));
    if (u->count == 0 ? measure(c, CAUSE_CODE, NULL) : forward(c))
        count_use(u);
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
        captures_open -= captures_open > 0; // it may have begun before gpumem attached
}

// A launch takes either a CUfunction or a CUkernel, and each has its own queries. A handle that the launch
// itself refused is never passed on.
static word kernel_of(const call *c) {
    bool valid =
        c->result == 0 || c->result == ERROR_OUT_OF_MEMORY || c->result == ERROR_LAUNCH_OUT_OF_RESOURCES;
    return c->hook->handle == on_launch && valid ? code_in(c) : 0;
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

// Calls that can move memory without saying how much. Each is made between two readings.
#include "driver.h"

enum { DEFAULT_STACK_BYTES = 1024 };

static word limit(int which) {
    word value = UNKNOWN;
    DRIVER(cuCtxGetLimit, (word)&value, which);
    return value;
}

bool measure(call *c, enum cause cause, bool (*during)(call *)) {
    if (!meter_is_on() || (!devices_met && cause != CAUSE_CONTEXT && !attached)) {
        (during ? during : forward)(c);
        limit_moved();
        return c->result == 0;
    }
    // A launch or a limit that fails frees the old stack pool, so these must be read first.
    word context = current_context(), old_stack = context ? limit(LIMIT_STACK) : UNKNOWN;
    int device = context ? current_device() : NO_DEVICE;
    if (attached && context)
        meet_context(context, device, old_stack);
    meter_read_if_stale();
    word free_before = free_bytes(device);
    moving_begin();
    bool succeeded = (during ? during : forward)(c);
    // Looking for a symbol that isn't there is routine.
    if (!succeeded && c->result != ERROR_NOT_FOUND && cause != CAUSE_ARRAY && cause != CAUSE_CONTEXT) {
        word frame = cause == CAUSE_LIMIT && (int)c->arg[0] == LIMIT_STACK ? c->arg[1] : kernel_frame(c);
        log_failure((failure){c->hook->name, kernel_name(c), c->result, device, cause, UNKNOWN, free_before,
                              frame, old_stack, 0});
    }
    word stack = UNKNOWN, heap = UNKNOWN;
    if (context && cause >= CAUSE_CODE && cause != CAUSE_CONTEXT)
        stack = limit(LIMIT_STACK), heap = limit(LIMIT_HEAP);
    bool grew = stack != UNKNOWN && stack > old_stack;
    // Only a raised limit can be more than the kernels need.
    word frame = stack != UNKNOWN && stack > DEFAULT_STACK_BYTES ? kernel_frame(c) : UNKNOWN;
    const char *name = grew ? kernel_name(c) : "";
    log_event(grew ? stack_here() : 0,
              FIELDS(CALL, .cause = cause, .context = context, .result = c->result, .stack_limit = stack,
                     .heap_limit = heap, .launches = launches_so_far(), .kernel_runs = last_kernel_launches(),
                     .frame = frame),
              TEXT(name));
    moving_end();
    limit_moved();
    meter_changed(0);
    meter_read();
    return succeeded;
}

void on_measured(call *c) { measure(c, details_of(c)->cause, NULL); }

// A program that waits for the GPU has time for a reading, and pools give memory back then.
void on_pause(call *c) {
    if (pools_in_use)
        meter_read_if_due(AT_PAUSE);
    if (!(guarding ? guard_wait(c, details_of(c)->waits_for) : forward(c)))
        log_failed_call(c, UNKNOWN);
    if (pools_in_use)
        meter_changed(0);
    meter_read_if_due(AT_PAUSE);
}

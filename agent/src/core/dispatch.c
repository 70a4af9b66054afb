// Takes a call from its wrapper to its handler, and on to the library.
#include "core.h"

THREAD_LOCAL bool inside;

bool enter(int *error_number) {
    *error_number = errno;
    if (inside || !agent_start())
        return false;
    return inside = true;
}

void leave(int error_number) {
    inside = false;
    errno = error_number;
}

static bool call_real(call *c) {
    const word *a = c->arg;
    word (*real)(PARAMETERS) = atomic_load_explicit(&c->hook->real, memory_order_relaxed);
    errno = c->error_number;
    c->value = real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
    c->result = c->value;
    c->error_number = errno;
    return c->result == 0;
}

// The program's own call can be cancelled as it could without the agent.
static THREAD_LOCAL int program_cancellation;

bool forward(call *c) {
    int own;
    pthread_setcancelstate(program_cancellation, &own);
    bool succeeded = call_real(c);
    pthread_setcancelstate(own, &program_cancellation);
    return succeeded;
}

OUT_OF_LINE word dispatch(call *c) {
    c->error_number = errno;
    bool handled = !inside && agent_start() && (!c->hook->library->needs_start || saw_start());
    if (handled) {
        program_cancellation = disable_cancellation();
        inside = true;
        hold_library(c->hook->library);
    }
    if (!c->hook->real)
        c->result = c->hook->library->missing_result;
    else if (handled)
        c->hook->handle(c);
    else
        call_real(c);
    if (handled) {
        inside = false;
        restore_cancellation(&program_cancellation);
    }
    errno = c->error_number;
    return c->hook->makes_object ? c->value : (word)c->result;
}

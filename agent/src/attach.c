// Records a process that was already running, for as long as "gpumem attach" wants it.
//
// A thread of the agent's does the work, and stops when gpumem says so or has died. The wrappers stay, since
// a thread may be in one, and pass calls straight on.
#include "cuda/driver.h"
#include "frameworks/frameworks.h"
#include <unistd.h>

// The process that has such a thread. A forked child inherits the figure, but not the thread.
static _Atomic pid_t recording_in;
// The same for a thread that is using the driver or NVML, which an exit would take from under it.
static _Atomic pid_t busy_in;
static _Atomic bool exiting, contended;

enum { NAP_US = 20000, NAPS_A_SECOND = 50 };

static void await_thread(int status, void *unused) {
    (void)status, (void)unused;
    UNCANCELLABLE;
    exiting = true;
    for (int naps = 0; busy_in == getpid() && naps < 5 * NAPS_A_SECOND; naps++)
        usleep(NAP_US);
}

static void unless_exiting(void (*work)(void)) {
    busy_in = getpid();
    if (!exiting)
        work();
    busy_in = 0;
}

static void forget(void) {
    forget_stacks();
    forget_modules();
}

static void catch_up(void) {
    interpose();
    revisit();
    allocator_attach();
    cuda_attach();
    meter_read();
    watch_exit();
}

// The last recording may not yet have noticed that its gpumem is dead.
static bool take_turn(void) {
    for (int naps = 0; naps < 4 * NAPS_A_SECOND; naps++, usleep(NAP_US)) {
        if (atomic_exchange(&recording_in, getpid()) != getpid())
            return true;
        contended = true;
    }
    return false;
}

// The lock is looked at seldom, because that takes a descriptor for an instant.
static bool is_wanted(int naps) {
    bool due = atomic_exchange(&contended, false) || naps % NAPS_A_SECOND == 0;
    return !exiting && spool_has("attach") && (!due || recorder_may_live());
}

static void record(const char *spool) {
    if (!may_add_exit_handler() || on_exit(await_thread, NULL) != 0)
        return;
    attached = true;
    if (log_attach(spool, forget) && is_wanted(0)) {
        set_attached(true);
        log_status(STATUS_IN_COMMAND);
        unless_exiting(catch_up);
        unless_exiting(list_earlier_tensors);
        log_status(STATUS_ATTACHED);
        for (int naps = 1; is_wanted(naps); naps++)
            usleep(NAP_US);
        unless_exiting(list_cells);
        unless_exiting(meter_read);
    }
    if (!exiting) { // or there are the last events to come
        log_detach();
        set_attached(false);
    }
}

static void *run(void *spool) {
    inside = true;
    pthread_setname_np(pthread_self(), "gpumem");
    if (take_turn()) {
        if (!log_wanted())
            record(spool);
        recording_in = 0;
    }
    free(spool);
    return NULL;
}

// Begins to record to a spool, and returns at once. It may be called from any thread that is in none of
// libc's locks.
EXPORT void gpumem_attach(const char *spool) {
    int error_number = errno;
    char *copy = strdup(spool);
    pthread_t thread;
    if (copy && start_thread(&thread, run, copy))
        pthread_detach(thread);
    else
        free(copy);
    errno = error_number;
}

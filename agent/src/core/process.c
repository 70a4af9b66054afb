// The life of the traced process: start, fork and exit.
#include "core.h"
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static _Atomic enum { UNSTARTED, IDLE, ACTIVE } state;
static bool configured;
_Atomic bool attached;

bool saw_start(void) { return configured; }

void set_attached(bool now) {
    attached = now;
    state = now || configured ? ACTIVE : IDLE;
}

bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

size_t read_file(const char *path, char *buffer, size_t capacity) {
    UNCANCELLABLE;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    size_t length = 0;
    for (ssize_t more; length < capacity && (more = read(fd, buffer + length, capacity - length)) > 0;)
        length += more;
    close(fd);
    return length;
}

void describe_process(void) {
    char command[1024];
    size_t length = read_file("/proc/self/cmdline", command, sizeof command);
    log_locked(0, FIELDS(PROCESS, .pid = getpid(), .parent = getppid()), command, length);
    describe_rank();
    if (attached)
        log_locked(0, EVENT_ATTACH, NULL, 0, NO_TEXT);
    agent.describe();
}

// A signal handler may fork while this thread is in the agent, perhaps with the lock held.
static THREAD_LOCAL bool forked_inside;

// Other libraries' handlers run between these, and their calls must pass straight through.
static void before_fork(void) {
    forked_inside = inside;
    inside = true;
    loader_before_fork();
}

static void in_parent(void) {
    loader_after_fork(false);
    inside = forked_inside;
}

static void in_child(void) {
    loader_after_fork(true);
    if (forked_inside) {
        state = IDLE;
        log_abandon();
        return;
    }
    agent.forked();
    log_forked();
    set_attached(false); // the thread that would end it isn't in the child
    inside = false;
}

static void at_exit(int status, void *unused) {
    (void)unused;
    UNCANCELLABLE;
    static _Atomic pid_t done_in; // it is registered again with each attach, and in each child
    int error_number;
    if (log_started() && enter(&error_number)) {
        if (atomic_exchange(&done_in, getpid()) != getpid()) {
            agent.exiting();
            LOG(EXIT, 0, .status = status & 0xff);
        }
        leave(error_number);
    }
}

// Handlers run last first. Registered this late, it runs while the driver still works.
void watch_exit(void) {
    if (may_add_exit_handler())
        on_exit(at_exit, NULL);
}

static void start(void) {
    UNCANCELLABLE;
    int error_number = errno;
    configured = log_configure();
    configured |= agent.configure();
    loader_configure();
    pthread_atfork(before_fork, in_parent, in_child);
    if (configured) {
        const char *recorder = getenv("GPUMEM_RECORDER");
        log_status(recorder && atoi(recorder) == getppid() ? STATUS_IN_COMMAND : STATUS_IN_CHILD);
    }
    state = configured ? ACTIVE : IDLE;
    errno = error_number;
}

bool agent_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (state == ACTIVE)
        return true;
    pthread_once(&once, start);
    return state == ACTIVE;
}

// "gpumem attach" reads this, to know that the loader has finished with the agent.
EXPORT _Atomic int gpumem_loaded;

__attribute__((constructor)) static void loaded(void) {
    int error_number = errno;
    agent_start();
    users_configure();
    interpose();
    agent.loaded();
    gpumem_loaded = true;
    errno = error_number;
}

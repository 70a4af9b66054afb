// The life of the traced process: start, fork and exit.
#include "core.h"
#include <fcntl.h>
#include <unistd.h>

static _Atomic enum { UNSTARTED, IDLE, ACTIVE } state;

size_t read_file(const char *path, char *buffer, size_t capacity) {
    UNCANCELLABLE;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, buffer, capacity);
    close(fd);
    return length > 0 ? length : 0;
}

void describe_process(void) {
    char command[1024];
    size_t length = read_file("/proc/self/cmdline", command, sizeof command);
    log_locked(0, FIELDS(PROCESS, .pid = getpid(), .parent = getppid()), command, length);
    describe_rank();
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
    inside = false;
}

static void at_exit(int status, void *unused) {
    (void)unused;
    UNCANCELLABLE;
    int error_number;
    if (log_started() && enter(&error_number)) {
        agent.exiting();
        LOG(EXIT, 0, .status = status & 0xff);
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
    bool configured = log_configure();
    configured |= agent.configure();
    if (configured) {
        loader_configure();
        const char *recorder = getenv("GPUMEM_RECORDER");
        log_status(recorder && atoi(recorder) == getppid() ? STATUS_IN_COMMAND : STATUS_IN_CHILD);
        pthread_atfork(before_fork, in_parent, in_child);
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

__attribute__((constructor)) static void loaded(void) {
    int error_number = errno;
    agent_start();
    users_configure();
    interpose();
    agent.loaded();
    errno = error_number;
}

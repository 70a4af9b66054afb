// Does the same work again and again in several threads, until its input ends. It prints "unchanged" if every
// round gave the first one's result, and no call failed that wouldn't without a tracer.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

// A table like the CUDA runtime's.
static int (*retain)(void **, int), (*set_current)(void *), (*allocate)(uint64_t *, size_t),
    (*release)(uint64_t);
static void *context;
static _Atomic bool ending;
static _Atomic long signals_taken;
static pthread_t waiter;

static void nap(void) { CHECK(usleep(1500) == 0); }

static uint64_t churn(void) {
    uint64_t sum = 0;
    char *blocks[64];
    for (int i = 0; i < 64; i++)
        memset(blocks[i] = malloc(64 + i * i * 40), i, 64);
    for (int i = 0; i < 64; i++)
        sum += blocks[i][63], free(blocks[i]);
    nap();
    return sum;
}

static uint64_t load(void) {
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    CHECK(library && dlclose(library) == 0);
    nap();
    return 0;
}

static uint64_t use_gpu(void) {
    uint64_t buffers[2];
    CHECK(set_current(context) == 0 && allocate(&buffers[0], 4 << 20) == 0 &&
          allocate(&buffers[1], 100) == 0);
    CHECK(release(buffers[0]) == 0 && release(buffers[1]) == 0 && errno == EDOM);
    nap();
    return 0;
}

static uint64_t spawn(void) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        free(malloc(1 << 16));
        _exit(7);
    }
    CHECK(waitpid(child, &status, 0) == child);
    usleep(5000);
    return status;
}

// A stop by a tracer makes this call fail, where it restarts others.
static uint64_t await_nothing(void) {
    int queue = epoll_create1(EPOLL_CLOEXEC);
    CHECK(epoll_wait(queue, &(struct epoll_event){0}, 1, 20) == 0 && close(queue) == 0);
    return 0;
}

static void on_signal(int number) {
    (void)number;
    int error_number = errno;
    poll(NULL, 0, 1);
    signals_taken++;
    errno = error_number;
}

static uint64_t send_signal(void) {
    long before = signals_taken;
    CHECK(pthread_kill(waiter, SIGUSR1) == 0);
    while (signals_taken == before)
        nap();
    usleep(20000);
    CHECK(signals_taken == before + 1);
    return 0;
}

static uint64_t take_signals(void) {
    CHECK(poll(NULL, 0, 50) == 0 || errno == EINTR);
    return 0;
}

// The mask, the alternate stack and the rounding mode must all come through a wait.
static uint64_t keep_state(void) {
    static char memory[1 << 16];
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    stack_t stack = {memory, 0, sizeof memory};
    sigaltstack(&stack, NULL);
    __builtin_ia32_ldmxcsr(0x7f80);
    CHECK(poll(NULL, 0, 30) == 0);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    sigaltstack(NULL, &stack);
    CHECK(__builtin_ia32_stmxcsr() == 0x7f80 && stack.ss_sp == memory && stack.ss_flags == 0);
    CHECK(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM));
    return 0;
}

typedef uint64_t work(void);
static _Atomic bool sender_ended;

static void *repeat(void *argument) {
    work *round = argument;
    for (uint64_t first = round(); round == take_signals ? !sender_ended : !ending;)
        CHECK(round() == first);
    if (round == send_signal)
        sender_ended = true;
    return NULL;
}

int main(int argc, char **argv) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for Yama
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    retain = dlsym(driver, "cuDevicePrimaryCtxRetain"), set_current = dlsym(driver, "cuCtxSetCurrent");
    allocate = dlsym(driver, "cuMemAlloc_v2"), release = dlsym(driver, "cuMemFree_v2");
    CHECK(argc == 2 && retain(&context, 0) == 0);
    signal(SIGUSR1, on_signal);
    // gpumem prefers the first threads, so the argument chooses which those are.
    work *all[] = {keep_state, churn, load, use_gpu, spawn, await_nothing, take_signals};
    enum { COUNT = sizeof all / sizeof *all };
    pthread_t threads[COUNT], sender;
    for (int n = 0, i = atoi(argv[1]) % COUNT; n < COUNT; n++, i = (i + 1) % COUNT)
        pthread_create(&threads[i], NULL, repeat, all[i]);
    waiter = threads[COUNT - 1];
    pthread_create(&sender, NULL, repeat, send_signal);
    puts("ready");
    fflush(stdout);
    CHECK(read(0, &(char){0}, 1) == 0);
    ending = true;
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
    pthread_join(sender, NULL);
    puts("unchanged");
}

// One rank, on one of four GPUs. It holds 1 GiB for twenty steps. Each argument is RANK:WORD, or *:WORD.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint64_t word;
static int (*retain)(void **, int), (*set_current)(void *), (*allocate)(word *, size_t), (*release)(word);
static int (*launch)(void *, int, int, int, int, int, int, int, word, void *, void *);

static struct {
    const char *name;
    int frame, extra;
    long long code_bytes;
} kernel = {"update", 0, 576, 0};

static char **arguments;
static int rank;

static int told(const char *wanted) {
    for (char **a = arguments; *a; a++)
        if ((**a == '*' || atoi(*a) == rank) && strcmp(strchr(*a, ':') + 1, wanted) == 0)
            return 1;
    return 0;
}

#define PLACE(name, bytes)                                                                                   \
    static __attribute__((noinline)) word name(void) {                                                       \
        word buffer;                                                                                         \
        if (allocate(&buffer, bytes))                                                                        \
            exit(fopen("failed", "w") ? 1 : 2);                                                              \
        return buffer;                                                                                       \
    }
PLACE(load_model, 1 << 30)
PLACE(load_other_model, 3ull << 30)
PLACE(gather, 2ull << 30)
PLACE(keep_sample, 16 << 20)
PLACE(fill, 79ull << 30)

static __attribute__((noinline)) void watchdog(void) {
    retain(&(void *){0}, 0);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    const char *variables[] = {"RANK", "PMI_RANK", "SLURM_PROCID"};
    for (int i = 2; i >= 0; i--)
        rank = getenv(variables[i]) ? atoi(getenv(variables[i])) : rank;
    arguments = argv + (argc > 0);
    if (told("direct"))
        return 0;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    retain = dlsym(driver, "cuDevicePrimaryCtxRetain"), set_current = dlsym(driver, "cuCtxSetCurrent");
    allocate = dlsym(driver, "cuMemAlloc_v2"), release = dlsym(driver, "cuMemFree_v2");
    launch = dlsym(driver, "cuLaunchKernel");
    if (retain(&context, rank % 4) || set_current(context))
        return 2;
    if (told("watch"))
        watchdog();
    word held[32], count = 0;
    held[count++] = told("other") ? load_other_model() : load_model();
    if (told("gather"))
        held[count++] = gather();
    for (int step = 0; step < 20; step++) {
        if (told("leak"))
            held[count++] = keep_sample();
        launch(&kernel, 1, 2, 3, 4, 5, 6, 7, 8, &kernel, &kernel);
    }
    if (told("late"))
        usleep(500000);
    while (told("after") && access("failed", F_OK) != 0)
        usleep(10000);
    if (told("fill"))
        fill();
    if (told("hang")) {
        puts("hanging");
        fflush(stdout);
        sleep(120);
    }
    while (count > 0)
        release(held[--count]);
}

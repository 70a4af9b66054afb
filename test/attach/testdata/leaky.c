// Holds 1 GiB, and then obeys lines of input: "leak", "unseen", "ring", "free", "fill", "exec" or "spin". It
// answers each with "ok".
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef uint64_t word;
static int (*retain)(void **, int), (*set_current)(void *), (*allocate)(word *, size_t), (*release)(word);
static int (*launch)(void *, int, int, int, int, int, int, int, word, void *, void *);

static struct {
    const char *name;
    int frame, extra;
    long long code_bytes;
} kernel = {"update", 0, 576, 0};

static __attribute__((noinline)) void step(void) {
    word kept;
    allocate(&kept, 16 << 20);
    launch(&kernel, 1, 2, 3, 4, 5, 6, 7, 8, &kernel, &kernel);
    __asm__ volatile("");
}

static __attribute__((noinline)) void replace_oldest(void) {
    static word ring[40], next;
    release(ring[next % 40]);
    allocate(&ring[next++ % 40], 16 << 20);
    launch(&kernel, 1, 2, 3, 4, 5, 6, 7, 8, &kernel, &kernel);
    __asm__ volatile("");
}

int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // for Yama
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    retain = dlsym(driver, "cuDevicePrimaryCtxRetain"), set_current = dlsym(driver, "cuCtxSetCurrent");
    allocate = dlsym(driver, "cuMemAlloc_v2"), release = dlsym(driver, "cuMemFree_v2");
    launch = dlsym(driver, "cuLaunchKernel");
    int (*volatile * on_heap)(word *, size_t) = malloc(sizeof *on_heap);
    *on_heap = allocate;
    word first, huge;
    if (retain(&context, 0) || set_current(context) || allocate(&first, 1 << 30))
        return 2;
    char line[16] = "";
    do {
        for (int i = 0; i < 20 && strcmp(line, "leak\n") == 0; i++)
            step();
        for (int i = 0; i < 20 && strcmp(line, "ring\n") == 0; i++)
            replace_oldest();
        if (strcmp(line, "unseen\n") == 0)
            (*on_heap)(&huge, 256 << 20);
        if (strcmp(line, "free\n") == 0)
            release(first);
        if (strcmp(line, "fill\n") == 0 && allocate(&huge, 78ull << 30) != 0)
            return 1;
        if (strcmp(line, "exec\n") == 0)
            execlp("sh", "sh", "-c", "echo ok; cat", NULL);
        puts("ok");
        fflush(stdout);
        while (strcmp(line, "spin\n") == 0)
            __asm__ volatile("" ::: "memory");
    } while (fgets(line, sizeof line, stdin));
}

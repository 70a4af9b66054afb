// Drives the fake CUDA driver by its arguments, each a word or WORD=NUMBER; see step. Sizes are in KiB.
// It prints each failure, and anything that a tracer might have disturbed.
//
// It looks functions up as $DRIVE_BY says: "dlsym", "default" or, as cudart does, through cuGetProcAddress.
// Built with -DLINKED, it calls them directly.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef uint64_t word;
typedef int function(word, word, word, word, word, word, word, word, word, word, word);

static function *find(const char *symbol, word version) {
    const char *by = getenv("DRIVE_BY");
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | (by && strcmp(by, "default") == 0 ? RTLD_GLOBAL : 0)),
         *found;
    if (by)
        return dlsym(strcmp(by, "default") == 0 ? RTLD_DEFAULT : driver, symbol);
    char name[64];
    sscanf(symbol, "%63[^_]", name);
    ((function *)dlsym(driver, "cuGetProcAddress_v2"))((word)name, (word)&found, version, 0, 0, 0, 0, 0, 0, 0,
                                                       0);
    return found;
}

static inline __attribute__((always_inline, artificial)) int call(function *f, const char *symbol,
                                                                  const word a[11]) {
    errno = 0;
    int result = f(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
    if (result || (errno != EDOM && strstr(symbol, "Alloc")))
        printf("%s: result %d, errno %d\n", symbol, result, errno);
    return result;
}

#ifdef LINKED
#define CALL(symbol, ...)                                                                                    \
    ({                                                                                                       \
        extern function symbol;                                                                              \
        call(symbol, #symbol, (word[11]){__VA_ARGS__});                                                      \
    })
#else
#define CALL(symbol, ...)                                                                                    \
    ({                                                                                                       \
        static function *_Atomic f;                                                                          \
        f = f ? f : find(#symbol, 13000);                                                                    \
        call(f, #symbol, (word[11]){__VA_ARGS__});                                                           \
    })
#endif

// A pool is given as TL: its type (1 pinned, 2 managed) and its location (1 the device, 2 the host).
static word context, pool, buffers[100000], count;
static int failed;

static word kernel(const char *name, int frame, int extra, long long code_bytes) {
    static struct kernel {
        const char *name;
        int frame, extra;
        long long code_bytes;
    } kernels[16], *k;
    for (k = kernels; k->name && (k->frame != frame || k->extra != extra);)
        k++;
    if (!k->name)
        *k = (struct kernel){name, frame, extra, code_bytes};
    return (word)k;
}

static void launch(word k) { failed = CALL(cuLaunchKernel, k, 1, 2, 3, 4, 5, 6, 7, 8, k, k); }

static void *churn(void *rounds) {
    CALL(cuCtxSetCurrent, context);
    for (word i = 0, buffer; i < (word)rounds; i++)
        if (CALL(cuMemAlloc_v2, (word)&buffer, 1 + i * 77777 % 5000000) == 0)
            CALL(cuMemFree_v2, buffer);
    return NULL;
}

static inline __attribute__((always_inline)) void take_inlined(word bytes) {
    if ((failed = CALL(cuMemAlloc_v2, (word)&buffers[count], bytes)) == 0)
        count++;
}

static __attribute__((noinline)) void load_table(word bytes) { take_inlined(bytes); }
static __attribute__((noinline)) void make_scratch(word bytes) {
    count += CALL(cuMemAlloc_v2, (word)&buffers[count], bytes) == 0;
}

// Attaches as NVTX does, and returns one of the core functions.
static void *nvtx_slots[32], **nvtx_table[32];
static int nvtx_module(int module, void ****table, unsigned *size) {
    for (int i = 0; i < 16; i++)
        nvtx_table[16 * (module != 1) + i] = &nvtx_slots[16 * (module != 1) + i];
    return *table = nvtx_table + 16 * (module != 1), *size = 16, 1;
}
static const void *nvtx_exports(void) {
    static const void *callbacks[] = {(void *)16, nvtx_module};
    return callbacks;
}
static void nvtx(int slot, const char *name) {
    const char *path = getenv("NVTX_INJECTION64_PATH");
    if (path && !nvtx_slots[slot])
        ((int (*)(void *))dlsym(dlopen(path, RTLD_LAZY), "InitializeInjectionNvtx2"))(nvtx_exports);
    if (nvtx_slots[slot])
        ((int (*)(const char *))nvtx_slots[slot])(name);
}

#define ON(name) else if (strcmp(verb, name) == 0)

static word iteration;

static void step(const char *argument) {
    char verb[32];
    word n = 0, scratch, only;
    sscanf(argument, "%31[a-z-]=%lu", verb, &n);
    word bytes = n * 1024;
    if (strchr(argument, '@') && sscanf(strchr(argument, '@'), "@%lu", &only) == 1 && only != iteration) {
    }
    ON("probe") printf("a driver is %s\n", dlsym(RTLD_DEFAULT, "cuInit") ? "loaded" : "absent");
    ON("next") printf("the next puts is %s\n", dlsym(RTLD_NEXT, "puts") && !dlerror() ? "found" : "lost");
    ON("reload") dlclose(dlopen("libcuda.so.1", RTLD_NOW));
    ON("init") CALL(cuInit, 0);
    ON("context")
    failed = CALL(cuInit, 0) || CALL(cuDevicePrimaryCtxRetain, (word)&context, n) ||
             CALL(cuCtxSetCurrent, context);
    ON("release") CALL(cuDevicePrimaryCtxRelease_v2, n);
    ON("alloc") load_table(bytes);
    ON("scratch") make_scratch(bytes);
    ON("free") count -= CALL(cuMemFree_v2, buffers[count - 1]) == 0;
    ON("misuse") CALL(cuMemAlloc_v2, 0, 16), CALL(cuMemFree_v2, 12345), CALL(cuMemFree_v2, buffers[count]);
    ON("future") find("cuMemAlloc", 99000)(bytes, (word)&scratch, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    ON("pitched") CALL(cuMemAllocPitch_v2, (word)&buffers[count++], (word)&scratch, 1000, n);
    ON("managed") CALL(cuMemAllocManaged, (word)&buffers[count++], bytes);
    ON("pinned") CALL(cuMemHostAlloc, (word)&buffers[count++], bytes);
    ON("free-pinned") CALL(cuMemFreeHost, buffers[--count]);
    ON("register") CALL(cuMemHostRegister_v2, 1 << 20, bytes);
    ON("unregister") CALL(cuMemHostUnregister, 1 << 20);
    ON("import") CALL(cuIpcOpenMemHandle_v2, (word)&buffers[count++]);
    ON("close") CALL(cuIpcCloseMemHandle, buffers[--count]);
    ON("free-array") CALL(cuArrayDestroy, buffers[--count]);
    ON("array") CALL(cuArrayCreate_v2, (word)&buffers[count++], (word)(word[]){256, n, 0x20 | 1ull << 32});
    ON("format") // 1,024 by 1,024 texels of 4 channels
    CALL(cuArrayCreate_v2, (word)&buffers[count++], (word)(word[]){1024, 1024, n | 4ull << 32});
    ON("default-pool") CALL(cuMemGetDefaultMemPool, (word)&pool, (word)(int[]){n % 10, 0}, n / 10);
    ON("new-pool") CALL(cuMemPoolCreate, (word)&pool, (word)(int[]){n / 10, 0, n % 10, 0});
    ON("pooled") failed = CALL(cuMemAllocFromPoolAsync, (word)&buffers[count++], bytes, pool, 7);
    ON("node")
    CALL(cuGraphAddNode_v2, (word)&scratch, 0, 0, 0, 0, (word)(word[32]){10, 0, 1, 1, [15] = bytes});
    ON("free-node") CALL(cuGraphAddNode_v2, (word)&scratch, 0, 0, 0, 0, (word)(word[32]){11, 0, 1ull << 45});
    ON("async") CALL(cuMemAllocAsync, (word)&buffers[count++], bytes, 7);
    ON("free-async") CALL(cuMemFreeAsync, buffers[--count], 7);
    ON("virtual")
    CALL(cuMemCreate, (word)&scratch, bytes, (word)(int[8]){1, 0, 1, 0}),
        CALL(cuMemMap, 1ull << 44, bytes, 0, scratch), CALL(cuMemRelease, scratch);
    ON("unmap") CALL(cuMemUnmap, 1ull << 44, bytes);
    ON("stream") CALL(cuStreamCreate, (word)&scratch);
    ON("copy") CALL(cuMemcpyHtoD_v2, 1, 1, bytes);
    ON("sync") CALL(cuCtxSynchronize, 0);
    ON("info")
    CALL(cuMemGetInfo_v2, (word)&bytes, (word)&scratch),
        printf("%lu KiB free of %lu\n", bytes >> 10, scratch >> 10);
    ON("capture") CALL(cuStreamBeginCapture_v2, 7);
    ON("end-capture") CALL(cuStreamEndCapture, 7);
    ON("private") CALL(cuPrivateTake, bytes);
    ON("limit") CALL(cuCtxSetLimit, 0, n);
    ON("launch") launch(kernel(n > 1024 ? "_Z4deepPi" : "shallow", n, 0, 0));
    ON("assert") launch(kernel("checked", 0, 928, 2 << 20));
    ON("frame") {
        int frame = -1;
        CALL(cuFuncGetAttribute, (word)&frame, 3, kernel("asked", n, 0, 2 << 20));
        printf("frame %d\n", frame);
    }
    ON("push") nvtx(9, "step");
    ON("pop") nvtx(11, NULL);
    ON("mark") nvtx(2, "look \033[2J here");
    ON("churn") churn((void *)n);
    ON("threads") {
        pthread_t threads[8];
        for (int i = 0; i < 8; i++)
            pthread_create(&threads[i], NULL, churn, (void *)n);
        for (int i = 0; i < 8; i++) {
            CALL(cuStreamCreate, (word)&scratch);
            pthread_join(threads[i], NULL);
        }
    }
    ON("fork") { // the child goes on with the arguments first, and then the parent
        if (fork() != 0)
            wait(NULL);
    }
    ON("shell")(void) !system(getenv("DRIVE_SHELL")); // in which $PPID is this process
    ON("sleep") usleep(1000 * n);
    ON("wait") printf("%d\n", getpid()), (void)!read(0, verb, 1);
    ON("signal") raise(n);
    ON("check") {
        if (failed)
            exit(1);
    }
    ON("exit") exit(n);
    else abort();
}

// After "loop=N", the arguments up to "end" repeat. One that ends in @I runs only in iteration I.
// "exec" starts afresh with the arguments that follow.
int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    word rounds = 0;
    for (int i = 1, start = 0; i < argc; i++) {
        if (sscanf(argv[i], "loop=%lu", &rounds) == 1)
            start = i, iteration = 1;
        else if (strcmp(argv[i], "exec") == 0)
            argv[i] = argv[0], execv(argv[0], argv + i), abort();
        else if (strcmp(argv[i], "end") != 0)
            step(argv[i]);
        else if (iteration++ < rounds)
            i = start;
    }
}

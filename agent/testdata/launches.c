// One thread launches many kernels, while another makes tensors.
#include <pthread.h>
#include <stdint.h>

int cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, uint64_t, void *, void *);
void tensor(int offset, int change);

static struct kernel {
    const char *name;
    int frame, extra;
    long long code_bytes;
} kernels[3000];
static void *context;
static _Atomic int launched;

static void *launch(void *unused) {
    cuCtxSetCurrent(context);
    for (int round = 0; round < 200; round++)
        for (struct kernel *k = kernels; k < kernels + sizeof kernels / sizeof *k; k++)
            cuLaunchKernel(k, 1, 2, 3, 4, 5, 6, 7, 8, k, k);
    launched = 1;
    return unused;
}

int main(void) {
    cuDevicePrimaryCtxRetain(&context, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, launch, NULL);
    for (int i = 0; i < 200000 && !launched; i++) {
        tensor(512, 512);
        tensor(512, -512);
    }
    return pthread_join(thread, NULL);
}

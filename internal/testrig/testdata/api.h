// What the fake programming APIs share. In the machine's description, each line that starts with an API's
// name is one of its devices, in its order, and "on" is the position of the "gpu" line behind it.
// "fault NAME=HOW" breaks an API: it may crash, hang or exit as it starts; CUDA and Vulkan may also abort
// "late", and CUDA have its contexts "linger". Those that "meet" wait until three APIs are starting, and a
// "slow" one until a context lingers.
#include "machine.h"

#define MIB (1ll << 20)
#define CONTEXT_BYTES 543162368

static inline long count_of(const char *api) {
    long n = 0;
    while (nth_line(api, n).text[0])
        n++;
    return n;
}

static inline long card_of(line device) { return number(device, "on", 0); }
static inline line gpu_of(line device) { return nth_line("gpu", card_of(device)); }
static inline long long usable_of(line device) {
    return total_of(gpu_of(device)) - reserved_of(gpu_of(device));
}
static inline long long free_of(line device) {
    return usable_of(device) - used_on(card_of(device), gpu_of(device));
}

// Both agree with the fake NVML, unless the line says otherwise.
static inline unsigned bus_of(line device) { return number(device, "bus", 0x3b + card_of(device)); }
static inline void uuid_of(line device, uint8_t out[16]) {
    memset(out, 0, 16);
    out[0] = 0xa0;
    out[3] = number(device, "uuid", card_of(device));
}

// Changes what this process holds on a card. The caller keeps its threads from doing so at once.
static inline void hold(line device, long long bytes) {
    static int file;
    static uint64_t held[MAX_DEVICES];
    char path[4096], name[32];
    snprintf(name, sizeof name, "charges/%d", getpid());
    if (!file)
        flock(file = open(beside_library(path, name), O_RDWR | O_CREAT | O_CLOEXEC, 0644), LOCK_EX);
    held[card_of(device)] += bytes;
    if (pwrite(file, held, sizeof held, 0) != sizeof held)
        abort();
}

static inline int has_fault(const char *api, const char *wanted) {
    char how[32];
    text(nth_line("fault", 0), api, "", how, sizeof how);
    return strcmp(how, wanted) == 0;
}

static inline void meet(void) {
    char path[4096];
    int file = open(beside_library(path, "met"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    for (dprintf(file, "."); lseek(file, 0, SEEK_END) < 3;)
        usleep(1000);
}

static inline void on_start(const char *api) {
    if (has_fault(api, "meet"))
        meet();
    for (char path[4096]; has_fault(api, "slow") && access(beside_library(path, "lingering"), F_OK);)
        usleep(1000);
    dprintf(STDOUT_FILENO, "a banner with no newline");
    if (has_fault(api, "crash"))
        *(volatile int *)NULL = 1;
    if (has_fault(api, "exit"))
        dprintf(STDERR_FILENO, "%s: giving up\n", api), exit(1);
    while (has_fault(api, "hang"))
        sleep(60);
}

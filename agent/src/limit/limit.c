// GPUMEM_LIMITS lists UUID=BYTES for each leased device. The job's processes share a tally, in the file that
// GPUMEM_TALLY names, and take no lock on it: one of them may be stopped or killed at any point.
#include "limit.h"
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MEMBERS = 1024, FRESH_NS = 10000000 };

// What the job holds is at most base + asked, in wrapping arithmetic.
struct usage {
    _Atomic word asked, answered; // bytes in all the calls that have begun, and that have ended
    _Atomic word base, read_ns;   // the driver's last figure, less what had been answered before it
};

static struct tally {
    struct usage uses[MAX_DEVICES];
    _Atomic unsigned joined, members[MAX_MEMBERS];
    _Atomic word blind; // once the driver has given no figure for a process that holds memory
    _Atomic word peaks[MAX_DEVICES];
} own_tally, *tally = &own_tally;

_Static_assert(sizeof(struct tally) <= TALLY_BYTES && offsetof(struct tally, joined) == 2048 &&
                   offsetof(struct tally, blind) == 6152,
               "gpumem run reads the tally as it is laid out here");

static char leases[MAX_DEVICES * 64];
static struct usage unleased, *_Atomic uses[MAX_DEVICES];
static word limits[MAX_DEVICES];
// Whether the driver's last list had a figure for this process.
static _Atomic bool listed[MAX_DEVICES];

bool limiting;

// If the file has been deleted, gpumem run still has it open.
static int open_tally(const char *path) {
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    const char *spare = getenv("GPUMEM_TALLY_FD");
    char target[PATH_MAX] = "";
    if (fd < 0 && spare && readlink(spare, target, sizeof target - 1) > 0 && strstr(target, basename(path)))
        fd = open(spare, O_RDWR | O_CLOEXEC);
    return fd;
}

bool limit_configure(void) {
    const char *list = getenv("GPUMEM_LIMITS"), *path = getenv("GPUMEM_TALLY");
    if (!list || !path || strlen(list) >= sizeof leases)
        return false;
    strcpy(leases, list);
    int fd = open_tally(path);
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0 && file.st_size == TALLY_BYTES && file.st_uid == geteuid()) {
        void *shared = mmap(NULL, TALLY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        tally = shared == MAP_FAILED ? tally : shared;
    }
    if (fd >= 0)
        close(fd);
    lease_free_bytes = limit_free_bytes;
    return limiting = true;
}

static bool is_member(unsigned pid) {
    for (unsigned i = 0; i < tally->joined && i < MAX_MEMBERS; i++)
        if (tally->members[i] == pid)
            return true;
    return false;
}

// A device that isn't leased has a limit of 0.
static struct usage *usage_on(int device) {
    if (uses[device])
        return uses[device];
    const char *uuid = device_uuid(device), *entry = uuid[0] ? strstr(leases, uuid) : NULL;
    size_t position = 0;
    for (const char *c = leases; entry && c < entry; c++)
        position += *c == ',';
    limits[device] = entry ? strtoull(entry + strlen(uuid) + 1, NULL, 10) : 0;
    uses[device] = entry && position < MAX_DEVICES ? &tally->uses[position] : &unleased;
    LOG(LEASE, 0, .device = device, .bytes = limits[device]);
    return uses[device];
}

void describe_limits(void) {
    for (int device = 0; device < MAX_DEVICES; device++)
        if (uses[device] && attached)
            log_locked(0, FIELDS(LEASE, .device = device, .bytes = limits[device]), NO_TEXT);
}

word limit_bytes(int device) {
    usage_on(device);
    return limits[device];
}

void limit_moved(void) {
    for (word rest = limiting ? devices_met : 0; rest; rest &= rest - 1)
        usage_on(__builtin_ctzll(rest))->read_ns = 0;
}

void limit_join(void) {
    if (limiting && !is_member(getpid()))
        tally->members[tally->joined++ % MAX_MEMBERS] = getpid();
}

void limit_forked(void) {
    for (int i = 0; limiting && i < MAX_DEVICES; i++) {
        listed[i] = false;
        uses[i] = NULL;
    }
}

static _Atomic word *peak_of(const struct usage *u) {
    static _Atomic word unused;
    return u == &unleased ? &unused : &tally->peaks[u - tally->uses];
}

// Asks the driver what the job holds.
static word read_use(int device) {
    limit_join();
    struct usage *u = usage_on(device);
    client list[MAX_CLIENTS];
    word answered = u->answered, held = 0;
    unsigned self = getpid();
    bool has_own = false;
    for (int i = nvml_clients(device, list); i-- > 0;)
        if (list[i].bytes != UNKNOWN && is_member(list[i].pid)) {
            held += list[i].bytes;
            has_own |= list[i].pid == self;
        }
    listed[device] = has_own;
    u->base = held - answered;
    u->read_ns = now_ns();
    for (word peak = *peak_of(u); held > peak && !atomic_compare_exchange_weak(peak_of(u), &peak, held);) {
    }
    return held;
}

// Follows an allocation. It reads the driver's figure if that may be a new peak, which sampling could miss.
// If there is no figure, nothing more can be allowed.
static void check_use(int device, bool pooled) {
    struct usage *u = usage_on(device);
    // Most of a pool's allocations take nothing new, and a reading costs twenty times as much as one.
    word peak = *peak_of(u), slack = pooled ? peak / 32 : PAGE_BYTES / 2;
    if (listed[device] && (int64_t)(u->base + u->answered) <= (int64_t)(peak + slack))
        return;
    for (int tries = 0; tries < 3; tries++) {
        read_use(device);
        if (listed[device])
            return;
    }
    tally->blind = true;
}

static bool fits(const struct usage *u, word asked, word spare, word limit) {
    return (int64_t)(u->base + asked - spare) <= (int64_t)limit;
}

bool limit_forward(call *c, int device, word bytes, pool_reader *spare) {
    struct usage *u = usage_on(device);
    word limit = limits[device];
    if (bytes > limit || tally->blind)
        return false;
    bytes = bytes > PAGE_BYTES / 2 ? (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES : bytes;
    word asked = atomic_fetch_add(&u->asked, bytes) + bytes;
    bool allowed = now_ns() < u->read_ns + FRESH_NS && fits(u, asked, 0, limit);
    if (!allowed) {
        read_use(device);
        word spare_bytes = spare ? spare(device) : 0;
        allowed = spare_bytes >= bytes || fits(u, asked, spare_bytes, limit);
    }
    bool succeeded = allowed && forward(c);
    u->answered += bytes;
    if (succeeded)
        check_use(device, spare != NULL);
    return allowed;
}

word limit_free_bytes(int device) {
    word held = read_use(device);
    return held < limits[device] ? limits[device] - held : 0;
}

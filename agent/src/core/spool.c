// The spool's files. They are mapped, so what is written outlives a SIGKILL.
//
// A process's stream is a head file of counters, and numbered segments.
#include "core.h"
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NAME_ROOM = 64 };
enum { POPULATE_WRITE = 23 }; // which older headers lack, and kernels before 5.14 refuse

static char spool[PATH_MAX - 2 * NAME_ROOM], stream[NAME_ROOM];
static word max_segments;
static _Atomic unsigned told;
// The last two segments are kept, by the parity of their numbers.
static void *head_mapping, *segment_mappings[2];

// Returns a file of the spool's, or -1.
static int open_in_spool(const char *name, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", spool, name);
    return open(path, flags | O_CLOEXEC);
}

// A lock on the status file says that a process of this run lives, though it may have yet to use a GPU.
// The mapping keeps it, in this process and those that it forks.
static void show_presence(void) {
    int fd = open_in_spool("status", O_RDONLY);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_SH | LOCK_NB) == 0)
        (void)!mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    close(fd);
}

bool spool_configure(void) {
    const char *directory = getenv("GPUMEM_SPOOL"), *limit = getenv("GPUMEM_SPOOL_SEGMENTS");
    if (!directory || !limit || strlen(directory) >= sizeof spool)
        return false;
    strcpy(spool, directory);
    max_segments = strtoull(limit, NULL, 10);
    show_presence();
    return true;
}

bool spool_has(const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", spool, name);
    return access(path, F_OK) == 0;
}

// Writing past the limit on file size would raise SIGXFSZ.
static bool may_write(size_t bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= bytes;
}

void log_status(enum status which) {
    if (!spool[0] || atomic_fetch_or(&told, 1u << which) >> which & 1 || !may_write(which + 1))
        return;
    UNCANCELLABLE;
    int fd = open_in_spool("status", O_WRONLY);
    if (fd >= 0) {
        (void)!pwrite(fd, "\1", 1, which);
        close(fd);
    }
}

static const char *segment_path(char path[PATH_MAX], word number, const char *suffix) {
    snprintf(path, PATH_MAX, "%s/%s.%llu%s", spool, stream, (unsigned long long)number, suffix);
    return path;
}

// Writes make a file's pages in a third of the time that faults take, because they get large pages of the
// file cache. Larger pieces would cost more later: once ext4 has saved a large page, a fault on any part of
// it goes through the whole.
static bool write_zeros(int fd, size_t bytes) {
    static char piece[1 << 16];
    while (bytes > 0 && write(fd, piece, sizeof piece) == sizeof piece)
        bytes -= sizeof piece;
    return bytes == 0;
}

// Blocks are reserved first, or a full disk would mean SIGBUS. The mapping keeps the file's lock, which tells
// readers that its writer lives. If every page will be used, they are made at once.
static void *map_new(const char *path, size_t bytes, bool populate) {
    if (!may_write(bytes)) {
        errno = EFBIG;
        return NULL;
    }
    void *memory = MAP_FAILED;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0) {
        flock(fd, LOCK_SH);
        while ((errno = posix_fallocate(fd, 0, bytes)) == EINTR) {
        }
        if (errno == 0)
            memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory != MAP_FAILED && populate && write_zeros(fd, bytes))
            madvise(memory, bytes, POPULATE_WRITE);
        close(fd);
    }
    return memory == MAP_FAILED ? NULL : memory;
}

static void unmap(void **mapping, size_t bytes) {
    void *old = *mapping;
    *mapping = NULL; // first, because a child forked meanwhile would unmap it again
    if (old)
        munmap(old, bytes);
}

void *spool_start_stream(void) {
    UNCANCELLABLE;
    char path[PATH_MAX];
    snprintf(stream, sizeof stream, "%d-%llu", getpid(), (unsigned long long)now_ns());
    snprintf(path, sizeof path, "%s/%s.head", spool, stream);
    void *fresh = map_new(path, HEAD_BYTES, false);
    if (!fresh || !head_mapping)
        return fresh ? head_mapping = fresh : NULL;
    if (mremap(fresh, HEAD_BYTES, HEAD_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, head_mapping) != MAP_FAILED)
        return head_mapping;
    munmap(fresh, HEAD_BYTES);
    return NULL;
}

bool spool_attach(const char *directory) {
    enum { BACKLOG_SEGMENTS = 256 };
    if (strlen(directory) >= sizeof spool)
        return false;
    strcpy(spool, directory);
    max_segments = BACKLOG_SEGMENTS;
    told = 0;
    return true;
}

// Counters are written without the lock, so the head's address must stay good.
void spool_detach(void) {
    if (head_mapping)
        (void)!mmap(head_mapping, HEAD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                    -1, 0);
    for (size_t i = 0; i < COUNT(segment_mappings); i++)
        unmap(&segment_mappings[i], SEGMENT_BYTES);
    log_status(STATUS_DETACHED);
    told = -1;
    spool[0] = 0;
}

// A new file stops the program for a millisecond or two. So if the recorder has finished with the last but
// one, that is written over. Its blocks are claimed again first, for a file system that copies on write.
static bool reuse(void *mapping, word number) {
    char spent[PATH_MAX], path[PATH_MAX];
    return access(segment_path(spent, number - 2, ".spent"), F_OK) == 0 &&
           madvise(mapping, SEGMENT_BYTES, POPULATE_WRITE) == 0 &&
           rename(spent, segment_path(path, number, "")) == 0;
}

// The recorder holds a lock on this file. Where locks don't work, it may be alive.
bool recorder_may_live(void) {
    int fd = open_in_spool("recorder", O_RDONLY);
    if (fd < 0)
        return false;
    bool held = flock(fd, LOCK_SH | LOCK_NB) != 0;
    close(fd);
    return held;
}

// A burst can outrun the recorder, and the program then waits for it, which bounds the spool.
// Returns false if the recorder is dead, or has been stopped.
static bool await_recording(word number) {
    const word patience_ns = 20000000000;
    char path[PATH_MAX];
    for (word until = now_ns() + patience_ns; access(segment_path(path, number, ""), F_OK) == 0;) {
        if (!recorder_may_live() || now_ns() > until)
            return false;
        usleep(1000);
    }
    return true;
}

void *spool_segment(word number) {
    UNCANCELLABLE;
    char path[PATH_MAX];
    if (number >= max_segments && !await_recording(number - max_segments)) {
        errno = ENOBUFS;
        return NULL;
    }
    void **mapping = &segment_mappings[number % 2];
    if (*mapping && reuse(*mapping, number))
        return *mapping;
    unmap(mapping, SEGMENT_BYTES);
    return *mapping = map_new(segment_path(path, number, ""), SEGMENT_BYTES, number > 0);
}

bool spool_forked(void) {
    unmap(&head_mapping, HEAD_BYTES);
    for (size_t i = 0; i < COUNT(segment_mappings); i++)
        unmap(&segment_mappings[i], SEGMENT_BYTES);
    if (attached)
        spool[0] = 0;
    return spool[0];
}

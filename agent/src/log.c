// Appends records to mapped files in the spool, where they outlive a SIGKILL.
//
// A process's stream is a head file of counters, and numbered segments. Readers go no further than the
// committed count, which moves only past whole records.
#include "agent.h"
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MAX_TEXT = 8192, NAME_ROOM = 64 };

static HOT_DATA pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char spool[PATH_MAX - 2 * NAME_ROOM], stream[NAME_ROOM];
static HOT_DATA word max_segments, written;
static HOT_DATA _Atomic word *_Atomic head;
static HOT_DATA char *segment;
static HOT_DATA _Atomic bool stopped;

HOT word now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

bool log_configure(void) {
    const char *directory = getenv("GPUMEM_SPOOL"), *limit = getenv("GPUMEM_SPOOL_SEGMENTS");
    if ((stopped = !directory || !limit || strlen(directory) >= sizeof spool))
        return false;
    strcpy(spool, directory);
    max_segments = strtoull(limit, NULL, 10);
    return true;
}

// Writing past the limit on file size would raise SIGXFSZ.
static bool may_write(size_t bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= bytes;
}

void log_status(enum status which) {
    static _Atomic unsigned told;
    if (!spool[0] || atomic_fetch_or(&told, 1u << which) >> which & 1 || !may_write(which + 1))
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/status", spool);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!pwrite(fd, "\1", 1, which);
        close(fd);
    }
}

static const char *segment_path(char path[PATH_MAX], word number) {
    snprintf(path, PATH_MAX, "%s/%s.%llu", spool, stream, (unsigned long long)number);
    return path;
}

// Blocks are reserved first, or a full disk would mean SIGBUS. The mapping keeps the file's lock, which tells
// readers that its writer lives. If every page will be used, they are made at once: a write does that in a
// third of the time that faults take, for it gets large pages of the file cache.
static void *map_new(const char *path, size_t bytes, bool populate) {
    enum { POPULATE_WRITE = 23 }; // which older headers lack, and older kernels ignore
    static char zeros[SEGMENT_BYTES];
    if (!may_write(bytes)) {
        errno = EFBIG;
        return NULL;
    }
    int cancellation, fd;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    void *memory = MAP_FAILED;
    if ((fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0) {
        flock(fd, LOCK_SH);
        while ((errno = posix_fallocate(fd, 0, bytes)) == EINTR) {
        }
        if (errno == 0)
            memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory != MAP_FAILED && populate && write(fd, zeros, bytes) > 0)
            madvise(memory, bytes, POPULATE_WRITE);
        close(fd);
    }
    pthread_setcancelstate(cancellation, NULL);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool next_segment(void) {
    char path[PATH_MAX];
    word number = written / SEGMENT_BYTES;
    if (segment)
        munmap(segment, SEGMENT_BYTES);
    bool backlog = number >= max_segments && access(segment_path(path, number - max_segments), F_OK) == 0;
    segment = backlog ? NULL : map_new(segment_path(path, number), SEGMENT_BYTES, number > 0);
    if (!segment) {
        head[COUNTER_STOPPED] = backlog ? ENOBUFS : errno ? errno : EIO;
        stopped = true;
    }
    return segment;
}

static OUT_OF_LINE void append(const void *data, size_t bytes) {
    while (bytes > 0 && !stopped && (written % SEGMENT_BYTES != 0 || next_segment())) {
        size_t at = written % SEGMENT_BYTES, part = bytes < SEGMENT_BYTES - at ? bytes : SEGMENT_BYTES - at;
        memcpy(segment + at, data, part);
        data = (const char *)data + part, bytes -= part, written += part;
    }
}

static void commit(void) { atomic_store_explicit(&head[COUNTER_COMMITTED], written, memory_order_release); }

static COLD void start_stream(void) {
    char path[PATH_MAX];
    snprintf(stream, sizeof stream, "%d-%llu", getpid(), (unsigned long long)now_ns());
    snprintf(path, sizeof path, "%s/%s.head", spool, stream);
    if ((head = map_new(path, HEAD_BYTES, false))) {
        describe_process();
    } else {
        stopped = true;
        log_status(STATUS_LOST);
    }
}

HOT bool log_wanted(void) { return !stopped; }

bool log_started(void) { return head; }

HOT bool log_lock(void) {
    if (RARELY(stopped))
        return false;
    pthread_mutex_lock(&lock);
    if (!head && !stopped)
        start_stream();
    if (USUALLY(!stopped))
        return true;
    log_unlock();
    return false;
}

HOT void log_unlock(void) { pthread_mutex_unlock(&lock); }

// Reading the clock would be half of a tensor's cost. So one that follows the last reading within about
// 0.1 ms, by the processor's own counter, shares it.
static inline word time_of(enum event event) {
    static HOT_DATA word last_ns;
#ifdef __x86_64__
    enum { SHARED_CYCLES = 1 << 18 };
    static HOT_DATA word read_at;
    word cycles = event == EVENT_TENSOR ? __builtin_ia32_rdtsc() : read_at;
    if (event == EVENT_TENSOR && USUALLY(cycles - read_at < SHARED_CYCLES))
        return last_ns;
    read_at = cycles;
#else
    (void)event;
#endif
    return last_ns = now_ns();
}

static OUT_OF_LINE void append_record(struct record record, const word *fields, const char *text) {
    append(&record, sizeof record);
    append(fields, record.fields * sizeof *fields);
    append(text, record.text_bytes);
    append(&(word){0}, -(size_t)record.text_bytes % sizeof(word));
    if (!stopped)
        commit();
}

HOT void log_locked(enum event event, uint32_t stack, const word *fields, size_t count, const char *text,
                    size_t bytes) {
    struct record record = {event, count, bytes < MAX_TEXT ? bytes : MAX_TEXT, stack, time_of(event)};
    size_t at = written % SEGMENT_BYTES, length = sizeof record + count * sizeof *fields;
    if (RARELY(bytes > 0 || at == 0 || at + length > SEGMENT_BYTES || stopped)) {
        append_record(record, fields, text);
        return;
    }
    char *place = segment + at;
    *(struct record *)place = record;
    if (count > 0)
        memcpy(place + sizeof record, fields, count * sizeof *fields);
    __builtin_prefetch(place + 256, 1);
    written += length;
    commit();
}

HOT void log_event(enum event event, uint32_t stack, const word *fields, size_t count, const char *text,
                   size_t bytes) {
    if (log_lock()) {
        log_locked(event, stack, fields, count, text, bytes);
        log_unlock();
    }
}

void log_pair(enum event event, uint32_t stack, const word *fields, size_t count, const char *first,
              const char *second) {
    char text[MAX_TEXT];
    size_t bytes = snprintf(text, sizeof text, "%s%c%s", first, 0, second);
    log_event(event, stack, fields, count, text, bytes < sizeof text ? bytes : sizeof text - 1);
}

HOT void count_up(enum counter which, word amount) {
    _Atomic word *counters = head;
    if (USUALLY(counters))
        atomic_fetch_add_explicit(&counters[which], amount, memory_order_relaxed);
}

HOT word counted(enum counter which) { return USUALLY(head) ? head[which] : 0; }

void log_before_fork(void) { pthread_mutex_lock(&lock); }

// A child must not write to its parent's files. It starts its own stream if it ever has something to say.
void log_after_fork(bool child) {
    if (child) {
        if (head)
            munmap((void *)head, HEAD_BYTES);
        if (segment)
            munmap(segment, SEGMENT_BYTES);
        head = NULL;
        segment = NULL;
        written = 0;
        stopped = !spool[0];
    }
    log_unlock();
}

void log_abandon(void) { stopped = true; }

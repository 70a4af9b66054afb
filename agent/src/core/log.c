// Appends records to this process's stream. Readers go no further than the committed count, which moves only
// past whole records.
#include "core.h"
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MAX_TEXT = 8192 };

// A record is this, then its fields, then its text, padded to 8 bytes.
struct record {
    uint8_t event, fields;
    uint16_t text_bytes;
    uint32_t stack;
    uint64_t monotonic_ns;
};

static _Atomic int locked;
static word written;
static _Atomic word *_Atomic head;
static char *segment;
static _Atomic bool stopped;

// A mutex's release would wait for the record to reach the cache. This lock's is a plain store, and wakes
// nobody, so waiters look again after a nap. Naps lengthen, or many waiters would crowd out the holder. They
// aren't nanosleep's, where a thread can be cancelled. In BenchmarkTensorEvents this saves 35 ns.
static OUT_OF_LINE void wait_for_lock(void) {
    enum { SPINS = 2000, FIRST_NAP_NS = 20000, LONG_NAP_NS = 2000000, FUTEX_WAIT_PRIVATE = 128 };
    int error_number = errno;
    for (long nap_ns = FIRST_NAP_NS;; nap_ns *= nap_ns < LONG_NAP_NS ? 2 : 1) {
        for (int i = 0; i < SPINS; i++)
            if (!locked && !atomic_exchange(&locked, true)) {
                errno = error_number;
                return;
            }
        syscall(SYS_futex, &locked, FUTEX_WAIT_PRIVATE, true, &(struct timespec){.tv_nsec = nap_ns});
    }
}

static void take_lock(void) {
    if (atomic_exchange_explicit(&locked, true, memory_order_acquire))
        wait_for_lock();
}

bool log_configure(void) {
    stopped = !spool_configure();
    return !stopped;
}

static bool next_segment(void) {
    segment = spool_segment(written / SEGMENT_BYTES);
    if (!segment) {
        head[COUNTER_STOPPED] = errno ? errno : EIO;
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

static OUT_OF_LINE void start_stream(void) {
    head = spool_start_stream();
    if (head) {
        describe_process();
    } else {
        stopped = true;
        log_status(STATUS_LOST);
    }
}

bool log_wanted(void) { return !stopped; }

bool log_started(void) { return head; }

bool log_lock(void) {
    if (stopped)
        return false;
    take_lock();
    if (!head && !stopped)
        start_stream();
    if (!stopped)
        return true;
    log_unlock();
    return false;
}

void log_unlock(void) { atomic_store_explicit(&locked, false, memory_order_release); }

static OUT_OF_LINE void append_record(struct record record, const word *fields, const char *text) {
    append(&record, sizeof record);
    append(fields, record.fields * sizeof *fields);
    append(text, record.text_bytes);
    append(&(word){0}, -(size_t)record.text_bytes % sizeof(word));
    if (!stopped)
        commit();
}

void log_locked(uint32_t stack, enum event event, const word *fields, size_t count, const char *text,
                size_t bytes) {
    while (count > 0 && fields[count - 1] == UNKNOWN)
        count--; // an absent field is unknown too
    struct record record = {event, count, bytes < MAX_TEXT ? bytes : MAX_TEXT, stack, time_of(event)};
    size_t at = written % SEGMENT_BYTES, length = sizeof record + count * sizeof *fields;
    if (bytes > 0 || at == 0 || at + length > SEGMENT_BYTES || stopped) {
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

void log_event(uint32_t stack, enum event event, const word *fields, size_t count, const char *text,
               size_t bytes) {
    if (log_lock()) {
        log_locked(stack, event, fields, count, text, bytes);
        log_unlock();
    }
}

void log_pair(uint32_t stack, enum event event, const word *fields, size_t count, const char *first,
              const char *second) {
    char text[MAX_TEXT];
    size_t bytes = snprintf(text, sizeof text, "%s%c%s", first, 0, second);
    log_event(stack, event, fields, count, text, bytes < sizeof text ? bytes : sizeof text - 1);
}

void log_note(const char *text) { log_event(0, EVENT_NOTE, NULL, 0, TEXT(text)); }

void count_up(enum counter which, word amount) {
    _Atomic word *counters = head;
    if (counters)
        atomic_fetch_add_explicit(&counters[which], amount, memory_order_relaxed);
}

word launches_so_far(void) {
    _Atomic word *counters = head;
    return counters ? counters[COUNTER_LAUNCHES] : 0;
}

// A child must not write to its parent's files. It starts its own stream if it ever has something to say.
// The lock isn't taken round a fork, where it could deadlock with another library's handlers. So whatever it
// guards may be half changed in the child, which starts afresh.
void log_forked(void) {
    head = NULL;
    segment = NULL;
    written = 0;
    stopped = !spool_forked();
    log_unlock();
}

void log_abandon(void) { stopped = true; }

bool log_attach(const char *directory, void (*forget)(void)) {
    take_lock();
    forget();
    segment = NULL;
    written = 0;
    stopped = !spool_attach(directory);
    if (!stopped)
        start_stream();
    log_unlock();
    return !stopped;
}

void log_detach(void) {
    take_lock();
    stopped = true;
    spool_detach();
    log_unlock();
}

// Gives each distinct call stack a number, and logs it once. A 64-bit hash stands for the stack.
#include "stack.h"

// Past this, new stacks go unrecorded, which bounds the agent's memory and the capture's.
enum { MAX_STACKS = 200000 };

static table stacks, frames_seen;

// A loop repeats its stacks in order, so what followed the latest one before saves a look in the table, whose
// slots are far apart. In BenchmarkTensorEvents this saves 30 ns.
static struct successor {
    word digest;
    uint32_t number;
} successors[128];
static uint32_t latest_number;

static uint32_t number_of(word digest) {
    struct successor *s = &successors[latest_number % COUNT(successors)];
    if (s->digest != digest || !s->number)
        *s = (struct successor){digest, table_get(&stacks, digest)};
    __builtin_prefetch(&successors[s->number % COUNT(successors)]);
    return latest_number = s->number;
}

static word frame_id(python_frame frame) {
    word id = table_get(&frames_seen, frame.identity | 1);
    if (!id && table_put(&frames_seen, frame.identity | 1, frames_seen.used + 1)) {
        id = frames_seen.used;
        python_describe(frame, id);
    }
    return id;
}

static inline word digest_of(word native, word python) { return mix(native, python) | 1; }

// Walks a stack that wasn't recalled, or hasn't a number. The lock is let go meanwhile.
static OUT_OF_LINE bool learn(const word *frame, bool with_native, bool recalled, word python_hash,
                              uint32_t *number) {
    log_unlock();
    python_frame python[MAX_PYTHON];
    size_t scripted = python_hash ? python_frames(python) : 0;
    word fields[1 + MAX_NATIVE + MAX_PYTHON], hash = 1;
    const word *places[MAX_NATIVE];
    size_t native = fields[0] = with_native || !scripted ? unwind(fields + 1, places) : 0;
    for (size_t i = 1; i <= native; i++)
        hash = mix(hash, fields[i]) | 1;
    if (!log_lock())
        return false;
    if (!recalled)
        remember(frame, places, native, hash);
    hash = digest_of(hash, python_hash);
    *number = table_get(&stacks, hash);
    if (!*number && stacks.used < MAX_STACKS && table_put(&stacks, hash, stacks.used + 1)) {
        for (size_t i = 0; i < scripted; i++)
            fields[1 + native + i] = frame_id(python[i]);
        *number = stacks.used;
        log_locked(*number, EVENT_CALL_STACK, fields, 1 + native + scripted, NO_TEXT);
    }
    return true;
}

FLAT OUT_OF_LINE bool lock_with_stack(bool always_native, uint32_t *number) {
    if (!log_wanted())
        return false;
    word python_hash = python_digest();
    bool with_native = always_native || !python_hash;
    const word *frame = __builtin_frame_address(0);
    if (with_native)
        stack_above(frame); // its first call may allocate, so not under the lock
    if (!log_lock())
        return false;
    word hash = with_native ? recall(frame) : 1;
    *number = hash ? number_of(digest_of(hash, python_hash)) : 0;
    bool has_lock = *number || learn(frame, with_native, hash, python_hash, number);
    __asm__ volatile("" ::: "memory"); // not a tail call, which would give up this frame
    return has_lock;
}

uint32_t stack_here(void) {
    uint32_t number = 0;
    if (lock_with_stack(true, &number))
        log_unlock();
    return number;
}

uint32_t stack_count(void) { return stacks.used; }

void stacks_forked(void) {
    stacks = frames_seen = (table){0};
    forget_stacks();
}

void forget_stacks(void) {
    table_clear(&stacks);
    table_clear(&frames_seen);
    memset(successors, 0, sizeof successors);
    recall_nothing();
}

// Call stacks, native and Python.
#pragma once
#include "../core/core.h"

// stack.c

enum { MAX_NATIVE = 64, MAX_PYTHON = 128 };

// Logs the calling thread's stack if it is new, and returns its number, or 0.
uint32_t stack_here(void);
// As log_lock, and finds that number too. Unless always_native, it has native frames only if it has no Python
// ones.
bool lock_with_stack(bool always_native, uint32_t *number);
// Counts the stacks that have a number, which is also the newest one's. The log's lock is held.
uint32_t stack_count(void);
void stacks_forked(void);
// Numbers and logs each stack afresh. The log's lock is held.
void forget_stacks(void);

// unwind.c

// Fills in return addresses, innermost first, and where each lay. Returns how many.
size_t unwind(word addresses[MAX_NATIVE], const word *places[MAX_NATIVE]);
void unwind_forked(void);
// Logs each module afresh. The log's lock is held.
void forget_modules(void);
// Returns how many bytes of this thread's stack lie above a frame, or 0 if it isn't on that stack.
word stack_above(const word *frame);

// recall.c

// Returns the digest that the stack above a frame was remembered with, or 0.
word recall(const word *frame);
void remember(const word *frame, const word *const *places, size_t count, word digest);
void recall_nothing(void);

// cfi.c

// How to step from a function to its caller. Offsets are from the canonical frame address, and 0 is "not
// saved".
typedef struct {
    int32_t cfa_offset;
    int16_t frame_pointer_at;
    int16_t return_at : 14;
    bool from_frame_pointer : 1, known : 1;
} frame_rule;

frame_rule cfi_rule(const uint8_t *eh_frame_header, word address);

// python.c

typedef struct {
    const char *code;
    int offset;
    word identity;
} python_frame;

// Lists the calling thread's Python frames, innermost first, and returns how many.
size_t python_frames(python_frame frames[MAX_PYTHON]);
// Returns a hash that tells those frames from any others, or 0 if there are none. It is the cheaper.
word python_digest(void);
// Returns N for a running Python 3.N whose frames have been read, or else 0.
int python_minor(void);
// Returns the word at an address, or UNKNOWN if it can't be read.
word read_safely(word address);
// Logs a frame that python_frames has just listed. The log's lock is held.
void python_describe(python_frame, word id);

// collector.c

// Looks for the collector's state, once Python's frames have been read. It may call the loader.
void find_collector(void);
// Returns whether Python's cycle collector is running on this thread.
bool python_is_collecting(void);

// CUDA, through its driver.
#pragma once
#include "../guard/guard.h"
#include "../limit/limit.h"
#include "abi.h"

// hooks.c

// What a call waits for.
enum wait { WAIT_OTHER, WAIT_CONTEXT, WAIT_NAMED_CONTEXT, WAIT_STREAM, WAIT_DEFAULT_STREAM };

// A row of hooks.def. Each handler reads only the fields that bear on it.
typedef struct {
    int since;       // the first version of CUDA with this signature
    bool per_thread; // its stream 0 is the thread's own
    // Positions of arguments. Code is a kernel, function or library.
    int address_at, code_at, device_at, length_at, node_at, pool_at, stream_at;
    int dimensions;
    bool mipmapped, resets;
    enum kind kind;
    enum cause cause;
    enum counter counter;
    enum wait waits_for;
} cuda_details;

static inline const cuda_details *details_of(const call *c) { return c->hook->details; }

#define HOOK(name, suffix, since, handle, ...) handler handle;
#define STREAMED(name, suffix, per_thread_suffix, since, handle, ...) handler handle;
#include "hooks.def"
#undef HOOK
#undef STREAMED

extern library cuda_library;

// driver.c

enum { CURRENT_DEVICE = 256 };

// Calls a driver function that the agent needs for itself. A driver that lacks it gives ERROR_NOT_FOUND.
#define DRIVER(symbol, ...)                                                                                  \
    ({                                                                                                       \
        static void *_Atomic function;                                                                       \
        call_driver(&function, #symbol, (word[6]){__VA_ARGS__});                                             \
    })
int call_driver(void *_Atomic *function, const char *symbol, const word arguments[6]);
word current_context(void);
// Returns the current context's ordinal, or NO_DEVICE.
int current_device(void);
// Describes a device in the log, once, and includes it in later readings. Returns whether it can be one.
bool meet_device(int device);
// Logs a failed call that asked for bytes (or UNKNOWN) and changed nothing.
void log_failed_call(const call *, word bytes);

// context.c

// Returns a device's primary context, or 0 if it has none. It makes none.
word find_primary(int device);

// earlier.c

// Redirects the pointers that the program has, and describes the devices that it uses.
void cuda_attach(void);
// Returns the size of the buffer that starts at an address, or UNKNOWN unless the driver charges for it.
word charged_bytes(word address);
// Logs a context that may be from before that.
void meet_context(word context, int device, word stack_limit);

// measure.c

// Makes a call between two readings, so that what it moves is put down to cause.
// during, if given, makes the call in place of forward.
bool measure(call *, enum cause, bool (*during)(call *));

// pools.c

extern _Atomic bool pools_in_use;
// Returns what the driver's pools have reserved on a device, or UNKNOWN.
word pool_bytes(int device);
// Returns how much of that the pools could hand out again.
word pool_spare_bytes(int device);
bool is_capturing(const call *, word stream);
// Returns the kind of buffer that a stream-ordered allocation makes, and sets device if its pool is a
// device's.
enum kind async_kind(const call *, int *device);

// memory.c

void log_alloc(const call *, word id, word bytes, enum kind, int device);
// Makes a call that asks for bytes, and if it succeeds lets record log the buffer. device is the one that
// would be charged, or NO_DEVICE.
bool allocate(call *, int device, word bytes, void (*record)(const call *));
// Like forward, but a call that would take the job past its lease fails as if the device were full.
bool forward_within_limit(call *, int device, word bytes);
bool release(call *, word id);

// launch.c

extern _Atomic int captures_open, contexts_made;
// Counts a launch and returns true if its kernel has run before, in which case it needs no handler.
bool count_repeat_launch(word kernel);
// Takes that back, for a launch that then failed.
handler on_repeat_failed;
// Returns true if a hook of on_first_use has met this handle before, and so needs no handler.
bool is_repeat_use(const hook *, word handle);
// Returns the name of the kernel that a call launches, or "".
const char *kernel_name(const call *);
word kernel_frame(const call *);

// The guard's files. All but the context's two are called only if guarding.

// Returns whether the buffer that a call asks for can have zones.
bool guard_prepare(const call *, word bytes);
// Like forward_within_limit, but with room for zones. If that fails, the call is as it was.
bool forward_padded(call *, int device, word bytes);
void guard_adopt(const call *, word id, word bytes, int device, uint32_t stack);
// Stands for release, of the first argument.
void guard_free(call *);
void guard_before_launch(const call *);
// kernel is any word that is this kernel's alone.
void guard_after_launch(const call *, word kernel);
// Stands for forward.
bool guard_wait(call *, enum wait);
void guard_context_ending(word context);
void guard_context_ended(word context);
void finish_cuda_guard(void);
void forget_cuda_guard(void);

// precision.c

void note_precision(const call *first_launch);

// spill.c. The first four are called only if spilling.

// Returns whether a call that asks a device for memory could have the host's instead.
bool can_spill(const call *);
// Returns whether it should be refused, though the card may have room.
bool would_fill_card(const call *, int device, word bytes);
// Follows such a call, and makes it succeed if it was refused and may be served.
void spill(call *, word bytes);
// Stands for a free, of the first argument, if it returns true.
bool free_if_spilled(call *);
// Counts a handle's references and mappings. mapped_at is 0 for a reference.
void spill_referred(word handle, int change, word mapped_at);
void spill_unmapped(word address, word bytes);
void spill_context_ended(word context);
void forget_spills(void);

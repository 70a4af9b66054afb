// The agent runs inside a traced program. It needs only libc, records raw events, and interprets nothing.
//
// It must never harm its host. So it prints nothing, never aborts, keeps errno, holds no descriptor, starts
// no thread, and holds no lock across a call of the program's. Only --holders and attach, which are asked
// for, start threads.
//
// The core gets it into the program and writes the log. It reaches the other folders only through agent.c.
#pragma once
#define _GNU_SOURCE
#include "events.h"
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
// A FLAT function has all that it calls in agent.go's hotFiles inlined, but for what is OUT_OF_LINE.
// A tensor's path starts with cold caches, and in BenchmarkTensorEvents the two together save it 35 ns.
#define FLAT __attribute__((flatten))
#define OUT_OF_LINE __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef uint64_t word;

#define UNKNOWN UINT64_MAX
// Set in a virtual-memory handle, to keep it apart from addresses.
#define HANDLE_BIT (1ull << 63)

static inline word mix(word hash, word value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

// Appends a code point if there is room. libc's conversions depend on the program's locale.
static inline bool append_utf8(char **out, const char *end, uint32_t point) {
    int more = (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);
    if (end - *out <= more)
        return false;
    *(*out)++ = (more ? 0xff80 >> more : 0) | point >> 6 * more;
    while (more-- > 0)
        *(*out)++ = 0x80 | (point >> 6 * more & 0x3f);
    return true;
}

// A thread that was cancelled in the agent would keep its locks. So each way in that can reach a cancellation
// point starts with this, which lasts to the end of its block.
#define UNCANCELLABLE __attribute__((cleanup(restore_cancellation))) int cancellation = disable_cancellation()

static inline int disable_cancellation(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void restore_cancellation(const int *state) { pthread_setcancelstate(*state, NULL); }

// dispatch.c

// Every wrapped function takes only integers and pointers, so one signature forwards them all. The longest is
// cuIpcOpenMemHandle, whose 64-byte handle lies on the stack after six registers.
enum { MAX_ARGUMENTS = 14 };
#define PARAMETERS                                                                                           \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m,  \
        word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n

typedef struct call call;
typedef void handler(call *);

// One function of a library's that the agent wraps.
typedef struct {
    const char *name, *symbol;
    void *wrapper;
    struct library *library;
    handler *handle;
    const void *details; // what its handler needs to know of it, in a form that is its library's
    bool makes_object;   // and returns it, in place of a status
    void *_Atomic real;
} hook;

struct call {
    hook *hook;
    word arg[MAX_ARGUMENTS];
    int result, error_number;
    word value;                   // all that the function returned, for one that makes an object
    word front_bytes, back_bytes; // the zones of the buffer that it made
};

// Set while this thread is in the agent, so that nested calls pass straight through.
extern THREAD_LOCAL bool inside;

// Brackets a hook that isn't a driver's. If enter returns true, leave must follow.
bool enter(int *error_number);
void leave(int error_number);
// Makes the real call, and returns whether it succeeded.
bool forward(call *);
// Runs a call's handler, and returns what the program is to get.
word dispatch(call *);

// Reads what a call wrote through an out-pointer, which may be NULL.
static inline word output(const call *c, int argument) {
    return c->arg[argument] ? *(word *)c->arg[argument] : 0;
}

// interpose.c

// A library whose functions are wrapped.
typedef struct library {
    // Its file's name or its soname starts with name, and it defines the function key, if there is one.
    const char *name, *key;
    const char *folder; // if not NULL, is part of its path
    bool any_name;      // serves if no library has that one
    size_t most_copies;
    hook *hooks;
    size_t hook_count;
    int missing_result; // what a call gives if the library lacks its function
    bool is_driver;
    bool needs_start; // its handlers must have seen the process from its start
    _Atomic bool held;
} library;

// Puts the wrappers in front of any such library that has been loaded since the last call.
void interpose(void);
// Whether no module has come or gone since then.
bool modules_are_known(void);
// Shows every library to agent.visit again.
void revisit(void);
// Returns the hook for a symbol, or NULL.
hook *hook_for(const char *symbol);
// Returns a library's own function, or NULL.
void *library_function(const library *, const char *symbol);
// Keeps a library loaded, so that its functions can be called until the process ends.
void hold_library(library *);

// pointers.c

typedef struct {
    word from, to;
} redirection;

// Changes the pointers to a library's functions that other modules have kept in their own variables.
void redirect_pointers(const redirection *, size_t count);

// process.c

enum { LIBRARY_COUNT = 5 };
struct module;

// What the core needs of the rest of the agent. agent.c defines it.
extern const struct agent {
    library *libraries[LIBRARY_COUNT];
    // Returns whether there is work to do, even with nothing to record.
    bool (*configure)(void);
    // These run on the main thread once the agent is loaded, under the log's lock as a stream starts, in the
    // child of a fork, and at exit.
    void (*loaded)(void), (*describe)(void), (*forked)(void), (*exiting)(void);
    // Sees every library again whenever one has been loaded, before that one's constructors have run.
    void (*visit)(const struct module *);
} agent;

// Does what the constructor does, for callers that run before it. Returns whether the agent has work to do.
bool agent_start(void);
// Set while "gpumem attach" records.
extern _Atomic bool attached;
// Returns whether the agent has been at work since the process began.
bool saw_start(void);
void set_attached(bool);
// Starts a thread that takes no signals.
bool start_thread(pthread_t *, void *(*run)(void *), void *argument);
// Logs who this process is. The log's lock is held.
void describe_process(void);
// Arranges a last reading at exit.
void watch_exit(void);
// Reads the start of a small file, and returns its length.
size_t read_file(const char *path, char *buffer, size_t capacity);

// rank.c

// The log's lock is held.
void describe_rank(void);

// log.c

// Names an event and gives its fields, as in FIELDS(FREE, .id = address). Any that is left out is unknown.
#pragma GCC diagnostic ignored "-Woverride-init"
#define FIELDS(name, ...)                                                                                    \
    EVENT_##name, (const word *)&(struct name##_fields){name##_unknown, __VA_ARGS__},                        \
        sizeof(struct name##_fields) / sizeof(word)
#define TEXT(string) (string), strlen(string)
#define NO_TEXT NULL, 0
#define LOG(name, stack, ...) log_event(stack, FIELDS(name, __VA_ARGS__), NO_TEXT)

// Takes the log's lock, which is taken last. It fails, without the lock, if nothing can be recorded.
bool log_lock(void);
void log_unlock(void);
void log_locked(uint32_t stack, enum event, const word *fields, size_t count, const char *text, size_t bytes);
void log_event(uint32_t stack, enum event, const word *fields, size_t count, const char *text, size_t bytes);
// Logs two strings as one text, with a zero between.
void log_pair(uint32_t stack, enum event, const word *fields, size_t count, const char *first,
              const char *second);
void log_note(const char *text);
void count_up(enum counter, word);
word launches_so_far(void);
// Returns whether there is a spool to record to.
bool log_configure(void);
// Returns false once it is known that nothing can be recorded.
bool log_wanted(void);
bool log_started(void);
void log_forked(void);
// Stops recording, without the lock.
void log_abandon(void);
// Starts a stream in another spool. forget runs first, under the lock.
bool log_attach(const char *directory, void (*forget)(void));
void log_detach(void);

// spool.c

// Returns whether there is a spool.
bool spool_configure(void);
bool spool_attach(const char *directory);
void spool_detach(void);
bool spool_has(const char *name);
bool recorder_may_live(void);
void log_status(enum status);
// These return a file's mapping, or NULL with errno set. The log's lock is held.
void *spool_start_stream(void);
void *spool_segment(word number);
// Lets go of the parent's files, and returns whether there is a spool.
bool spool_forked(void);

// clock.c

word now_ns(void);
// Returns the time for a record, which is never before the last one's. The log's lock is held.
word time_of(enum event);

// loader.c

struct dl_phdr_info;
typedef int module_visitor(struct dl_phdr_info *, size_t, void *);

void loader_configure(void);
// dlsym and dlopen. A failure leaves nothing for the program's dlerror to find.
void *find_symbol(void *library, const char *name);
void *open_library(const char *name, int flags);
// dl_iterate_phdr. Returns whether the visitor stopped it.
bool each_module(module_visitor *, void *argument);
// Returns once any dlopen that another thread has begun has ended.
void await_loading(void);
// These return false in a child that was forked while another thread was in the loader.
bool loader_is_usable(void);
bool may_add_exit_handler(void);
// Says that the program itself has loaded a library since.
void loader_is_sound(void);
void loader_before_fork(void);
void loader_after_fork(bool child);

// users.c

void users_configure(void);

// table.c

// A growing map between nonzero words, for use under a lock.
typedef struct {
    word (*slots)[2];
    size_t capacity, used;
} table;

// Returns 0 for an absent key.
word table_get(const table *, word key);
// Fails only when memory runs out.
bool table_put(table *, word key, word value);
void table_remove(table *, word key);
void table_clear(table *);
// Returns zeroed memory, or NULL. It comes from mmap, because the program's malloc may be locked or replaced.
void *map_memory(size_t bytes);

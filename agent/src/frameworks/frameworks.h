// What frameworks say of themselves: PyTorch's tensors, JAX's and CuPy's arrays, and NVTX's marks.
#pragma once
#include "../core/module.h"
#include "../device/device.h"

// torch.c

extern library torch_library;
extern bool tensors_left_out;
void tensors_configure(void);
void torch_visit(const module *);

// arrays.c

// Returns the calling thread's stack, as a tensor has it.
uint32_t array_stack(void);
// object is any word that is this array's alone, while it lives.
void array_made(enum allocator, int device, word object, word address, word bytes, uint32_t stack);
// Ignores an object that isn't known.
void array_freed(enum allocator, word object);
word array_bytes(enum allocator, int device);
void arrays_forked(void);

// cupy.c and jax.c

extern library cupy_library, jax_library;
void jax_forked(void);

// scripts.c

extern struct python_api {
    int (*add_pending_call)(int (*)(void *), void *), (*take_gil)(void), (*is_running)(void);
    void (*give_gil)(int), (*restore_thread)(void *), (*drop)(void *), (*clear_error)(void);
    void *(*save_thread)(void), *(*new_dict)(void), *(*run)(const char *, int, void *, void *, void *);
    const char *(*bytes_of)(void *);
} python_api;

typedef struct {
    const char *source;
    void *globals;
} script;

// Defines a script whose source is the file NAME.py of this folder.
#define SCRIPT(name)                                                                                         \
    __asm__(".pushsection .rodata\n" #name "_source: .incbin \"src/frameworks/" #name ".py\"\n"              \
            ".byte 0\n.popsection");                                                                         \
    extern const char name##_source[] __attribute__((visibility("hidden")));                                 \
    static script name##_script = {name##_source, NULL}

// Returns whether the process has a Python.
bool find_python_api(void);
// Waits for the GIL, and evaluates an expression that gives bytes. take gets those, or NULL if it failed.
void call_script(script *, const char *expression, void (*take)(const char *, void *), void *argument);

// questions.c. These give up on a Python that doesn't answer soon.

// Logs the segments and tensors that PyTorch already has.
void list_earlier_tensors(void);
// Logs which files are a notebook's cells.
void list_cells(void);

// holders.c

extern bool holders_wanted;
void holders_configure(void);
// These may ask Python for a survey, which comes later. allocated is the allocator's total.
void holders_after_tensor(word allocated, bool new_stack);
void holders_after_failure(void);

// torch_methods.c

// pattern is for what follows the class in the mangled name. wrapper may be NULL, and real is NULL unless
// found.
typedef struct {
    const char *pattern;
    void *wrapper, *real;
} torch_method;

void wrap_methods(const module *, torch_method *, size_t count);

// torch_allocator.c

// What a tensor was asked for with. bytes is UNKNOWN if the allocator didn't say, and pool 0 unless private.
typedef struct {
    word bytes, stream, pool;
} request;

// Takes libc10_cuda, before its allocator has started.
void watch_allocator(const module *);
// These tell of the block that this thread has just been given, or has just freed.
request take_request(word address, word block_bytes, int device);
bool take_deferral(word address);
// Says that the allocator started unseen.
void allocator_attach(void);
void settings_changed(const char *text);

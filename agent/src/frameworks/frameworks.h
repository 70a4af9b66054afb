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
void settings_changed(const char *text);

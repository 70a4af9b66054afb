// Stands for JAX's plug-in: a pool over the driver, behind PJRT's table. The functions at the end stand for
// JAX.
#include "../src/frameworks/pjrt_abi.h"
#include <dlfcn.h>
#include <stdio.h>

#ifndef MAJOR
#define MAJOR 0
#endif

enum { SLOTS = 120, UNIT = 256 };
static const word pool_bytes = 6ull << 30;
static word in_use, peak;

typedef struct {
    word bytes;
    bool deleted;
    char *error;
} buffer;

typedef struct {
    word output_bytes, temporary_bytes;
    word donates, fails_late;
} function;

static word rounded(word bytes) { return (bytes + UNIT - 1) / UNIT * UNIT; }

// Returns an error's text, or NULL.
static char *take(word bytes) {
    static word pool;
    static char text[100];
    if (!pool)
        ((int (*)(word *, word))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2"))(&pool, pool_bytes);
    if (in_use + bytes > pool_bytes) {
        snprintf(text, sizeof text, "Out of memory while trying to allocate %.2fGiB.",
                 bytes / (double)(1 << 30));
        return text;
    }
    in_use += rounded(bytes);
    peak = in_use > peak ? in_use : peak;
    return NULL;
}

static word new_buffer(word bytes) {
    buffer *b = calloc(1, sizeof *b);
    b->bytes = bytes;
    return (word)b;
}

static void *from_host(word *a) {
    char *error = take(a[SUBJECT]);
    a[MADE_FROM_HOST] = error ? 0 : new_buffer(a[SUBJECT]);
    return error;
}

static void *delete(word *a) {
    buffer *b = (buffer *)a[SUBJECT];
    in_use -= b->deleted ? 0 : rounded(b->bytes);
    b->deleted = true;
    return NULL;
}

static void *destroy(word *a) {
    delete(a);
    free((void *)a[SUBJECT]);
    return NULL;
}

static void *execute(word *a) {
    function *f = (function *)a[SUBJECT];
    buffer *input = **(buffer ***)a[EXECUTE_ARGUMENTS];
    if (f->donates)
        delete((word[]){0, 0, (word)input});
    char *error = input->error ? input->error : take(f->output_bytes + f->temporary_bytes);
    if (error && !f->fails_late)
        return error;
    in_use -= error ? 0 : f->temporary_bytes;
    buffer *output = **(buffer ***)a[EXECUTE_OUTPUTS] = (buffer *)new_buffer(f->output_bytes);
    output->error = error;
    output->deleted = error;
    return NULL;
}

// A buffer is its own event.
static void *error_of(word *a) { return ((buffer *)a[SUBJECT])->error; }

#define ANSWERS(name, ...)                                                                                   \
    static void *name(word *a) {                                                                             \
        __VA_ARGS__;                                                                                         \
        return NULL;                                                                                         \
    }
ANSWERS(nothing, (void)a)
ANSWERS(one, a[ANSWER] = 1)
ANSWERS(zero, a[ANSWER] = 0)
ANSWERS(itself, a[ANSWER] = a[SUBJECT])
ANSWERS(exhausted, a[ANSWER] = PJRT_RESOURCE_EXHAUSTED)
ANSWERS(message, a[ANSWER] = a[SUBJECT], a[TEXT_BYTES] = strlen((char *)a[SUBJECT]))
ANSWERS(kind, a[ANSWER] = (word) "device", a[TEXT_BYTES] = 6)
ANSWERS(bytes_of, a[ANSWER] = ((buffer *)a[SUBJECT])->bytes)
ANSWERS(is_deleted, a[ANSWER] = ((buffer *)a[SUBJECT])->deleted)
ANSWERS(stats, a[STATS_PEAK] = peak, a[STATS_LIMIT] = pool_bytes, a[STATS_PEAK + 1] = a[STATS_LIMIT + 1] = 1)
ANSWERS(compiled, a[COMPILED_ALIASED] = ((function *)a[SUBJECT])->donates,
        a[COMPILED_TEMPORARY] = ((function *)a[SUBJECT])->temporary_bytes)

const void *GetPjrtApi(void) {
    static struct {
        word head[4];
        int major, minor;
        pjrt_function *slots[SLOTS];
    } api = {{sizeof api},
             MAJOR,
             104,
             {
                 [ERROR_DESTROY] = nothing,
                 [ERROR_MESSAGE] = message,
                 [ERROR_GET_CODE] = exhausted,
                 [EVENT_DESTROY] = nothing,
                 [EVENT_IS_READY] = one,
                 [EVENT_ERROR] = error_of,
                 [BUFFER_READY_EVENT] = itself,
                 [BUFFER_FROM_HOST] = from_host,
                 [DEVICE_HARDWARE_ID] = zero,
                 [DEVICE_MEMORY_STATS] = stats,
                 [MEMORY_KIND] = kind,
                 [EXECUTABLE_DESTROY] = nothing,
                 [EXECUTABLE_OUTPUTS] = one,
                 [LOADED_GET_EXECUTABLE] = itself,
                 [LOADED_EXECUTE] = execute,
                 [BUFFER_DESTROY] = destroy,
                 [BUFFER_BYTES] = bytes_of,
                 [BUFFER_DEVICE] = one,
                 [BUFFER_MEMORY] = one,
                 [BUFFER_DELETE] = delete,
                 [BUFFER_IS_DELETED] = is_deleted,
                 [EXECUTABLE_MEMORY_STATS] = compiled,
             }};
    return &api;
}

word jax_put(const pjrt_table *api, word bytes) {
    word a[16] = {sizeof a, 0, bytes};
    api->slots[BUFFER_FROM_HOST](a);
    return a[MADE_FROM_HOST];
}

word jax_call(const pjrt_table *api, function *f, word input) {
    word output = 0, *inputs = &input, *outputs = &output;
    api->slots[LOADED_EXECUTE]((word[]){80, 0, (word)f, 0, (word)&inputs, 1, 1, (word)&outputs, 0, 0});
    return output;
}

void jax_drop(const pjrt_table *api, word array) { api->slots[BUFFER_DESTROY]((word[]){24, 0, array}); }

word jax_peak(void) { return peak; }

// The wrappers, and the table that leads from each to its handler.
#include "opencl.h"

#define PARAMETERS                                                                                           \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m,  \
        word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n

#define HOOK(name, suffix, since, handle, parameter) ROW(name, name##suffix, since, false, handle, parameter)
#define STREAMED(name, suffix, twin, since, handle, parameter)                                               \
    ROW(name, name##suffix, since, false, handle, parameter)                                                 \
    ROW(name, name##suffix##twin, since < 7000 ? 7000 : since, true, handle, parameter)

#define CL(name, handle, parameter) CL_ROW(name, OPENCL_STATUS, handle, parameter)
#define CL_MAKER(name, handle, parameter) CL_ROW(name, OPENCL_MAKER, handle, parameter)

enum {
#define ROW(name, symbol, ...) row_##symbol,
#define CL_ROW(name, ...) row_##name,
#include "hooks.def"
#include "opencl.def"
#undef ROW
#undef CL_ROW
};

THREAD_LOCAL bool inside;

// Naming errno is a call into libc.
static THREAD_LOCAL int *errno_place;

HOT bool enter(int *error_number) {
    if (RARELY(!errno_place))
        errno_place = &errno;
    *error_number = *errno_place;
    if (RARELY(inside || !agent_start()))
        return false;
    return inside = true;
}

HOT void leave(int error_number) {
    inside = false;
    *errno_place = error_number;
}

HOT bool forward(call *c) {
    const word *a = c->arg;
    word (*real)(PARAMETERS) = atomic_load_explicit(&c->hook->real, memory_order_relaxed);
    errno = c->error_number;
    c->value = real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
    c->result = c->value;
    c->error_number = errno;
    return c->result == 0;
}

static HOT OUT_OF_LINE word dispatch(call *c) {
    c->error_number = errno;
    if (!bind_hook(c->hook)) {
        c->result = c->hook->api == CUDA ? ERROR_NOT_FOUND : OCL_INVALID_OPERATION;
    } else if (inside || !agent_start()) {
        forward(c);
    } else {
        inside = true;
        c->hook->handle(c);
        inside = false;
    }
    errno = c->error_number;
    return c->hook->api == OPENCL_MAKER ? c->value : (word)c->result;
}

static COLD int repeat_failed(hook *h, int result) {
    int error_number;
    if (enter(&error_number)) {
        on_repeat_failed(&(call){.hook = h, .result = result});
        leave(error_number);
    }
    return result;
}

#define IS(handle, wanted) (__builtin_strcmp(#handle, #wanted) == 0)
// No launch has more, and each that is passed on takes time.
#define LAUNCH_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef int launcher(word, word, word, word, word, word, word, word, word, word, word);

// Repeat launches, and the questions about a kernel that go with each, are frequent enough for their own
// paths.
#define ROW(name, symbol, since, twin, handle, parameter)                                                    \
    EXPORT __attribute__((flatten)) int symbol(PARAMETERS) {                                                 \
        hook *row = &hooks[row_##symbol];                                                                    \
        void *real = atomic_load_explicit(&row->real, memory_order_relaxed);                                 \
        word subject = parameter == 0 ? a : parameter == 1 ? b : c;                                          \
        if (IS(handle, on_launch)) {                                                                         \
            if (RARELY(!real || inside || !count_repeat_launch(subject)))                                    \
                return dispatch(&(call){row, .arg = {LAUNCH_ARGUMENTS}});                                    \
            int result = ((launcher *)real)(LAUNCH_ARGUMENTS);                                               \
            return USUALLY(result == 0) ? 0 : repeat_failed(row, result);                                    \
        }                                                                                                    \
        if (IS(handle, on_first_use) && USUALLY(real && !inside && is_repeat_use(row, subject)))             \
            return ((int (*)(PARAMETERS))real)(ARGUMENTS);                                                   \
        return dispatch(&(call){row, .arg = {ARGUMENTS}});                                                   \
    }
#define CL_ROW(name, ...)                                                                                    \
    EXPORT word name(PARAMETERS) { return dispatch(&(call){&hooks[row_##name], .arg = {ARGUMENTS}}); }
#include "hooks.def"
#include "opencl.def"
#undef ROW
#undef CL_ROW

hook hooks[] = {
#define ROW(name, symbol, since, twin, handle, parameter)                                                    \
    {#name, #symbol, since, twin, handle, parameter, symbol, CUDA, NULL},
#define CL_ROW(name, api, handle, parameter) {#name, #name, 0, false, handle, parameter, name, api, NULL},
#include "hooks.def"
#include "opencl.def"
};

const size_t hook_count = COUNT(hooks);

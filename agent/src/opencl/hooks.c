// The wrappers of OpenCL's functions, and the table that leads from each to its handler.
#include "opencl.h"

#define CL(name, handle, ...) ROW(name, handle, false, __VA_ARGS__)
#define CL_MAKER(name, handle, ...) ROW(name, handle, true, __VA_ARGS__)

enum {
#define ROW(name, ...) row_##name,
#include "hooks.def"
#undef ROW
    ROW_COUNT
};

static hook hooks[ROW_COUNT];

#define ROW(name, ...)                                                                                       \
    static word wrap_##name(PARAMETERS) { return dispatch(&(call){&hooks[row_##name], .arg = {ARGUMENTS}}); }
#include "hooks.def"
#undef ROW

static hook hooks[ROW_COUNT] = {
#define ROW(name, handle, makes, ...)                                                                        \
    {#name,                                                                                                  \
     #name,                                                                                                  \
     wrap_##name,                                                                                            \
     &opencl_library,                                                                                        \
     handle,                                                                                                 \
     &(const opencl_details){__VA_ARGS__},                                                                   \
     .makes_object = makes},
#include "hooks.def"
};

// A process may have several loaders, because wheels bring their own. Any of them serves for all.
library opencl_library = {
    "libOpenCL",    "clGetDeviceInfo",       .any_name = true,    .most_copies = 4,
    .hooks = hooks, .hook_count = ROW_COUNT, .needs_start = true, .missing_result = OCL_INVALID_OPERATION};

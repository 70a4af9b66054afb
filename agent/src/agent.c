// Joins the agent's folders to its core. Each folder calls only those before it in this order:
// core, stack, device, guard and limit, then cuda, opencl and frameworks.
#include "cuda/driver.h"
#include "frameworks/frameworks.h"
#include "opencl/opencl.h"

static bool configure(void) {
    guard_configure();
    tensors_configure();
    holders_configure();
    spill_configure();
    return limit_configure();
}

static void loaded(void) {
    if (guarding)
        guard_watch_main_thread();
}

static void describe(void) {
    if (guarding)
        describe_guard();
    if (spilling)
        describe_spill();
    describe_limits();
}

static void forked(void) {
    stacks_forked();
    unwind_forked();
    devices_forked();
    limit_forked();
    spill_forked();
    forget_spills();
    opencl_forked();
    arrays_forked();
    jax_forked();
    if (guarding) {
        guard_forked();
        forget_cuda_guard();
        forget_opencl_guard();
    }
}

static void exiting(void) {
    if (guarding) {
        finish_cuda_guard();
        finish_opencl_guard();
        guard_finished();
    }
    meter_finish();
}

const struct agent agent = {{&cuda_library, &opencl_library, &torch_library, &jax_library, &cupy_library},
                            configure,
                            loaded,
                            describe,
                            forked,
                            exiting,
                            torch_visit};

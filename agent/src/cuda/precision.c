// Tells whether a PyTorch program uses half precision, which only its kernels' names show.
#include "driver.h"

void note_precision(const call *first_launch) {
    static _Atomic bool named, half;
    const char *name = half ? "" : kernel_name(first_launch);
    if (strncmp(name, "_ZN2at6native", 13) != 0)
        return;
    half = strstr(name, "BFloat16") || strstr(name, "4Half") || strstr(name, "float16");
    if (!atomic_exchange(&named, true) || half)
        LOG(PRECISION, 0, .half = half);
}

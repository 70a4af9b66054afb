// An OpenCL program that does what its argument names, on the first device. It prints each planted fault as
// testrig.Faults does. Built with -DDLOPENED, it opens the loader itself.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef DLOPENED
#define CL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), #name))
#else
#define CL(name) name
#endif
#define CHECK(call) ((call) == CL_SUCCESS ? 0 : (printf("%s failed\n", #call), exit(1), 0))
#define CASE static __attribute__((noinline)) void
#define BUFFER(bytes) CL(clCreateBuffer)(context, CL_MEM_READ_WRITE, bytes, NULL, NULL)
#define MIB (1 << 20)

static cl_context context;
static cl_device_id device;
static cl_command_queue queue;
static cl_kernel poke;

static void launch(cl_command_queue on, cl_mem buffer, cl_long offset, size_t bytes) {
    CHECK(CL(clSetKernelArg)(poke, 0, sizeof buffer, &buffer));
    CHECK(CL(clSetKernelArg)(poke, 1, sizeof offset, &offset));
    CHECK(CL(clEnqueueNDRangeKernel)(on, poke, 1, NULL, &bytes, &(size_t){1}, 0, NULL, NULL));
}

static void expect(const char *maker, cl_mem buffer, long bytes, long first, long last) {
    printf("%s overrun %p %ld %ld %ld poke\n", maker, (void *)buffer, bytes, first, last);
}

CASE one_byte_over(void) {
    cl_mem b = BUFFER(1001);
    launch(queue, b, 1001, 1);
    expect(__func__, b, 1001, 1001, 1001);
    CHECK(CL(clReleaseMemObject)(b));
}

CASE through_a_sub_buffer(void) {
    cl_mem b = BUFFER(8192), part = CL(clCreateSubBuffer)(b, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                                          &(cl_buffer_region){4096, 4096}, NULL);
    expect(__func__, b, 8192, 8192, 8195);
    CHECK(CL(clReleaseMemObject)(b));
    launch(queue, part, 4096, 4);
    CHECK(CL(clReleaseMemObject)(part));
}

CASE out_of_order(void) {
    cl_command_queue other =
        CL(clCreateCommandQueue)(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem b = BUFFER(3000);
    launch(other, b, 3100, 8);
    expect(__func__, b, 3000, 3100, 3107);
    CHECK(CL(clReleaseMemObject)(b));
    CHECK(CL(clFinish)(other));
    CHECK(CL(clReleaseCommandQueue)(other));
}

CASE one_iteration_in_500(void) {
    cl_mem b = BUFFER(MIB);
    for (int i = 0; i < 500; i++) {
        launch(queue, b, i == 317 ? MIB : 0, 4);
        CHECK(CL(clFinish)(queue));
    }
    expect(__func__, b, MIB, MIB, MIB + 3);
    CHECK(CL(clReleaseMemObject)(b));
}

CASE never_released(void) {
    cl_mem b = BUFFER(5000);
    launch(queue, b, 5000, 2);
    expect(__func__, b, 5000, 5000, 5001);
}

// It uses all that the guard must leave as it was, and a queue that waits for the program itself.
CASE clean(void) {
    char text[8] = "abcdefg", own[4096] = "";
    size_t bytes;
    cl_mem copied = CL(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, sizeof text, text, NULL);
    cl_mem used = CL(clCreateBuffer)(context, CL_MEM_USE_HOST_PTR, sizeof own, own, NULL),
           brief = BUFFER(100);
    cl_event gate = CL(clCreateUserEvent)(context, NULL);
    CHECK(CL(clGetMemObjectInfo)(copied, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    CHECK(CL(clEnqueueBarrierWithWaitList)(queue, 1, &gate, NULL));
    CHECK(CL(clEnqueueCopyBuffer)(queue, copied, brief, 0, 0, sizeof text, 0, NULL, NULL));
    CHECK(CL(clEnqueueCopyBuffer)(queue, brief, used, 0, 0, sizeof text, 0, NULL, NULL));
    CHECK(CL(clSetUserEventStatus)(gate, CL_COMPLETE));
    launch(queue, used, 2, 2);
    CHECK(CL(clEnqueueReadBuffer)(queue, used, CL_TRUE, 0, sizeof text, text, 0, NULL, NULL));
    printf("result %s %zu\n", text, bytes);
    CHECK(CL(clReleaseEvent)(gate));
    CHECK(CL(clReleaseMemObject)(copied) | CL(clReleaseMemObject)(used) | CL(clReleaseMemObject)(brief));
}

static __attribute__((noinline)) void keep(cl_mem buffer) { CHECK(CL(clRetainMemObject)(buffer)); }

// At its peak it has 8 MiB in a buffer, 4 in an image and 2 of SVM, and 64 that it never uses. The buffer
// leaks.
CASE kinds(void) {
    cl_mem kept = BUFFER(8 * MIB), idle = BUFFER(64 * MIB);
    cl_mem image =
        CL(clCreateImage)(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8},
                          &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, 1024, 1024}, NULL, NULL);
    void *shared = CL(clSVMAlloc)(context, CL_MEM_READ_WRITE, 2 * MIB, 0);
    keep(kept);
    launch(queue, kept, 0, 4);
    CHECK(CL(clEnqueueFillImage)(queue, image, (cl_uint[4]){0}, (size_t[3]){0}, (size_t[3]){8, 8, 1}, 0, NULL,
                                 NULL));
    CHECK(CL(clFinish)(queue));
    CL(clSVMFree)(context, shared);
    CHECK(CL(clReleaseMemObject)(kept) | CL(clReleaseMemObject)(idle) | CL(clReleaseMemObject)(image));
}

CASE nine(void) {
    cl_mem buffers[9];
    for (int i = 0; i < 9; i++)
        CHECK(!(buffers[i] = BUFFER(18ull << 30)));
    for (int i = 0; i < 9; i++)
        launch(queue, buffers[i], 0, 4);
}

int main(int argc, char **argv) {
    const char *source = "kernel void poke(global char *to, long at) { to[at + get_global_id(0)] = 42; }";
    cl_platform_id platforms[8];
    cl_uint count = 0;
    CHECK(CL(clGetPlatformIDs)(8, platforms, &count));
    CHECK(CL(clGetDeviceIDs)(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    for (cl_uint i = 1; i < count && i < 8; i++) { // the first may be a processor's
        cl_device_id gpu;
        if (CL(clGetDeviceIDs)(platforms[i], CL_DEVICE_TYPE_GPU, 1, &gpu, NULL) == CL_SUCCESS)
            device = gpu;
    }
    context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    queue = CL(clCreateCommandQueue)(context, device, 0, NULL);
    cl_program program = CL(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
    CHECK(CL(clBuildProgram)(program, 0, NULL, NULL, NULL, NULL));
    poke = CL(clCreateKernel)(program, "poke", NULL);
    if (argc < 2)
        one_byte_over(), through_a_sub_buffer(), out_of_order(), one_iteration_in_500(), never_released();
    else
        (strcmp(argv[1], "clean") == 0 ? clean : strcmp(argv[1], "kinds") == 0 ? kinds : nine)();
    CHECK(CL(clFinish)(queue));
    CHECK(CL(clReleaseKernel)(poke) | CL(clReleaseProgram)(program));
    CHECK(CL(clReleaseCommandQueue)(queue) | CL(clReleaseContext)(context));
}

// What is the same for a GPU through any API: the driver's figures for it, kernels' launches and failed
// calls.
#pragma once
#include "../stack/stack.h"

// devices.c

enum { UUID_TEXT_BYTES = 37 };

// Returns what the driver's pools have reserved on a device, or UNKNOWN.
typedef word pool_reader(int device);

extern _Atomic uint64_t devices_met;
// Includes a device that has been described in the log in later readings. pools may be NULL.
void include_device(int device, const char *uuid, bool integrated, pool_reader *pools);
const char *device_uuid(int device);
word device_pool_bytes(int device);
// Returns what is free on a device, which for one that shares the system's memory is what the system has
// available. It may be UNKNOWN.
word free_bytes(int device);
void format_uuid(char text[UUID_TEXT_BYTES], const uint8_t id[16]);
void devices_forked(void);

// The driver charges for device memory by these.
enum { PAGE_BYTES = 2 << 20 };

// Set whenever this thread has made a buffer, for whoever wants to clear it.
extern THREAD_LOCAL bool made_buffer;
// Set while --spill has refused this thread, so that its framework gives back its cache and asks again.
extern THREAD_LOCAL bool refused_once;

// nvml.c

typedef struct {
    unsigned pid;
    uint64_t bytes;
    unsigned instances[2];
} client;

enum { MAX_CLIENTS = 256 };

// Finds a device by its UUID, and returns nvidia-smi's index for it, or UNKNOWN.
word nvml_open(int device, const char *uuid);
// Lists a device's processes, with MPS's clients if this one isn't among the rest. Returns how many, or -1.
int nvml_clients(int device, client list[MAX_CLIENTS]);
word nvml_own_bytes(int device);
word nvml_free_bytes(int device);
void nvml_stop(void);
bool nvml_is_stopped(void);
void nvml_forked(void);

// meter.c

// Calls that move memory go between these. A reading that overlaps one is thrown away.
void moving_begin(void);
void moving_end(void);
// Logs the driver's figure for this process on each device.
void meter_read(void);
// Reads if memory has changed, or may have, and that is affordable.
enum occasion { AT_PAUSE, AT_FREE };
void meter_read_if_due(enum occasion);
// Reads for the last time.
void meter_finish(void);
void meter_forked(void);
// Says that memory has changed. With a size larger than any before, the next reading is always affordable.
void meter_changed(word bytes);
// Returns whether readings are being taken.
bool meter_is_on(void);
// Reads, unless the last reading can serve as the one before a call.
void meter_read_if_stale(void);
// Puts what the next reading finds down to cause.
void log_call(enum cause, word context);

// kernels.c

// How often something has been used. It is read without a lock: a race can only make a use look like a first.
struct use {
    _Atomic word key, count;
};

// Returns the key of a handle's use for some purpose, until forget_kernels.
word use_key(word handle, word purpose);
// Returns a key's entry, whose count is 0 the first time.
struct use *use_of(word key);
// A quicker look, which returns NULL for a first use and perhaps for others.
struct use *repeated_use(word key);
word count_use(struct use *);
void count_launch(struct use *);
// Makes every kernel's next launch a first one.
void forget_kernels(void);
// How often the kernel that this thread last launched has run.
word last_kernel_launches(void);

// failure.c

// The results that may mean a lack of memory.
enum { CUDA_OUT_OF_MEMORY = 2, CUDA_OUT_OF_RESOURCES = 701, OPENCL_OUT_OF_MEMORY = -4 };

typedef struct {
    const char *call, *kernel;
    int result, device;
    enum cause cause;
    word requested, free_before, frame, stack_limit;
    word buffer; // the OpenCL object that couldn't be committed
} failure;

void log_failure(failure);
// Returns what a job's lease has left of a device. It is NULL unless the job is held to one.
extern word (*lease_free_bytes)(int device);

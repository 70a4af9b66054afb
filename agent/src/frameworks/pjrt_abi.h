// The part of PJRT, XLA's interface to its plug-ins, that the agent uses. Within major version 0 its table
// and its structs only grow. The positions were checked against version 0.104.
#pragma once
#include "../core/core.h"

// Each function takes a struct of arguments, and returns an error or NULL. Those here are all of words.
typedef void *pjrt_function(word *arguments);

typedef struct {
    word bytes, extensions, version_bytes, version_extensions;
    int major, minor;
    pjrt_function *slots[];
} pjrt_table;

enum pjrt_slot {
    ERROR_DESTROY = 0,
    ERROR_MESSAGE = 1,
    ERROR_GET_CODE = 2,
    EVENT_DESTROY = 5,
    EVENT_IS_READY = 6,
    EVENT_ERROR = 7,
    BUFFER_FROM_HOST = 22,
    DEVICE_HARDWARE_ID = 31,
    DEVICE_MEMORY_STATS = 34,
    MEMORY_KIND = 36,
    EXECUTABLE_DESTROY = 40,
    EXECUTABLE_OUTPUTS = 44,
    LOADED_DESTROY = 50,
    LOADED_GET_EXECUTABLE = 51,
    LOADED_EXECUTE = 55,
    BUFFER_DESTROY = 58,
    BUFFER_BYTES = 64,
    BUFFER_DEVICE = 65,
    BUFFER_MEMORY = 66,
    BUFFER_DELETE = 67,
    BUFFER_IS_DELETED = 68,
    BUFFER_COPY_TO_DEVICE = 69,
    BUFFER_READY_EVENT = 72,
    BUFFER_COPY_TO_MEMORY = 92,
    EXECUTABLE_MEMORY_STATS = 96,
    TRANSFER_RETRIEVE_BUFFER = 104,
    BUFFER_UNINITIALIZED = 112,
};

// Positions of words in the structs. Each starts with its size, its extensions and its subject.
enum {
    SUBJECT = 2,
    ANSWER = 3,
    TEXT_BYTES = 4,
    MADE_BY_COPY = 4, // and by retrieval
    MADE_UNINITIALIZED = 9,
    MADE_FROM_HOST = 14,
    EXECUTE_ARGUMENTS = 4,
    EXECUTE_DEVICES = 5,
    EXECUTE_ARGUMENT_COUNT = 6,
    EXECUTE_OUTPUTS = 7,
    STATS_PEAK = 4, // each of these two is followed by whether it is set
    STATS_LIMIT = 10,
    COMPILED_ALIASED = 6,
    COMPILED_TEMPORARY = 7,
};

enum { PJRT_RESOURCE_EXHAUSTED = 8, PJRT_FIRST_MINOR = 54 };

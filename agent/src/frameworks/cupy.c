// CuPy's arrays. Its pool gives each as a PooledMemory, and at once makes a MemoryPointer to that. So those
// two types' slots are wrapped. Its MemoryHook would cost six calls of Python, and see only one thread.
#include "frameworks.h"
#include <dlfcn.h>

// Byte offsets in 64-bit CPython, and the number of a module's slot.
enum { TYPE_AT = 8, DEALLOC_AT = 48, ALLOC_AT = 304, MODULE_SLOTS_AT = 72, SLOT_EXEC = 2 };
#define FIELD(object, at) (*(void **)((char *)(object) + (at)))

static struct {
    void *(*attribute)(void *, void *), *(*intern)(const char *), *(*alloc)(void *, long);
    word (*integer)(void *);
    int (*compare)(void *, const char *);
    void (*drop)(void *), (*clear_error)(void);
} python;
static void *name_ptr, *name_size, *name_device, *name_identity;
static int (*real_exec)(void *);
static void (*real_dealloc)(void *);
// It is filled in between its own allocation and its pointer's.
static THREAD_LOCAL void *unlogged;

static word number_of(void *object, void *name) {
    void *value = python.attribute(object, name);
    word number = value ? python.integer(value) : UNKNOWN;
    python.drop(value);
    return number;
}

// A pool may instead be over managed memory, or another framework's. Before CuPy 13 that can't be told.
static bool is_on_device(void *memory) {
    void *identity = python.attribute(memory, name_identity);
    bool plain = !identity || python.compare(identity, "Memory") == 0;
    python.drop(identity);
    return plain;
}

static void *alloc_memory(void *type, long items) { return unlogged = python.alloc(type, items); }

static void *alloc_pointer(void *type, long items) {
    void *memory = unlogged;
    unlogged = NULL;
    int error_number;
    if (memory && enter(&error_number)) {
        word address = number_of(memory, name_ptr), bytes = number_of(memory, name_size);
        word device = number_of(memory, name_device);
        if (address && address != UNKNOWN && is_on_device(memory))
            array_made(ALLOCATOR_CU_PY, device, (word)memory, address, bytes, array_stack());
        python.clear_error();
        leave(error_number);
    }
    return python.alloc(type, items);
}

static void dealloc_memory(void *memory) {
    int error_number;
    if (unlogged == memory)
        unlogged = NULL;
    if (enter(&error_number)) {
        array_freed(ALLOCATOR_CU_PY, (word)memory);
        leave(error_number);
    }
    real_dealloc(memory);
}

// The module keeps the reference.
static void *type_in(void *module, const char *name) {
    void *text = python.intern(name), *type = text ? python.attribute(module, text) : NULL;
    python.drop(type);
    bool is_type = type && FIELD(type, TYPE_AT) == find_symbol(RTLD_DEFAULT, "PyType_Type");
    return is_type && FIELD(type, ALLOC_AT) == python.alloc ? type : NULL;
}

static int exec_module(void *module) {
    int result = real_exec(module);
    if (result != 0 || real_dealloc)
        return result;
    void *memory = type_in(module, "PooledMemory"), *pointer = type_in(module, "MemoryPointer");
    name_ptr = python.intern("ptr");
    name_size = python.intern("size");
    name_device = python.intern("device_id");
    name_identity = python.intern("identity");
    if (memory && pointer && name_ptr && name_size && name_device && name_identity) {
        real_dealloc = FIELD(memory, DEALLOC_AT);
        FIELD(memory, DEALLOC_AT) = dealloc_memory;
        FIELD(memory, ALLOC_AT) = alloc_memory;
        FIELD(pointer, ALLOC_AT) = alloc_pointer;
        find_collector();
    }
    python.clear_error();
    return 0;
}

static bool find_python(void) {
#define FIND(field, name) (python.field = find_symbol(RTLD_DEFAULT, name))
    return python_digest() && python_minor() && FIND(attribute, "PyObject_GetAttr") &&
           FIND(intern, "PyUnicode_InternFromString") && FIND(alloc, "PyType_GenericAlloc") &&
           FIND(integer, "PyLong_AsUnsignedLongLongMask") && FIND(drop, "Py_DecRef") &&
           FIND(compare, "PyUnicode_CompareWithASCIIString") && FIND(clear_error, "PyErr_Clear");
}

static void *init_module(void);
static hook cupy_hooks[] = {{"", "PyInit_memory", init_module, .library = &cupy_library}};
library cupy_library = {"memory.",        "PyInit_memory",     .folder = "/cupy/cuda/",
                        .most_copies = 1, .hooks = cupy_hooks, .hook_count = 1};

// It returns the module's definition, and the types are made by a function in that.
static void *init_module(void) {
    void *definition = ((typeof(init_module) *)cupy_hooks[0].real)();
    int error_number;
    if (!definition || real_exec || tensors_left_out || !enter(&error_number))
        return definition;
    if (log_wanted() && !attached && find_python() &&
        FIELD(definition, TYPE_AT) == find_symbol(RTLD_DEFAULT, "PyModuleDef_Type")) {
        struct {
            int number;
            void *value;
        } *slot = FIELD(definition, MODULE_SLOTS_AT);
        for (; slot && slot->number && !real_exec; slot++)
            if (slot->number == SLOT_EXEC) {
                real_exec = slot->value;
                slot->value = exec_module;
            }
    }
    leave(error_number);
    return definition;
}

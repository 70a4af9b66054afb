// Stands for cupy.cuda.memory: take(bytes) gives a pointer to memory from a pool, made in the order that
// CuPy's is.
#include <Python.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <structmember.h>

typedef struct {
    PyObject_HEAD unsigned long long ptr, size;
    int device_id;
} memory;

typedef struct {
    PyObject_HEAD memory *mem;
} pointer;

// The pool keeps the last block that was freed.
static unsigned long long spare, spare_size;

static void free_memory(PyObject *self) {
    spare = ((memory *)self)->ptr;
    spare_size = ((memory *)self)->size;
    Py_TYPE(self)->tp_free(self);
}

static void free_pointer(PyObject *self) {
    Py_DECREF(((pointer *)self)->mem);
    Py_TYPE(self)->tp_free(self);
}

static PyMemberDef members[] = {{"ptr", T_ULONGLONG, offsetof(memory, ptr), READONLY, NULL},
                                {"size", T_ULONGLONG, offsetof(memory, size), READONLY, NULL},
                                {"device_id", T_INT, offsetof(memory, device_id), READONLY, NULL},
                                {0}};
static PyTypeObject memory_type = {PyVarObject_HEAD_INIT(NULL, 0) "PooledMemory", sizeof(memory),
                                   .tp_dealloc = free_memory, .tp_members = members};
static PyTypeObject pointer_type = {PyVarObject_HEAD_INIT(NULL, 0) "MemoryPointer", sizeof(pointer),
                                    .tp_dealloc = free_pointer};

static PyObject *take(PyObject *module, PyObject *argument) {
    (void)module;
    unsigned long long size = PyLong_AsUnsignedLongLong(argument), address = spare;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*allocate)(void *, size_t) = dlsym(driver, "cuMemAlloc_v2");
    int (*give_back)(unsigned long long) = dlsym(driver, "cuMemFree_v2");
    bool reused = size == spare_size;
    for (int tries = 1; !reused && allocate(&address, size) != 0; tries++) {
        if (tries == 3)
            return PyErr_NoMemory();
        if (spare_size)
            give_back(spare);
        spare_size = 0;
    }
    spare_size = reused ? 0 : spare_size;
    memory *m = (memory *)memory_type.tp_alloc(&memory_type, 0);
    m->ptr = address;
    m->size = size;
    pointer *p = (pointer *)pointer_type.tp_alloc(&pointer_type, 0);
    p->mem = m;
    return (PyObject *)p;
}

static int make_types(PyObject *module) {
    return PyModule_AddType(module, &memory_type) | PyModule_AddType(module, &pointer_type);
}

PyMODINIT_FUNC PyInit_memory(void) {
    static PyMethodDef methods[] = {{"take", take, METH_O, NULL}, {0}};
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, make_types}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "memory", .m_methods = methods, .m_slots = slots};
    return PyModuleDef_Init(&definition);
}

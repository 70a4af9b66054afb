// Runs the agent's own scripts in the program's Python.
#include "frameworks.h"
#include <dlfcn.h>

struct python_api python_api;

bool find_python_api(void) {
#define FIND(field, name) (python_api.field = find_symbol(RTLD_DEFAULT, name))
    return python_api.add_pending_call ||
           (FIND(is_running, "Py_IsInitialized") && FIND(take_gil, "PyGILState_Ensure") &&
            FIND(give_gil, "PyGILState_Release") && FIND(save_thread, "PyEval_SaveThread") &&
            FIND(restore_thread, "PyEval_RestoreThread") && FIND(drop, "Py_DecRef") &&
            FIND(clear_error, "PyErr_Clear") && FIND(new_dict, "PyDict_New") &&
            FIND(run, "PyRun_StringFlags") && FIND(bytes_of, "PyBytes_AsString") &&
            FIND(add_pending_call, "Py_AddPendingCall"));
}

void call_script(script *s, const char *expression, void (*take)(const char *, void *), void *argument) {
    enum { FILE_INPUT = 257, EVAL_INPUT = 258 };
    const struct python_api *python = &python_api;
    int gil = python->take_gil();
    if (!s->globals && (s->globals = python->new_dict()))
        python->drop(python->run(s->source, FILE_INPUT, s->globals, s->globals, NULL));
    python->clear_error();
    void *result = s->globals ? python->run(expression, EVAL_INPUT, s->globals, s->globals, NULL) : NULL;
    const char *text = result ? python->bytes_of(result) : NULL;
    python->clear_error();
    take(text, argument);
    python->drop(result);
    python->give_gil(gil);
}

#include "frontend/debug/python_line.h"

#include "base/ownership.h"
#include "frontend/debug/lasting_path.h"

#include <string.h>

// CPython's own, from the process that has loaded us.
#define FROM_PYTHON extern __attribute__((weak, visibility("default")))
FROM_PYTHON int Py_IsInitialized(void);
FROM_PYTHON int PyGILState_Check(void);
FROM_PYTHON void *PyGILState_GetThisThreadState(void);
FROM_PYTHON int PyGILState_Ensure(void);
FROM_PYTHON void PyGILState_Release(int state);
FROM_PYTHON void *PyErr_Occurred(void);
FROM_PYTHON void PyErr_Clear(void);
FROM_PYTHON void *PyEval_GetFrame(void);
FROM_PYTHON void *PyFrame_GetBack(void *frame);
FROM_PYTHON void *PyFrame_GetCode(void *frame);
FROM_PYTHON int PyFrame_GetLineNumber(void *frame);
FROM_PYTHON void *PyObject_GetAttrString(void *object, const char *name);
FROM_PYTHON const char *PyUnicode_AsUTF8(void *text);
FROM_PYTHON void Py_IncRef(void *object);
FROM_PYTHON void Py_DecRef(void *object);

static sb_place users_place(void *frame, bool *is_in_hook)
{
    void *code = PyFrame_GetCode(frame), *name = PyObject_GetAttrString(code, "co_filename");
    const char *file = name ? PyUnicode_AsUTF8(name) : NULL;
    sb_place place = {0};
    if (!file)
        PyErr_Clear();
    else if (strstr(file, "/hook/_samebits_"))
        *is_in_hook = true;
    else if (*file != '<' && sb_ownership_of(file) == SB_OWNED_BY_USER)
        place = (sb_place){sb_lasting_path(NULL, file), PyFrame_GetLineNumber(frame)};
    Py_DecRef(name);
    Py_DecRef(code);
    return place;
}

static sb_place find_line(bool may_take_lock, bool *is_in_hook)
{
    sb_place place = {0};
    if (!Py_IsInitialized || !PyFrame_GetBack || !Py_IsInitialized() || !(may_take_lock || PyGILState_Check()))
        return place;
    int state = PyGILState_Ensure();
    void *frame = PyErr_Occurred() ? NULL : PyEval_GetFrame();
    for (Py_IncRef(frame); frame;) {
        place = users_place(frame, is_in_hook);
        void *caller = place.file ? NULL : PyFrame_GetBack(frame);
        Py_DecRef(frame);
        frame = caller;
    }
    PyGILState_Release(state);
    return place;
}

sb_place sb_python_line(bool may_take_lock)
{
    return find_line(may_take_lock, &(bool){false});
}

bool sb_is_in_python_hook(void)
{
    bool is_in_hook = false;
    if (sb_is_python_thread())
        find_line(true, &is_in_hook);
    return is_in_hook;
}

bool sb_is_python_thread(void)
{
    return Py_IsInitialized && Py_IsInitialized() && PyGILState_GetThisThreadState();
}

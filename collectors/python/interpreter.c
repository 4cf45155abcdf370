#include "collectors/python/interpreter.h"

#include "shim/hooks/hook.h"
#include "shim/hooks/hook_scope.h"
#include "shim/record/warnings.h"

#include <stdlib.h>

struct search {
    struct interpreter *found;
    const char *(*version)(void);
    bool is_free_threaded;
};

static void *definition_of(const struct hook_elf *elf, const char *text)
{
    struct hook_elf_name name = hook_elf_name(text, NULL);
    const Elf64_Sym *symbol = hook_elf_definition(elf, &name);
    return symbol ? hook_elf_address(elf, symbol) : NULL;
}

bool interpreter_is_in(const struct hook_elf *elf)
{
    return definition_of(elf, "Py_GetVersion") != NULL;
}

static bool look_in_module(const struct hook_module *module, void *data)
{
    struct search *search = data;
    struct hook_elf elf;
    hook_elf_read(&elf, module->map);
    void *version = definition_of(&elf, "Py_GetVersion");
    const Elf64_Phdr *code = version ? hook_scope_segment(module, version) : NULL;
    if (!code) {
        return true;
    }
    void *is_finalizing = definition_of(&elf, "Py_IsFinalizing");
    struct hook_elf_name runtime_name = hook_elf_name("_PyRuntime", NULL);
    const Elf64_Sym *runtime = hook_elf_definition(&elf, &runtime_name);
    search->version = (const char *(*)(void))version;
    search->is_free_threaded = definition_of(&elf, "_Py_DecRefShared") != NULL;
    *search->found = (struct interpreter){
        .own_thread_state =
            (const char *(*)(void))definition_of(&elf, "PyGILState_GetThisThreadState"),
        .is_finalizing = (int (*)(void))(is_finalizing ? is_finalizing
                                                       : definition_of(&elf, "_Py_IsFinalizing")),
        .main_interpreter = (const char *(*)(void))definition_of(&elf, "PyInterpreterState_Main"),
        .first_interpreter = (const char *(*)(void))definition_of(&elf, "PyInterpreterState_Head"),
        .first_thread_state =
            (const char *(*)(const char *))definition_of(&elf, "PyInterpreterState_ThreadHead"),
        .next_item = (__typeof__(search->found->next_item))definition_of(&elf, "PyDict_Next"),
        .start = elf.base + code->p_vaddr,
        .end = elf.base + code->p_vaddr + code->p_memsz,
        .runtime_start = runtime ? elf.base + runtime->st_value : 0,
        .runtime_bytes = runtime ? runtime->st_size : 0,
        .can_unload = hook_scope_is_from_dlopen(module->map),
    };
    return false;
}

/* From "3.12.1 (main, ...": 0 for an alpha or a beta, whose layout could still change. */
static int minor_of(const char *version)
{
    if (strncmp(version, "3.", 2) != 0) {
        return 0;
    }
    char *rest;
    long minor = strtol(version + 2, &rest, 10);
    rest += strspn(rest, ".0123456789");
    return *rest == 'a' || *rest == 'b' ? 0 : (int)minor;
}

static uintptr_t method_of(const char *type, const char *name)
{
    const char *method = type ? python_pointer_at(type, PYTHON_TYPE_METHODS) : NULL;
    for (; method && python_pointer_at(method, 0); method += PYTHON_METHOD_BYTES) {
        if (strcmp(python_pointer_at(method, 0), name) == 0) {
            return (uintptr_t)python_pointer_at(method, PYTHON_METHOD_FUNCTION);
        }
    }
    return 0;
}

bool interpreter_find(struct interpreter *found)
{
    struct search search = {.found = found};
    hook_scope_visit(look_in_module, &search);
    if (!search.version) {
        return false;
    }
    /* A program that embeds Python may hold the copy of the type that is in use. */
    found->code_type = hook_visible((const void *)found->start, "PyCode_Type");
    const char *version = search.version();
    const struct python_layout *layout = python_layout_of(minor_of(version));
    if (layout && !search.is_free_threaded && found->own_thread_state && found->is_finalizing &&
        found->main_interpreter && found->first_interpreter && found->first_thread_state &&
        found->code_type &&
        python_size_at(found->code_type, PYTHON_TYPE_BASIC_SIZE) == layout->code_bytes) {
        found->minor = minor_of(version);
        found->throw_method =
            method_of(hook_visible((const void *)found->start, "PyGen_Type"), "throw");
        return true;
    }
    warning_add("python",
                "stacks have no Python frames: this %sPython %.*s is not a standard build of "
                "CPython 3.%d to 3.%d",
                search.is_free_threaded ? "free-threaded " : "", (int)strcspn(version, " \n"),
                version, PYTHON_OLDEST_MINOR, PYTHON_NEWEST_MINOR);
    return true;
}

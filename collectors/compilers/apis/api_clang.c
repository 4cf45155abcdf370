/* clang as a command and as a library. */
#include "collectors/compilers/apis/compiler_call.h"
#include "collectors/compilers/apis/programs.h"
#include "collectors/compilers/inputs/file_copy.h"
#include "collectors/compilers/inputs/opened_files.h"
#include "collectors/compilers/passes/llvm_scopes.h"
#include "shim/record/thread.h"

#include <pthread.h>
#include <string.h>

/* The module that opens clang's files and starts its threads: LLVM, or itself if it holds LLVM. */
static const void *llvm_of(const struct hook_binding *binding)
{
    const void *llvm = llvm_library_export(binding, "LLVMGetModuleIdentifier");
    return llvm ? llvm : binding->real;
}

static void start_scopes(struct compiler_call *call)
{
    llvm_scopes_start(&call->compile, call->hook->binding, NULL);
}

static void watch_files_and_scopes(struct compiler_call *call)
{
    if (call->request.source.known) {
        opened_files_watch(llvm_of(call->hook->binding));
    }
    start_scopes(call);
}

/* Its one argument is a C++ object with no stable layout, so only the command's own compile, whose
 * arguments are the process's, has a unit and options. */
static void describe_invocation(struct compiler_call *call)
{
    if (programs_is_clang()) {
        programs_describe(&call->arguments, &call->request);
    }
}

/* CXUnsavedFile */
struct unsaved_file {
    const char *path;
    const char *contents;
    unsigned long length;
};

/* The second argument is the unit's path, or NULL if that is among the compiler's arguments. The
 * others' positions differ among the functions. */
static void describe_parse(struct compiler_call *call, unsigned words_at, unsigned word_count_at,
                           unsigned unsaved_at, unsigned unsaved_count_at)
{
    const struct hook_call *hook = call->hook;
    const char *path = argument_pointer(hook, 1);
    const char *const *words = argument_pointer(hook, words_at);
    const struct unsaved_file *unsaved = argument_pointer(hook, unsaved_at);
    struct compile_request *request = &call->request;
    for (int i = 0; words && i < (int)hook->arguments[word_count_at]; i++) {
        arguments_add(&call->arguments, words[i]);
    }
    request->unit = path;
    arguments_describe(&call->arguments, request);
    if (path) {
        file_copy_hash(&request->source, path);
    }
    struct source_hash others = {0};
    for (unsigned i = 0; unsaved && i < (unsigned)hook->arguments[unsaved_count_at]; i++) {
        const struct unsaved_file *file = &unsaved[i];
        bool is_unit = request->unit && file->path && strcmp(file->path, request->unit) == 0;
        if (is_unit) {
            request->source = (struct source_hash){0};
        }
        if (!is_unit && file->path) {
            source_hash_add(&others, file->path, strlen(file->path) + 1);
        }
        source_hash_add(is_unit ? &request->source : &others, file->contents, file->length);
    }
    request->variant = others.value;
    arguments_name_unit(&call->arguments, request);
}

/* (index, path, arguments, count, unsaved files, count) */
static void describe_parse_call(struct compiler_call *call)
{
    describe_parse(call, 2, 3, 4, 5);
}

/* (index, path, count, arguments, count, unsaved files) */
static void describe_parse_file_call(struct compiler_call *call)
{
    describe_parse(call, 3, 2, 5, 4);
}

/* libclang parses on a thread that it starts and joins, so the compile is handed over. */
struct parse_thread {
    struct compile_row *row;
    struct hook_binding *binding;
    void *(*routine)(void *);
    void *argument;
};

/* The calling thread's. */
struct handover {
    const struct compile *compile; /* a parse that has not started its thread yet, or NULL */
    struct hook_binding *binding;
    struct parse_thread started;
    _Atomic bool is_unread; /* the new thread has yet to copy `started` */
};

static struct thread_slot slot = {.bytes = sizeof(struct handover)};

static struct handover *peek_handover(void)
{
    struct thread *thread = thread_current();
    return thread ? thread_peek(thread, &slot) : NULL;
}

static void *run_parse_thread(void *context)
{
    struct handover *handover = context;
    struct parse_thread parse = handover->started;
    handover->is_unread = false;
    struct compile compile;
    compile_continue(&compile, parse.row);
    llvm_scopes_start(&compile, parse.binding, NULL);
    void *result = parse.routine(parse.argument);
    llvm_scopes_stop(&compile);
    compile_end(&compile, COMPILE_UNREPORTED, CELL_UNKNOWN);
    return result;
}

static int on_pthread_create(pthread_t *id, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    struct handover *handover = peek_handover();
    if (!handover || !handover->compile || handover->is_unread || !compile_can_hand_over()) {
        return pthread_create(id, attributes, routine, argument);
    }
    llvm_scopes_stop(handover->compile);
    handover->compile = NULL;
    handover->started =
        (struct parse_thread){compile_hand_over(), handover->binding, routine, argument};
    handover->is_unread = true;
    int error = pthread_create(id, attributes, run_parse_thread, handover);
    if (error != 0) {
        handover->is_unread = false;
    }
    return error;
}

static void await_thread(struct compiler_call *call)
{
    struct thread *thread = thread_current();
    struct handover *handover = thread ? thread_state(thread, &slot) : NULL;
    if (handover) {
        handover->compile = &call->compile;
        handover->binding = call->hook->binding;
        hook_redirect(llvm_of(handover->binding), "pthread_create", on_pthread_create);
    }
    watch_files_and_scopes(call);
}

static void stop_awaiting(struct compiler_call *call)
{
    (void)call;
    struct handover *handover = peek_handover();
    if (handover) {
        handover->compile = NULL;
    }
}

#define LIBCLANG(argument_count, symbol, describer, status)                                  \
    COMPILES_WITH(argument_count, symbol, "libclang", COMPILE_LLVM, .describe = (describer), \
                  .prepare = await_thread, .set_status = (status), .finish = stop_awaiting)

COMPILER_HOOKS = {
    COMPILES(CLANG_INVOCATION, "clang", COMPILE_LLVM,
             .cxx_name = "clang::ExecuteCompilerInvocation", .describe = describe_invocation,
             .prepare = watch_files_and_scopes, .set_status = status_from_bool),
    COMPILES("_ZN5clang16CompilerInstance13ExecuteActionERNS_14FrontendActionE", "clang",
             COMPILE_LLVM, .cxx_name = "clang::CompilerInstance::ExecuteAction",
             .prepare = start_scopes, .set_status = status_from_bool),
    LIBCLANG(7, "clang_parseTranslationUnit", describe_parse_call, status_from_object),
    LIBCLANG(8, "clang_parseTranslationUnit2", describe_parse_call, status_from_code),
    LIBCLANG(8, "clang_parseTranslationUnit2FullArgv", describe_parse_call, status_from_code),
    LIBCLANG(6, "clang_createTranslationUnitFromSourceFile", describe_parse_file_call,
             status_from_object),
    LIBCLANG(HOOK_IN_REGISTERS, "clang_reparseTranslationUnit", NULL, status_from_code),
};

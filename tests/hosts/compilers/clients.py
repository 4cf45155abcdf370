"""Calls compiler libraries through ctypes: clients.py CLIENT ARGUMENT..."""

import hashlib
import sys
from ctypes import CDLL, CFUNCTYPE, POINTER, Structure, byref, string_at
from ctypes import c_char_p as text
from ctypes import c_int as integer
from ctypes import c_size_t as size
from ctypes import c_void_p as pointer
from pathlib import Path


class Library:
    """Each function returns a pointer unless it is told otherwise."""

    def __init__(self, name):
        self.library = CDLL(name)

    def __getattr__(self, name):
        def call(*arguments, result=pointer):
            function = getattr(self.library, name)
            function.restype = result
            value = function(*arguments)
            return pointer(value) if result is pointer else value

        return call


MODULE = b"""
define i32 @triangle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %next = add i32 %i, 1
  %more = add i32 %sum, %next
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret i32 %more
}
"""


def optimise_and_run(llvm):
    """Optimises a module, emits it, and runs it in the JIT."""
    architecture = "AArch64" if "aarch64" in sys.implementation._multiarch else "X86"
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
        getattr(llvm, f"LLVMInitialize{architecture}{part}")()
    module, target, code, jit, address, error = (pointer() for _ in range(6))
    context = llvm.LLVMOrcCreateNewThreadSafeContext()
    source = llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy(MODULE, size(len(MODULE)), b"sums.ll")
    inner = llvm.LLVMOrcThreadSafeContextGetContext(context)
    llvm.LLVMParseIRInContext(inner, source, byref(module), byref(error))
    triple = llvm.LLVMGetDefaultTargetTriple()
    llvm.LLVMGetTargetFromTriple(triple, byref(target), byref(error))
    machine = llvm.LLVMCreateTargetMachine(target, triple, b"", b"", 2, 0, 0)
    options = llvm.LLVMCreatePassBuilderOptions()
    assert not llvm.LLVMRunPasses(module, b"default<O2>", machine, options)
    llvm.LLVMConsumeError(llvm.LLVMRunPasses(module, b"no-such-pass", machine, options))
    llvm.LLVMTargetMachineEmitToMemoryBuffer(machine, module, 1, byref(error), byref(code))
    length = llvm.LLVMGetBufferSize(code, result=size)
    print(hashlib.sha256(string_at(llvm.LLVMGetBufferStart(code), length)).hexdigest())
    llvm.LLVMOrcCreateLLJIT(byref(jit), None)
    shared = llvm.LLVMOrcCreateNewThreadSafeModule(module, context)
    llvm.LLVMOrcLLJITAddLLVMIRModule(jit, llvm.LLVMOrcLLJITGetMainJITDylib(jit), shared)
    assert not llvm.LLVMOrcLLJITLookup(jit, byref(address), b"triangle")
    assert CFUNCTYPE(integer, integer)(address.value)(10) == 55


def llvm(*libraries):
    for library in [Library(name) for name in libraries]:
        optimise_and_run(library)


class UnsavedFile(Structure):
    _fields_ = (("path", text), ("contents", text), ("length", size))


def libclang(library, path):
    clang = Library(library)
    index, unit = clang.clang_createIndex(0, 0), pointer()
    options = (text * 1)(b"-std=c++17")
    clang.clang_parseTranslationUnit2(index, path.encode(), options, 1, None, 0, 0, byref(unit))
    print(clang.clang_getNumDiagnostics(unit, result=integer))
    unsaved = UnsavedFile(b"unsaved.c", b"a", 1)
    assert clang.clang_parseTranslationUnit(index, b"unsaved.c", None, 0, byref(unsaved), 1, 0)
    assert not clang.clang_parseTranslationUnit(index, b"missing.c", None, 0, None, 0, 0)


def gccjit():
    jit = Library("libgccjit.so.0")
    context = jit.gcc_jit_context_acquire()
    jit.gcc_jit_context_set_int_option(context, 0, 2)
    jit.gcc_jit_context_add_command_line_option(context, b"-fno-common")
    void = jit.gcc_jit_context_get_type(context, 0)
    function = jit.gcc_jit_context_new_function(context, None, 0, void, b"nothing", 0, None, 0)
    block = jit.gcc_jit_function_new_block(function, None)
    jit.gcc_jit_block_end_with_void_return(block, None)
    assert jit.gcc_jit_context_compile(context)
    jit.gcc_jit_context_compile_to_file(context, 0, b"nothing.s")
    print(Path("nothing.s").read_text())
    jit.gcc_jit_function_new_block(function, b"never_ended")
    assert not jit.gcc_jit_context_compile(context)
    jit.gcc_jit_context_release(context)


def ocloc(path):
    source = Path(path).read_bytes() + b"\0"
    words = [b"ocloc", b"compile", b"-file", b"buffer.cl", b"-device", b"tgllp"]
    count, outputs, sizes, names = integer(), POINTER(pointer)(), POINTER(size)(), POINTER(text)()
    sources = (1, (text * 1)(source), (size * 1)(len(source)), (text * 1)(b"buffer.cl"))
    results = (byref(count), byref(outputs), byref(sizes), byref(names))
    assert not Library("libocloc.so").oclocInvoke(
        len(words), (text * len(words))(*words), *sources, 0, None, None, None, *results
    )
    for i in range(count.value):
        print(names[i], hashlib.sha256(string_at(outputs[i], sizes[i])).hexdigest())


{"llvm": llvm, "libclang": libclang, "gccjit": gccjit, "ocloc": ocloc}[sys.argv[1]](*sys.argv[2:])

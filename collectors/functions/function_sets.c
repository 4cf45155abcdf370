#include "collectors/functions/function_sets.h"

#include "collectors/functions/glob.h"
#include "report/core/base/numbers.h"

const struct function_set function_sets[] = {
    {.name = "@mpi",
     .patterns = "MPI_[A-Z][a-z]* MPIX_[A-Z][a-z]* mpi_*_ mpix_*_ "
                 /* Clocks, conversions and arithmetic take no time. */
                 "!MPI_Wti* !mpi_wti* !*_[cf]2[cf]* !*_f082* !MPI_Aint_* !mpi_aint_* !mpi_sizeof* "
                 /* The addresses of callbacks and of Fortran's constants are compared. */
                 "!*_fn_* !*_fn !mpi_fortran_*",
     .is_outermost_only = true},
    {.name = "@blas",
     .patterns = "cblas_* scipy_cblas_* LAPACKE_* scipy_LAPACKE_* "
                 "libblas*:*_ liblapack*:*_ libopenblas*:*_ libscipy_openblas*:*_ libblis*:*_ "
                 "libflexiblas*:*_ "
                 "libmkl*:[sdczi]*_ libmkl*:[sdczi]*_64 libarmpl*:*_ libnvpl_*:*_ lib*atlas*:*_ "
                 "!*lsame* !*xerbla* !*ilaenv* !*openblas_* !*_num_threads*"},
    {.name = "@io",
     .patterns = "open open64 openat openat64 __open*_2 creat creat64 close lseek lseek64 "
                 "read readv pread* __*read*_chk write writev pwrite* sendfile* splice "
                 "copy_file_range fsync fdatasync sync sync_file_range msync ftruncate* "
                 "*fallocate* stat stat64 statx [lf]stat [lf]stat64 fstatat* __*xstat* access "
                 "faccessat unlink* rename* mkdir* rmdir readlink* opendir fdopendir readdir* "
                 "closedir getdents64 fopen fopen64 fdopen freopen* fclose fread* fwrite* "
                 "fflush* fseek* fgets* __fgets*_chk getline *getdelim puts fputs* getc fgetc "
                 "getchar putc fputc putchar __uflow __overflow printf [vfd]printf v[fd]printf "
                 "__printf_chk __[vfd]printf_chk __v[fd]printf_chk scanf fscanf __isoc*_scanf "
                 "__isoc*_fscanf connect accept accept4 send sendto send*msg recv* __recv*_chk",
     .libraries = "libc.so* libpthread.so*"},
    {0},
};

static const struct {
    const char *names;
    const char *reason;
} refusals[] = {
    {"setjmp _setjmp sigsetjmp __sigsetjmp vfork __vfork getcontext swapcontext",
     "it returns twice, or on another stack"},
    {"dlopen dlmopen dlsym dlvsym dl_iterate_phdr backtrace _Unwind_Backtrace unw_* _U[Lxa]* "
     "__unw_* mcount _mcount __fentry__ __gmon_start__ __cyg_profile_func_* __[atm]san_* "
     "__sanitizer_* _dl_*",
     "it looks at its caller"},
    {"__tls_get_addr __morestack* __chkstk* __stack_chk_fail", "it is not called as others are"},
    {"__libc_start_main", "it is the whole program"},
};

const char *function_refusal(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (glob_any_matches(refusals[i].names, name)) {
            return refusals[i].reason;
        }
    }
    return NULL;
}

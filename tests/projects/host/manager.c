/* Manages its profile through the compiler's own functions. */
#ifdef __clang__
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
void __llvm_profile_set_filename(const char *name);
#define WRITE() __llvm_profile_write_file()
#define RESET() __llvm_profile_reset_counters()
#define RENAME(name) __llvm_profile_set_filename(name)
#else
void __gcov_dump(void);
void __gcov_reset(void);
#define WRITE() __gcov_dump()
#define RESET() __gcov_reset()
#define RENAME(name) (void)(name)
#endif

static volatile int sink;

__attribute__((noinline)) static void rare(void)
{
    sink++;
}

int main(int count, char **arguments)
{
    rare();
    RESET();
    rare();
    WRITE();
    RESET();
    if (count > 1)
        RENAME(arguments[1]);
    rare();
    return 0;
}

/* Preloaded into Clang and rustc, which list the functions that took counts on stderr, a few bytes
 * at a time. Each thread's bytes are held back until they make a line. That keeps the lines of
 * rustc's threads apart, and saves some thousands of system calls for each file. */
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONGEST_LINE = 16384 };

static _Thread_local char held[LONGEST_LINE];
static _Thread_local size_t held_size;

__attribute__((destructor)) static void release(void)
{
    for (size_t done = 0; done < held_size;) {
        long written = syscall(SYS_write, STDERR_FILENO, held + done, held_size - done);

        if (written <= 0)
            break;
        done += (size_t)written;
    }
    held_size = 0;
}

static bool starts_with(const char *start)
{
    return held_size >= strlen(start) && memcmp(held, start, strlen(start)) == 0;
}

__attribute__((visibility("default"))) ssize_t write(int fd, const void *buf, size_t n)
{
    if (fd != STDERR_FILENO || !n)
        return syscall(SYS_write, fd, buf, n);
    if (n > LONGEST_LINE - held_size)
        release();
    if (n > LONGEST_LINE)
        return syscall(SYS_write, fd, buf, n);
    memcpy(held + held_size, buf, n);
    held_size += n;
    if (held[held_size - 1] != '\n')
        return (ssize_t)n;
    /* Most lines are these details, which the wrapper would only throw away. */
    if (starts_with("  BB: ") || starts_with("  Edge "))
        held_size = 0;
    release();
    return (ssize_t)n;
}

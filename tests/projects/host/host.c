/* Does what its arguments say, one after another. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <hone/sample.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

typedef void Step(void);

static volatile unsigned sink;
static char block[64];

APART static void common(void)
{
    sink += 1;
}

APART static void rare(void)
{
    sink += 2;
}

static Step *volatile steps[] = {common, rare};

APART static void serve(unsigned request)
{
    steps[request % 10 == 9]();
    memset(block, 0, sink % (request + 1) % sizeof block);
}

APART static void work(void)
{
    for (volatile unsigned request = 0; request < 100; request++)
        serve(request);
}

APART static void contend(unsigned turn)
{
    if (turn % 4096)
        sink++;
    if (turn % 8192)
        sink--;
}

static void *race(void *unused)
{
    for (volatile unsigned turn = 0; turn < 3000000; turn++)
        contend(turn);
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, race, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static long milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void spin(long length, int ticks)
{
    for (long end = milliseconds() + length; milliseconds() < end; work())
        if (ticks)
            hone_sample_tick();
}

/* The child goes on with the other arguments. */
static void split(void)
{
    int status;

    fflush(stdout);
    if (fork()) {
        wait(&status);
        exit(status != 0);
    }
}

static void show_threads(const char *field)
{
    DIR *tasks = opendir("/proc/self/task");
    char line[300];

    if (!tasks)
        exit(6);
    for (struct dirent *task; (task = readdir(tasks));) {
        snprintf(line, sizeof line, "/proc/self/task/%s/status", task->d_name);
        FILE *status = *task->d_name == '.' ? NULL : fopen(line, "r");

        while (status && fgets(line, sizeof line, status))
            if (!strncmp(line, field, strlen(field)))
                fputs(line, stdout);
        if (status)
            fclose(status);
    }
    closedir(tasks);
}

/* From here on, any system call but the last gets this verdict. */
static void enter_sandbox(unsigned verdict)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, verdict),
    };

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}))
        exit(4);
}

#ifndef ALONE
static size_t allocations;

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");

void *malloc(size_t size)
{
    allocations++;
    return libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return libc_calloc(count, size);
}

/* Each side calls the other through a pointer. */
APART static void visit(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*const *entry)(Step *) = library ? dlsym(library, "plug_entry") : NULL;

    if (!entry)
        exit(5);
    (*entry)(rare);
    dlclose(library);
}
#endif

static int act(const char *action, const char *value)
{
    long number = atol(value);

#define ON(name) if (!strcmp(action, name))
    ON("work") return work(), 0;
    ON("threads") return run_threads(), 0;
    ON("spin") return spin(number, 0), 0;
    ON("ticks") return spin(number, 1), 0;
    ON("poll") return poll(NULL, 0, (int)number);
    ON("kill") return raise(SIGKILL);
    ON("crash") return raise(SIGSEGV);
    ON("exit") _exit(0);
    ON("vanish") return (int)syscall(SYS_exit, 0);
    ON("exec") return execl("/bin/true", "true", (char *)NULL);
    ON("fork") return split(), 0;
    ON("show") return show_threads(value), 0;
    ON("shell") return system(value);
    ON("setuid") return setuid((uid_t)number);
    ON("unshare") return unshare(CLONE_NEWUSER);
    ON("sandbox") return enter_sandbox(SECCOMP_RET_KILL_PROCESS), 0;
    ON("filter") return enter_sandbox(SECCOMP_RET_ALLOW), 0;
    ON("suspend") return !hone_sample_suspend();
    ON("resume") return !hone_sample_resume();
    ON("flush") return !hone_sample_flush();
    ON("label") return !hone_sample_label(value);
    ON("stop") return !hone_sample_stop();
    ON("errno") return errno;
#ifndef ALONE
    ON("allocations") return allocations != 0;
    ON("visit") return visit(value), 0;
    /* As a library would, unseen by the compiler. */
    ON("drop") return ((int (*)(uid_t))dlsym(RTLD_DEFAULT, "setuid"))((uid_t)number);
#endif
    return 1;
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        char *value = strchrnul(arguments[i], '=');

        if (*value)
            *value++ = 0;
        if (act(arguments[i], value)) {
            printf("%s failed\n", arguments[i]);
            return 3;
        }
    }
    return 0;
}

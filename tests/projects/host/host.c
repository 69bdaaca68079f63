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
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

typedef void Step(void);

static volatile unsigned sink;
static char block[64], **rest;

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

/* A race needs two processors and luck, so this takes half of contend()'s calls away for certain.
 */
static int lose_updates(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[300];
    int lost = 0;

    while (maps && fgets(line, sizeof line, maps)) {
        void *start = NULL, *end = NULL;

        if (strstr(line, " rw-s ") && sscanf(line, "%p-%p", &start, &end) == 2)
            for (unsigned long *word = start; !lost && word + 2 < (unsigned long *)end; word++)
                if (word[0] > 1000000 && word[0] < 20000000 && word[1] > 1000000 &&
                    word[2] > 1000000) {
                    *word /= 2;
                    lost = 1;
                }
    }
    return !maps || fclose(maps) || !lost;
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

/* Each child does a little and ends, while others run. */
static int brood(long children, long length)
{
    for (long child = 0; child < children; child++) {
        if (!fork()) {
            length ? spin(length, 0) : work();
            exit(0);
        }
        if (child % 2)
            while (wait(NULL) > 0)
                continue;
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}

/* The child does the actions up to "end", and then the parent does those after it. */
static int branch_off(void)
{
    int status;

    fflush(stdout);
    if (!fork())
        return 0;
    while (strcmp(*rest++, "end") != 0)
        continue;
    return wait(&status) < 0 || status;
}

/* Goes on with the other arguments as a new program, which has no environment. */
static int start_again(const char *program)
{
    rest[-1] = (char *)program;
    fflush(stdout);
    return execve(program, rest - 1, (char *[]){NULL});
}

/* Tells the test that it has got here, and waits to be told to go on. */
static int meet(void)
{
    printf("%d\n", (int)getpid());
    fflush(stdout);
    return getchar() == EOF;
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

/* From here on, any system call but that one gets the verdict, or else only that one does. */
static void enter_sandbox(unsigned call, unsigned verdict_of_call, unsigned verdict)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict_of_call),
        BPF_STMT(BPF_RET | BPF_K, verdict),
    };

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                &(struct sock_fprog){4, rules}))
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
APART static void visit(void *library)
{
    void (*const *entry)(Step *) = library ? dlsym(library, "plug_entry") : NULL;

    if (!entry)
        exit(5);
    (*entry)(rare);
    dlclose(library);
}

/* The first library to be opened is the first to be closed. */
static void visit_both(const char *first, const char *second)
{
    void *libraries[] = {dlopen(first, RTLD_NOW), dlopen(second, RTLD_NOW)};

    visit(libraries[0]);
    poll(NULL, 0, 50);
    visit(libraries[1]);
}
#endif

static void steer(int signal)
{
    sink = hone_sample_label("late") + hone_sample_flush() + signal - SIGUSR1;
}

static int steer_on_small_stack(void)
{
    enum { PAGE = 4096, SIZE = 2 * PAGE };
    char *pages = mmap(NULL, PAGE + SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return mprotect(pages + PAGE, SIZE, PROT_READ | PROT_WRITE) ||
           sigaltstack(&(stack_t){.ss_sp = pages + PAGE, .ss_size = SIZE}, NULL) ||
           sigaction(SIGUSR1, &(struct sigaction){.sa_handler = steer, .sa_flags = SA_ONSTACK},
                     NULL) ||
           raise(SIGUSR1) || sink != 2;
}

static int act(const char *action, const char *value)
{
    long number = atol(value);

#define ON(name) if (!strcmp(action, name))
    ON("work") return work(), 0;
    ON("threads") return run_threads(), 0;
    ON("lose") return lose_updates();
    ON("spin") return spin(number, 0), 0;
    ON("ticks") return spin(number, 1), 0;
    ON("poll") return poll(NULL, 0, (int)number);
    ON("kill") return raise(SIGKILL);
    ON("crash") return raise(SIGSEGV);
    ON("exit") _exit(0);
    ON("vanish") return (int)syscall(SYS_exit, number);
    ON("exec") return execl("/bin/true", "true", (char *)NULL);
    ON("again") return start_again(value);
    ON("fork") return split(), 0;
    ON("child") return branch_off();
    ON("end") exit(0);
    ON("children") return brood(number, 0);
    ON("spinners") return brood(number, 30);
    ON("detach") return daemon(1, 1);
    ON("childless") return wait(NULL) != -1 || errno != ECHILD;
    ON("adopt") return prctl(PR_SET_CHILD_SUBREAPER, 1);
    ON("meet") return meet();
    ON("chroot") return chroot(value) || chdir("/");
    ON("lock") return mlockall(MCL_CURRENT | MCL_FUTURE);
    ON("show") return show_threads(value), 0;
    ON("shell") return system(value);
    ON("setuid") return setuid((uid_t)number);
    ON("unshare") return unshare(CLONE_NEWUSER);
    ON("sandbox")
    return enter_sandbox(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS), 0;
    ON("forbid")
    return enter_sandbox((unsigned)number, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW), 0;
    ON("suspend") return !hone_sample_suspend();
    ON("resume") return !hone_sample_resume();
    ON("flush") return !hone_sample_flush();
    ON("label") return !hone_sample_label(value);
    ON("handler") return steer_on_small_stack();
    ON("stop") return !hone_sample_stop();
    ON("errno") return errno;
#ifndef ALONE
    ON("allocations") return allocations != 0;
    ON("visit") return visit(dlopen(value, RTLD_NOW)), 0;
    ON("pair") return visit_both("./plug.so", value), 0;
#endif
    return 1;
}

int main(int count, char **arguments)
{
    (void)count;
    for (rest = arguments + 1; *rest;) {
        char *action = *rest++, *value = strchrnul(action, '=');

        if (*value)
            *value++ = 0;
        if (act(action, value)) {
            printf("%s failed\n", action);
            return 3;
        }
    }
    return 0;
}

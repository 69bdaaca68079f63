/* Stacks that are hard to unwind or to name. */
#include "work.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>

typedef enum { PLAIN, URGENT } Priority;

typedef struct {
    int id;
    const char *customer;
} Order;

APART static void settle(double seconds)
{
    say_ready();
    if (seconds < 0)
        sleep((unsigned)-seconds);
    else
        spin(seconds);
    STAY(1);
}

__attribute__((always_inline)) static inline void folded_in(double seconds)
{
    settle(seconds); /* in folded_in */
    STAY(2);
}

APART static void plain(double seconds)
{
    folded_in(seconds); /* in plain */
    STAY(3);
}

APART static void hand_on(double seconds)
{
    STAY(8);
    settle(seconds);
}

static void jumping(double seconds)
{
    hand_on(seconds);
    STAY(9);
}

APART static void descend(int depth, double seconds)
{
    if (depth)
        descend(depth - 1, seconds);
    else
        settle(seconds);
    STAY(4);
}

static void thirty(double seconds)
{
    descend(25, seconds);
}

static void deep(double seconds)
{
    descend(20000, seconds);
}

APART static void wide(double seconds)
{
    char room[3 << 20];

    STAY(room);
    settle(seconds);
    STAY(room);
}

APART static void stretch(double seconds)
{
    char *room = alloca(1000 + (size_t)getpid() % 7);

    STAY(room);
    settle(seconds);
    STAY(room);
}

static void stretched(double seconds)
{
    stretch(seconds);
    STAY(5);
}

static void *run_plain(void *seconds)
{
    plain(*(double *)seconds);
    return NULL;
}

/* A thread's stack and a vast block in one mapping, as when the kernel merges the two. */
static void merged(double seconds)
{
    enum { GUARD = 4096, STACK = 1 << 20, BLOCK = 1 << 30 };
    char *start = mmap(NULL, GUARD + STACK + BLOCK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;

    mprotect(start, GUARD, PROT_NONE);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, start + GUARD, STACK);
    pthread_create(&thread, &attributes, run_plain, &seconds);
    pthread_join(thread, NULL);
}

static double handler_seconds;

static void on_signal(int number)
{
    settle(handler_seconds); /* NOLINT(bugprone-signal-handler): it is raised on purpose */
    STAY(number);
}

static void signalled(double seconds)
{
    static char other_stack[1 << 16];

    handler_seconds = seconds;
    sigaltstack(&(stack_t){other_stack, 0, sizeof other_stack}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR2);
    STAY(6);
}

static void late(double seconds)
{
    static const char *const libraries[] = {"./first.so", "./second.so"};

    for (size_t i = 0; i < 2; i++) {
        void *library = dlopen(libraries[i], RTLD_NOW);
        void (*enter)(double);

        *(void **)&enter = dlsym(library, "enter");
        say_ready();
        enter(seconds / 2);
        dlclose(library);
    }
}

/* xor %ebp, %ebp; jmp . */
static void generated(double seconds)
{
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*enter)(void);

    memcpy(code, "\x31\xed\xeb\xfe", 4); /* NOLINT(bugprone-not-null-terminated-result) */
    *(void **)&enter = code;
    alarm((unsigned)seconds);
    say_ready();
    enter();
}

/* The child cannot open the FIFO, so the parent stays in the call that made it. */
static void spawning(double seconds)
{
    posix_spawn_file_actions_t actions;
    pid_t child;

    (void)seconds;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0);
    say_ready();
    posix_spawn(&child, "/bin/true", &actions, NULL, (char *[]){"true", NULL}, environ);
    STAY(10);
}

APART void ship(const Order *order, const char *address, int boxes, Priority priority,
                double seconds)
{
    settle(seconds);
    STAY(order);
    STAY(address);
    STAY(boxes);
    STAY(priority);
}

static void ordering(double seconds)
{
    char customer[] = "tfdsfu", address[] = "ijeefo!mbof";

    /* So that neither is in the source, which the reports quote. */
    for (char *at = customer; *at; at++)
        --*at;
    for (char *at = address; *at; at++)
        --*at;
    ship(&(Order){17, customer}, address, -3, URGENT, seconds);
    STAY(7);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"plain", plain},
                                 {"jumping", jumping},
                                 {"thirty", thirty},
                                 {"deep", deep},
                                 {"wide", wide},
                                 {"stretched", stretched},
                                 {"signalled", signalled},
                                 {"late", late},
                                 {"generated", generated},
                                 {"ordering", ordering},
                                 {"merged", merged},
                                 {"spawning", spawning},
                                 {0}};

    return run_mode(modes, argc, argv);
}

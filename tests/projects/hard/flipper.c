/* Begins or ends a burst at random, every few instructions, which no timer could. With FLIP in the
 * environment, the processor traps after each of the program's first instructions. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, TRAP_FLAG = 0x100, MOST_STEPS = 60000 };

extern volatile char burst __asm__("__hone_burst_2");

static volatile unsigned steps;

static void step(int signal, siginfo_t *details, void *context)
{
    static unsigned state = 1;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];

    (void)signal, (void)details;
    state = state * 1103515245 + 12345;
    if ((state >> 16) % 16 == 0)
        burst = (char)!burst;
    *flags = ++steps < MOST_STEPS ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

__attribute__((constructor)) static void start(void)
{
    struct sigaction action = {.sa_sigaction = step, .sa_flags = SA_SIGINFO};

    if (getenv("FLIP") && mprotect((void *)&burst, PAGE, PROT_READ | PROT_WRITE) == 0 &&
        sigaction(SIGTRAP, &action, NULL) == 0)
        raise(SIGTRAP);
}

/* A trap is fatal while the runtime has signals blocked. */
__attribute__((destructor)) static void stop(void)
{
    steps = MOST_STEPS;
}

/* All that the runtime knows of the processor. */
#include "system.h"

#include <sched.h>

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = f;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

bool system_start_thread(void (*work)(void *), void *argument, void *stack_top, _Atomic int *id)
{
    /* Valgrind and QEMU accept no other way of sharing. */
    long flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                 CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    uintptr_t *stack = (uintptr_t *)stack_top - 2;
    register _Atomic int *cleared __asm__("r10") = id;
    long result = SYS_clone;

    stack[0] = (uintptr_t)work;
    stack[1] = (uintptr_t)argument;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "xor %%ebp, %%ebp\n"
                     "pop %%rax\n"
                     "pop %%rdi\n"
                     "call *%%rax\n"
                     "mov %[exit], %%eax\n"
                     "xor %%edi, %%edi\n"
                     "syscall\n"
                     "1:"
                     : "+a"(result)
                     : "D"(flags), "S"(stack), "d"(id), "r"(cleared), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "memory");
    return result > 0;
}

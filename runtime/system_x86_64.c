/* All that the runtime knows of the processor. */
#include "system.h"
#include "text.h"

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

long system_run_child(void (*work)(void *), void *argument, void *stack_top)
{
    uintptr_t *stack = (uintptr_t *)stack_top - 2;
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
                     : "D"((long)(CLONE_VM | CLONE_VFORK)), "S"(stack), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "memory");
    return result;
}

void system_relax(void)
{
    __asm__ volatile("pause" ::: "memory");
}

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    void *next = to;

    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    void *next = to;

    __asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
    return to;
}

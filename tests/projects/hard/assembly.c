/* Assembly that would mean something else if it were there twice. */
#include <stdio.h>

#define APART __attribute__((noinline))
#define ENTRY(number) ".pushsection entries, \"a\"\n.long " number "\n.popsection\n"

__asm__(".macro record number\n" ENTRY("\\number") ".endm\n.set tally, 40");

static volatile int noise;

/* It makes a function too long to be inlined before the copies are made. */
#define PAD(n) (noise = (n), noise = (n), noise = (n), noise = (n), noise = (n), noise = (n))

APART void pushes(void)
{
    __asm__ volatile(ENTRY("1"));
}

APART void uses_macro(void)
{
    __asm__ volatile("nop; 1: record 2");
}

APART void names_by_operand(void)
{
    __asm__ volatile("/* ; */ label_%c0 : nop" : : "i"(3));
}

APART int counts_itself(void)
{
    int number;

    __asm__ volatile("tally = tally + 1\n mov $tally, %0" : "=r"(number));
    return number;
}

static inline __attribute__((always_inline)) void enters(int number)
{
    if (number)
        __asm__ volatile(ENTRY("3"));
}

APART void inlines_always(void)
{
    enters(noise);
}

static void is_short(void)
{
    PAD(1), PAD(2), PAD(3), PAD(4), PAD(5);
    __asm__ volatile(ENTRY("4"));
}

APART void inlines_twice(void)
{
    is_short();
    is_short();
}

void has_loop(void)
{
    while (noise < 9)
        PAD(noise + 1), PAD(noise + 2), PAD(noise + 3);
    __asm__ volatile(ENTRY("5"));
}

APART void inlines_loop(void)
{
    while (noise < 50)
        has_loop(), PAD(noise + 1);
}

APART void switches_section(void)
{
    __asm__ volatile(".section entries, \"a\"; .long 6; .previous");
}

APART int repeats(int times)
{
    int sum = 0;

    __asm__ volatile(".p2align 4 # not: a label\n"
                     "again%=: add %1, %0; dec %1; jnz again%=\n"
                     "jmp 1f; .byte 0x0f, 0x0b; 1: rep; nop"
                     : "+r"(sum), "+r"(times));
    return sum;
}

int main(void)
{
    pushes();
    uses_macro();
    names_by_operand();
    inlines_always();
    inlines_twice();
    inlines_loop();
    switches_section();
    printf("%d %d\n", counts_itself(), repeats(10));
}

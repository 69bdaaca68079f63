/* All that pausing needs to know of the processor. */
#ifndef HONE_PAUSE_PROCESSOR_H
#define HONE_PAUSE_PROCESSOR_H

#include "pause/memory.h"

#include <sys/user.h>

/* DWARF's numbers. The vector registers follow the program counter. */
enum {
    REGISTER_RESULT = 0,
    REGISTER_FRAME = 6,
    REGISTER_STACK = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 33,
    RED_ZONE = 128, /* bytes below the stack pointer that a leaf may use */
    CALL_ARGUMENTS = 6,
};

typedef struct {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* a bit for each */
} Registers;

typedef struct {
    long number; /* negative outside a system call */
    uint64_t arguments[CALL_ARGUMENTS];
} SystemCall;

/* A stopped thread's registers, as ptrace gives and takes them. */
typedef struct user_regs_struct Machine;

static inline bool register_get(const Registers *registers, uint64_t number, uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

static inline void register_set(Registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

bool register_survives_calls(unsigned number);
/* What is known of a thread that was not stopped. */
Registers registers_of_blocked(const SystemCall *call, uint64_t stack, uint64_t pc);
Registers registers_of_machine(const Machine *machine);
void registers_add_vectors(pid_t stopped, Registers *registers);

bool machine_get(pid_t stopped, Machine *machine);
bool machine_set(pid_t stopped, const Machine *machine);
/* The call that the thread is just leaving, if any, and its result. */
SystemCall machine_call(const Machine *machine, int64_t *result);
void machine_set_result(Machine *machine, int64_t result);
/* Makes a thread that is leaving a system call make this one from the same instruction. */
void machine_call_again(Machine *machine, const SystemCall *call);

/* The bytes that a function has put below its frame pointer by the end of its prologue. */
uint64_t code_frame_size(const Memory *memory, uint64_t function);
/* Whether a call ends just before `address`. Its target is 0 unless it is a direct one. */
bool code_follows_call(const Memory *memory, uint64_t address, uint64_t *target);
/* Where the call that ends before `address` went, through any linkage table. False if that depended
 * on a register. */
bool code_callee(const Memory *memory, uint64_t address, uint64_t *callee);
/* Whether the system call that starts a thread or a process ends just before `address`. */
bool code_follows_clone(const Memory *memory, uint64_t address);
/* Whether the code only jumps on through a pointer, as that in a linkage table does. */
bool code_is_stub(const Memory *memory, uint64_t address);

#endif

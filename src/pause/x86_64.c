#include "pause/processor.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

enum { SYSCALL_BYTES = 2, USER_CODE_64 = 0x33, FIRST_VECTOR = 17 };

/* rdi, rsi, rdx, r10, r8, r9 */
static const unsigned argument_registers[CALL_ARGUMENTS] = {5, 4, 1, 10, 8, 9};

bool register_survives_calls(unsigned number)
{
    return number == 3 || number == REGISTER_FRAME || (number >= 12 && number <= 15);
}

Registers registers_of_blocked(const SystemCall *call, uint64_t stack, uint64_t pc)
{
    Registers registers = {0};

    for (size_t i = 0; call->number >= 0 && i < CALL_ARGUMENTS; i++)
        register_set(&registers, argument_registers[i], call->arguments[i]);
    register_set(&registers, REGISTER_STACK, stack);
    register_set(&registers, REGISTER_PC, pc);
    return registers;
}

Registers registers_of_machine(const Machine *m)
{
    return (Registers){{m->rax, m->rdx, m->rcx, m->rbx, m->rsi, m->rdi, m->rbp, m->rsp, m->r8,
                        m->r9, m->r10, m->r11, m->r12, m->r13, m->r14, m->r15, m->rip},
                       (UINT64_C(1) << FIRST_VECTOR) - 1};
}

void registers_add_vectors(pid_t stopped, Registers *registers)
{
    struct user_fpregs_struct vectors;

    if (ptrace(PTRACE_GETFPREGS, stopped, NULL, &vectors) != 0)
        return;
    for (size_t i = 0; i < REGISTER_COUNT - FIRST_VECTOR; i++)
        register_set(registers, FIRST_VECTOR + (unsigned)i,
                     vectors.xmm_space[4 * i] | (uint64_t)vectors.xmm_space[4 * i + 1] << 32);
}

bool machine_get(pid_t stopped, Machine *machine)
{
    return ptrace(PTRACE_GETREGS, stopped, NULL, machine) == 0;
}

bool machine_set(pid_t stopped, const Machine *machine)
{
    return ptrace(PTRACE_SETREGS, stopped, NULL, machine) == 0;
}

SystemCall machine_call(const Machine *m, int64_t *result)
{
    *result = (int64_t)m->rax;
    /* 32-bit code numbers its calls otherwise. The instruction leaves its own end in rcx, so the
     * two differ once the kernel has turned to a handler, or gone back to repeat the call. */
    return (SystemCall){m->cs == USER_CODE_64 && m->rip == m->rcx ? (long)m->orig_rax : -1,
                        {m->rdi, m->rsi, m->rdx, m->r10, m->r8, m->r9}};
}

void machine_set_result(Machine *machine, int64_t result)
{
    machine->rax = (uint64_t)result;
}

void machine_call_again(Machine *m, const SystemCall *call)
{
    m->rip -= SYSCALL_BYTES;
    m->rax = (uint64_t)call->number;
    m->orig_rax = UINT64_MAX;
    m->rdi = call->arguments[0];
    m->rsi = call->arguments[1];
    m->rdx = call->arguments[2];
    m->r10 = call->arguments[3];
    m->r8 = call->arguments[4];
    m->r9 = call->arguments[5];
}

static int32_t displacement_at(const uint8_t *code)
{
    int32_t value;

    memcpy(&value, code, sizeof value);
    return value;
}

static const uint8_t *skip_branch_mark(const uint8_t *code)
{
    return memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? code + 4 : code;
}

uint64_t code_frame_size(const Memory *memory, uint64_t function)
{
    uint8_t code[64];
    uint64_t size = 0;

    if (!memory_read(memory, function, code, sizeof code))
        return 0;

    const uint8_t *at = skip_branch_mark(code);
    if (*at++ != 0x55) /* push %rbp */
        return 0;
    while (at + 7 <= code + sizeof code) {
        size_t prefix = (*at & 0xf0) == 0x40;

        if ((at[prefix] & 0xf8) == 0x50) { /* push */
            size += 8;
            at += prefix + 1;
        } else if (at[prefix] == 0x89 && at[prefix + 1] >= 0xc0) { /* mov between registers */
            at += prefix + 2;
        } else if (memcmp(at, "\x48\x83\xec", 3) == 0) { /* sub $byte, %rsp */
            return size + at[3];
        } else if (memcmp(at, "\x48\x83\xc4\x80", 4) == 0) { /* add $-128, %rsp */
            return size + 128;
        } else if (memcmp(at, "\x48\x81\xec", 3) == 0) { /* sub $long, %rsp */
            return size + (uint32_t)displacement_at(at + 3);
        } else {
            break;
        }
    }
    return size;
}

/* The length of `call *operand` from its opcode on, or 0. */
static size_t indirect_call_length(const uint8_t *code)
{
    unsigned mode = code[1] >> 6, base = code[1] & 7;

    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;

    bool indexed = base == 4;
    bool absolute = mode == 0 && (indexed ? code[2] & 7U : base) == 5;
    return 2 + (size_t)indexed + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

bool code_follows_call(const Memory *memory, uint64_t address, uint64_t *target)
{
    enum { LONGEST = 7, DIRECT = 5 };
    uint8_t code[LONGEST + 1] = {0};

    *target = 0;
    if (!memory_read(memory, address - LONGEST, code, LONGEST))
        return false;
    if (code[LONGEST - DIRECT] == 0xe8) {
        *target = address + (uint64_t)(int64_t)displacement_at(code + LONGEST - DIRECT + 1);
        return true;
    }
    for (size_t length = 2; length <= LONGEST; length++)
        if (indirect_call_length(code + LONGEST - length) == length)
            return true;
    return false;
}

/* mov $number, %eax; syscall */
bool code_follows_clone(const Memory *memory, uint64_t address)
{
    uint8_t code[7];

    return memory_read(memory, address - sizeof code, code, sizeof code) && code[0] == 0xb8 &&
           (displacement_at(code + 1) == SYS_clone || displacement_at(code + 1) == SYS_clone3) &&
           code[5] == 0x0f && code[6] == 0x05;
}

/* jmp *slot(%rip) */
static bool stub_slot(const Memory *memory, uint64_t address, uint64_t *slot)
{
    uint8_t code[12];

    if (!memory_read(memory, address, code, sizeof code))
        return false;

    const uint8_t *at = skip_branch_mark(code);
    at += *at == 0xf2; /* bnd */
    *slot = address + (uint64_t)(at + 6 - code + displacement_at(at + 2));
    return at[0] == 0xff && at[1] == 0x25;
}

bool code_is_stub(const Memory *memory, uint64_t address)
{
    return stub_slot(memory, address, &(uint64_t){0});
}

bool code_callee(const Memory *memory, uint64_t address, uint64_t *callee)
{
    uint8_t code[6];
    uint64_t slot;

    if (!memory_read(memory, address - sizeof code, code, sizeof code))
        return false;
    *callee = address + (uint64_t)(int64_t)displacement_at(code + 2);
    if (code[0] == 0xff && code[1] == 0x15) /* call *slot(%rip) */
        return memory_word(memory, *callee, callee);
    return code[1] == 0xe8 &&
           (!stub_slot(memory, *callee, &slot) || memory_word(memory, slot, callee));
}

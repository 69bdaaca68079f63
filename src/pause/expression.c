#include "pause/expression.h"

#include <dwarf.h>

enum { DEEPEST = 32 };

typedef struct {
    const Surroundings *around;
    uint64_t stack[DEEPEST];
    size_t depth;
} Run;

static bool push(Run *run, uint64_t value)
{
    if (run->depth == DEEPEST)
        return false;
    run->stack[run->depth++] = value;
    return true;
}

static bool pop(Run *run, uint64_t *value)
{
    if (!run->depth)
        return false;
    *value = run->stack[--run->depth];
    return true;
}

static bool pick(Run *run, uint64_t below)
{
    return below < run->depth && push(run, run->stack[run->depth - 1 - below]);
}

static bool push_register(Run *run, uint64_t number, uint64_t offset)
{
    uint64_t value;

    return register_get(run->around->registers, number, &value) && push(run, value + offset);
}

static bool load(Run *run, uint64_t size)
{
    uint64_t address, value = 0;

    return size <= sizeof value && pop(run, &address) &&
           memory_read(run->around->memory, address, &value, size) && push(run, value);
}

bool expression_register(const Dwarf_Op *operations, size_t count, uint64_t *number)
{
    if (count != 1)
        return false;
    *number = operations->atom == DW_OP_regx ? operations->number
                                             : (uint64_t)(operations->atom - DW_OP_reg0);
    return operations->atom == DW_OP_regx || *number < 32;
}

static bool push_entry_value(Run *run, const Dwarf_Op *operation)
{
    const Surroundings *around = run->around;
    Dwarf_Attribute inner;
    Dwarf_Op *operations;
    size_t count;
    uint64_t number, value;

    return around->entry_value &&
           dwarf_getlocation_attr(around->attribute, operation, &inner) == 0 &&
           dwarf_getlocation(&inner, &operations, &count) == 0 &&
           expression_register(operations, count, &number) &&
           around->entry_value(around, number, &value) && push(run, value);
}

static bool push_listed_address(Run *run, const Dwarf_Op *operation)
{
    Dwarf_Attribute listed;
    Dwarf_Addr address;

    return dwarf_getlocation_attr(run->around->attribute, operation, &listed) == 0 &&
           dwarf_formaddr(&listed, &address) == 0 && push(run, address + run->around->bias);
}

static bool run_binary(Run *run, uint8_t atom)
{
    uint64_t a, b;

    if (!pop(run, &b) || !pop(run, &a))
        return false;
    switch (atom) {
    case DW_OP_swap:
        return push(run, b) && push(run, a);
    case DW_OP_plus:
        return push(run, a + b);
    case DW_OP_minus:
        return push(run, a - b);
    case DW_OP_mul:
        return push(run, a * b);
    case DW_OP_div:
        return (int64_t)b > 0 && push(run, (uint64_t)((int64_t)a / (int64_t)b));
    case DW_OP_mod:
        return b && push(run, a % b);
    case DW_OP_and:
        return push(run, a & b);
    case DW_OP_or:
        return push(run, a | b);
    case DW_OP_xor:
        return push(run, a ^ b);
    case DW_OP_shl:
        return b < 64 && push(run, a << b);
    case DW_OP_shr:
        return b < 64 && push(run, a >> b);
    case DW_OP_shra:
        return b < 64 && push(run, (uint64_t)((int64_t)a >> b));
    case DW_OP_eq:
        return push(run, a == b);
    case DW_OP_ne:
        return push(run, a != b);
    case DW_OP_lt:
        return push(run, (int64_t)a < (int64_t)b);
    case DW_OP_le:
        return push(run, (int64_t)a <= (int64_t)b);
    case DW_OP_gt:
        return push(run, (int64_t)a > (int64_t)b);
    case DW_OP_ge:
        return push(run, (int64_t)a >= (int64_t)b);
    default:
        return false;
    }
}

static bool run_one(Run *run, const Dwarf_Op *operation)
{
    const Surroundings *around = run->around;
    uint8_t atom = operation->atom;
    uint64_t top;

    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(run, (uint64_t)(atom - DW_OP_lit0));
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(run, (uint64_t)(atom - DW_OP_breg0), operation->number);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(run, operation->number);
    switch (atom) {
    case DW_OP_nop:
        return true;
    case DW_OP_addr:
        return push(run, operation->number + around->bias);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return push_listed_address(run, operation);
    case DW_OP_bregx:
        return push_register(run, operation->number, operation->number2);
    case DW_OP_fbreg:
        return around->frame_base && push(run, around->frame_base + operation->number);
    case DW_OP_call_frame_cfa:
        return around->cfa && push(run, around->cfa);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return push_entry_value(run, operation);
    case DW_OP_deref:
        return load(run, sizeof top);
    case DW_OP_deref_size:
        return load(run, operation->number);
    case DW_OP_dup:
        return pick(run, 0);
    case DW_OP_over:
        return pick(run, 1);
    case DW_OP_pick:
        return pick(run, operation->number);
    case DW_OP_drop:
        return pop(run, &top);
    case DW_OP_plus_uconst:
        return pop(run, &top) && push(run, top + operation->number);
    case DW_OP_neg:
        return pop(run, &top) && push(run, -top);
    case DW_OP_not:
        return pop(run, &top) && push(run, ~top);
    default:
        return run_binary(run, atom);
    }
}

bool expression_run(const Surroundings *surroundings, const Dwarf_Op *operations, size_t count,
                    Location *location)
{
    Run run = {.around = surroundings};
    uint64_t number;

    location->is_value = true;
    if (expression_register(operations, count, &number))
        return register_get(surroundings->registers, number, &location->number);
    location->is_value = count && operations[count - 1].atom == DW_OP_stack_value;
    for (size_t i = 0; i < count - location->is_value; i++)
        if (!run_one(&run, &operations[i]))
            return false;
    return pop(&run, &location->number);
}

#include "pause/unwind.h"

#include "pause/expression.h"

#include <stdlib.h>

/* Stacks are not nested deeper than signals are, unless they are damaged and go round. */
enum { MOST_SIGNAL_FRAMES = 1000, WORD = 8 };

typedef enum { STEP_FAILED, STEP_CALLER, STEP_INTERRUPTED, STEP_OUTERMOST } Step;

static Step cut_short(Unwinding *unwinding, const char *why)
{
    unwinding->cut = why;
    return STEP_FAILED;
}

static bool is_code(const Unwinding *unwinding, uint64_t address)
{
    const Mapping *mapping = mappings_find(unwinding->mappings, address);

    return mapping && mapping->executable;
}

static bool locate(Unwinding *unwinding, uint64_t address, Frame *frame)
{
    const Mapping *mapping = mappings_find(unwinding->mappings, address);

    if (!mapping || !mapping->executable)
        return false;
    frame->module = mapping->module;
    frame->image = unwinding->modules->list.items[mapping->module].image;
    frame->address = address - mapping->start + mapping->offset;
    if (frame->image && !image_address_of(frame->image, frame->address, &frame->address))
        frame->image = NULL;
    frame->bias = address - frame->address;
    return true;
}

/* Off the spot where the prologue puts it, a return address may be left over from an earlier call.
 */
static bool could_return_to(const Unwinding *unwinding, uint64_t address, uint64_t function,
                            bool on_the_spot, bool *sure)
{
    uint64_t target;

    if (!is_code(unwinding, address) || !code_follows_call(unwinding->memory, address, &target))
        return false;
    *sure = on_the_spot || target == function;
    return *sure || !target || code_is_stub(unwinding->memory, target);
}

/* A function with a frame pointer saved the old one just below its return address. */
static bool find_frame_pointer(Unwinding *unwinding, Frame *frame)
{
    const Memory *memory = unwinding->memory;
    uint64_t function, address;
    bool sure;

    if (!image_function_start(frame->image, frame->address, &function))
        return false;
    function += frame->bias;

    uint64_t spot = frame->registers.values[REGISTER_STACK] + code_frame_size(memory, function);
    for (uint64_t at = spot; memory_holds(memory, at + WORD, WORD); at += WORD) {
        if (memory_word(memory, at + WORD, &address) &&
            could_return_to(unwinding, address, function, at == spot, &sure)) {
            unwinding->guessed |= !sure;
            register_set(&frame->registers, REGISTER_FRAME, at);
            return true;
        }
    }
    return false;
}

static bool find_cfa(const Surroundings *around, Dwarf_Frame *rules, uint64_t *cfa)
{
    Dwarf_Op *operations;
    size_t count;
    Location location;

    if (dwarf_frame_cfa(rules, &operations, &count) != 0 ||
        !expression_run(around, operations, count, &location))
        return false;
    *cfa = location.number;
    return true;
}

/* False if the tables have no rule for the register. */
static bool restore(const Surroundings *around, Dwarf_Frame *rules, unsigned number,
                    Registers *caller)
{
    Dwarf_Op room[3], *operations;
    size_t count = 0;
    Location location;
    uint64_t value;

    if (dwarf_frame_register(rules, (int)number, room, &operations, &count) != 0 || !count) {
        if (register_survives_calls(number) && register_get(around->registers, number, &value))
            register_set(caller, number, value);
        return false;
    }
    if (expression_run(around, operations, count, &location) &&
        (location.is_value || memory_word(around->memory, location.number, &location.number)))
        register_set(caller, number, location.number);
    return true;
}

static Step step_by_rules(Unwinding *unwinding, Frame *frame, Dwarf_Frame *rules, Registers *caller)
{
    Surroundings around = {unwinding->memory, &frame->registers, .bias = frame->bias};
    uint64_t known;
    bool is_signal;

    dwarf_frame_info(rules, NULL, NULL, &is_signal);
    if (!find_cfa(&around, rules, &frame->cfa) &&
        (register_get(&frame->registers, REGISTER_FRAME, &known) ||
         !find_frame_pointer(unwinding, frame) || !find_cfa(&around, rules, &frame->cfa)))
        return cut_short(unwinding,
                         "the caller is found from a register that a waiting thread does not show");
    around.cfa = frame->cfa;
    register_set(caller, REGISTER_STACK, frame->cfa);
    for (unsigned number = 0; number < REGISTER_PC; number++)
        restore(&around, rules, number, caller);
    if (!restore(&around, rules, REGISTER_PC, caller))
        return STEP_OUTERMOST;
    if (!register_get(caller, REGISTER_PC, &known))
        return cut_short(unwinding, "the return address cannot be read");
    return !known ? STEP_OUTERMOST : is_signal ? STEP_INTERRUPTED : STEP_CALLER;
}

/* Code without tables, such as generated code, often keeps a chain of frame pointers. */
static Step step_by_chain(Unwinding *unwinding, Frame *frame, Registers *caller)
{
    uint64_t pointer, saved, address, target;
    GElf_Ehdr header;

    /* The dynamic loader's entry has no tables, and no caller. */
    if (frame->image && gelf_getehdr(frame->image->elf, &header) && header.e_entry &&
        frame->address - header.e_entry < 64)
        return STEP_OUTERMOST;
    if (!register_get(&frame->registers, REGISTER_FRAME, &pointer) ||
        pointer < frame->registers.values[REGISTER_STACK] ||
        !memory_word(unwinding->memory, pointer, &saved) ||
        !memory_word(unwinding->memory, pointer + WORD, &address) || !is_code(unwinding, address) ||
        !code_follows_call(unwinding->memory, address, &target))
        return cut_short(unwinding, "the code has no unwind tables");
    unwinding->guessed = true;
    register_set(caller, REGISTER_FRAME, saved);
    register_set(caller, REGISTER_STACK, pointer + WORD + WORD);
    register_set(caller, REGISTER_PC, address);
    return STEP_CALLER;
}

/* libc's tables leave a gap here, as the same code goes on in two threads. The old one has its
 * return address on top of the stack, and the new one has no caller. */
static Step step_from_clone(Unwinding *unwinding, const Frame *frame, Registers *caller)
{
    uint64_t pointer = frame->registers.values[REGISTER_STACK], result, address;

    if (register_get(&frame->registers, REGISTER_RESULT, &result) && !result)
        return STEP_OUTERMOST;
    if (!memory_word(unwinding->memory, pointer, &address))
        return cut_short(unwinding, "the return address cannot be read");
    *caller = frame->registers;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!register_survives_calls(number))
            caller->known &= ~(UINT64_C(1) << number);
    register_set(caller, REGISTER_STACK, pointer + WORD);
    register_set(caller, REGISTER_PC, address);
    return STEP_CALLER;
}

static Step step_out(Unwinding *unwinding, Frame *frame, Registers *caller)
{
    Dwarf_Frame *rules = frame->image ? image_frame_rules(frame->image, frame->address) : NULL;
    Step step = rules ? step_by_rules(unwinding, frame, rules, caller)
                : code_follows_clone(unwinding->memory, frame->registers.values[REGISTER_PC])
                    ? step_from_clone(unwinding, frame, caller)
                    : step_by_chain(unwinding, frame, caller);

    free(rules);
    return step;
}

/* A call that went to another function than the one in its frame: that one ended in a jump. */
static void add_tail_caller(Unwinding *unwinding, uint64_t return_address)
{
    const Frame *callee =
        BUFFER_ITEMS(&unwinding->frames, Frame) + BUFFER_COUNT(&unwinding->frames, Frame) - 1;
    Frame frame = {.jumped = true};
    uint64_t target, start;

    if (code_callee(unwinding->memory, return_address, &target) && callee->image &&
        image_function_start(callee->image, callee->address, &start) &&
        start + callee->bias != target && locate(unwinding, target, &frame) && frame.image &&
        image_function_start(frame.image, frame.address, &start) && start == frame.address)
        buffer_add(&unwinding->frames, &frame, sizeof frame);
}

void unwind(Unwinding *unwinding, Registers registers)
{
    Step step = STEP_INTERRUPTED;
    size_t signal_frames = 0;

    unwinding->frames.size = 0;
    unwinding->cut = "";
    unwinding->guessed = unwinding->left_mappings = false;
    while (step == STEP_CALLER || step == STEP_INTERRUPTED) {
        Frame frame = {.registers = registers};
        bool innermost = !unwinding->frames.size;

        if (!locate(unwinding, registers.values[REGISTER_PC] - (step == STEP_CALLER), &frame)) {
            unwinding->left_mappings = true;
            cut_short(unwinding, "an address lies outside the program's code");
            return;
        }
        if (step == STEP_CALLER && !unwinding->frames.exhausted)
            add_tail_caller(unwinding, registers.values[REGISTER_PC]);
        registers = (Registers){0};
        step = step_out(unwinding, &frame, &registers);
        buffer_add(&unwinding->frames, &frame, sizeof frame);
        /* vfork() keeps its return address in a register, and so has no frame at all. */
        if (step == STEP_CALLER ? registers.values[REGISTER_STACK] + innermost <=
                                      frame.registers.values[REGISTER_STACK]
                                : step == STEP_INTERRUPTED && ++signal_frames > MOST_SIGNAL_FRAMES)
            step = cut_short(unwinding, "the stack is damaged, or goes on in another one");
    }
}

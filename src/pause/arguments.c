#include "pause/arguments.h"

#include "pause/expression.h"
#include "pause/scopes.h"
#include "pause/value_text.h"

#include <dwarf.h>

/* How many callers a value is followed through, each having passed it on. */
enum { MOST_HANDOVERS = 8 };

typedef struct {
    const Unwinding *unwinding;
    size_t depth;
    int handovers;
    Frame *frame;
    Scopes scopes;
    Surroundings around;
} OpenFrame;

static bool entry_value(const Surroundings *surroundings, uint64_t number, uint64_t *value);

static bool expression_at(Dwarf_Attribute *attribute, uint64_t address, Dwarf_Op **operations,
                          size_t *count)
{
    return attribute && dwarf_getlocation_addr(attribute, address, operations, count, 1) > 0 &&
           *count;
}

static bool open_frame(const Unwinding *unwinding, size_t depth, int handovers, OpenFrame *open)
{
    if (depth >= BUFFER_COUNT(&unwinding->frames, Frame))
        return false;

    Frame *frame = &BUFFER_ITEMS(&unwinding->frames, Frame)[depth];
    Dwarf_Attribute base;
    Dwarf_Op *operations;
    size_t count;
    Location location;

    open->unwinding = unwinding;
    open->depth = depth;
    open->handovers = handovers;
    open->frame = frame;
    open->around =
        (Surroundings){unwinding->memory,  &frame->registers,          frame->bias,    frame->cfa,
                       .attribute = &base, .entry_value = entry_value, .context = open};
    if (!frame->image || frame->jumped ||
        !scopes_find(frame->image, frame->address, &open->scopes) || !open->scopes.count)
        return false;
    if (expression_at(dwarf_attr(&open->scopes.functions[0], DW_AT_frame_base, &base),
                      frame->address, &operations, &count) &&
        expression_run(&open->around, operations, count, &location))
        open->around.frame_base = location.number;
    open->around.attribute = NULL;
    return true;
}

/* DWARF 5 took over GCC's attributes for calls, under other numbers. */
static Dwarf_Attribute *either_attribute(Dwarf_Die *die, unsigned name, unsigned older,
                                         Dwarf_Attribute *room)
{
    return dwarf_attr(die, name, room) ? room : dwarf_attr(die, older, room);
}

static bool find_call(Dwarf_Die *parent, uint64_t return_address, int depth, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    Dwarf_Die child;

    EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
            *call = child;
            if (dwarf_formaddr(
                    either_attribute(call, DW_AT_call_return_pc, DW_AT_low_pc, &attribute),
                    &address) == 0 &&
                address == return_address)
                return true;
        } else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                   depth < DEEPEST_INLINING && find_call(&child, return_address, depth + 1, call)) {
            return true;
        }
    }
    return false;
}

/* After a tail call, the caller's arguments were another function's. */
static bool calls(Dwarf_Die *call, Dwarf_Die *function)
{
    const char *name = die_text(function, DW_AT_name);
    Dwarf_Attribute attribute;
    Dwarf_Die callee;

    return name &&
           dwarf_formref_die(
               either_attribute(call, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
               &callee) &&
           text_equal(die_text(&callee, DW_AT_name), name) &&
           text_equal(die_text(&callee, DW_AT_linkage_name),
                      die_text(function, DW_AT_linkage_name));
}

/* A register has been reused, but the caller's debug data may say what it passed there. */
static bool entry_value(const Surroundings *surroundings, uint64_t number, uint64_t *value)
{
    const OpenFrame *callee = surroundings->context;
    Dwarf_Die function = callee->scopes.functions[0], call, parameter;
    Dwarf_Attribute attribute;
    OpenFrame caller;

    if (callee->handovers == MOST_HANDOVERS ||
        !open_frame(callee->unwinding, callee->depth + 1, callee->handovers + 1, &caller) ||
        !find_call(&caller.scopes.functions[0], caller.frame->address + 1, 0, &call) ||
        !calls(&call, &function))
        return false;
    caller.around.attribute = &attribute;
    EACH_CHILD (parameter, &call) {
        Dwarf_Op *operations;
        size_t count;
        uint64_t passed_in;
        Location location;

        if (expression_at(dwarf_attr(&parameter, DW_AT_location, &attribute), 0, &operations,
                          &count) &&
            expression_register(operations, count, &passed_in) && passed_in == number &&
            expression_at(either_attribute(&parameter, DW_AT_call_value, DW_AT_GNU_call_site_value,
                                           &attribute),
                          0, &operations, &count) &&
            expression_run(&caller.around, operations, count, &location)) {
            *value = location.number;
            return true;
        }
    }
    return false;
}

static void read_piece(const Surroundings *around, const Dwarf_Op *operations, size_t count,
                       size_t offset, size_t size, Value *value)
{
    Location location;
    Dwarf_Block block;

    if (count == 1 && dwarf_getlocation_implicit_value(around->attribute, operations, &block) == 0)
        value_put(value, offset, block.data, block.length < size ? block.length : size);
    else if (!expression_run(around, operations, count, &location))
        return;
    else if (location.is_value)
        value_put(value, offset, &location.number, size < 8 ? size : 8);
    else
        value_load(value, offset, around->memory, location.number, size);
}

/* Clang places a value in the register that passes it until a call has returned, and only then in
 * the one that kept it all along. */
static void prefer_kept_register(const Frame *frame, Dwarf_Attribute *attribute,
                                 Dwarf_Op **operations, size_t count)
{
    Dwarf_Op *after;
    uint64_t number, value;

    if (expression_register(*operations, count, &number) &&
        !register_get(&frame->registers, number, &value) &&
        expression_at(attribute, frame->address + 1, &after, &count) &&
        expression_register(after, count, &number) && register_survives_calls((unsigned)number))
        *operations = after;
}

static void read_value(const OpenFrame *open, Dwarf_Die *parameter, size_t size, Value *value)
{
    Dwarf_Attribute attribute;
    Surroundings around = open->around;
    Dwarf_Op *operations;
    Dwarf_Block block;
    uint64_t constant;
    size_t count, start = 0, offset = 0;

    if (dwarf_attr_integrate(parameter, DW_AT_const_value, &attribute)) {
        if (dwarf_formudata(&attribute, &constant) == 0)
            value_put(value, 0, &constant, sizeof constant);
        else if (dwarf_formblock(&attribute, &block) == 0)
            value_put(value, 0, block.data, block.length);
        return;
    }
    if (!expression_at(dwarf_attr(parameter, DW_AT_location, &attribute), open->frame->address,
                       &operations, &count))
        return;
    prefer_kept_register(open->frame, &attribute, &operations, count);
    around.attribute = &attribute;
    for (size_t i = 0; i < count; i++) {
        if (operations[i].atom == DW_OP_piece) {
            read_piece(&around, operations + start, i - start, offset, operations[i].number, value);
            offset += operations[i].number;
            start = i + 1;
        }
    }
    if (!start)
        read_piece(&around, operations, count, 0, size, value);
}

static void add_arguments(Recording *recording, OpenFrame *open, size_t level, Arguments *arguments)
{
    Dwarf_Die parameter, type;
    Dwarf_Word size;

    EACH_CHILD (parameter, &open->scopes.functions[open->scopes.count - 1 - level]) {
        const char *name = die_text(&parameter, DW_AT_name);
        Value value = {0};
        Buffer text = {0};

        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter || !name ||
            !die_reference(&parameter, DW_AT_type, &type))
            continue;
        read_value(open, &parameter, dwarf_aggregate_size(&type, &size) == 0 ? size : 8, &value);
        value_describe(&text, open->around.memory, &type, &value);

        Argument *argument = ARRAY_ADD(&recording->arena, arguments);
        if (argument)
            *argument = (Argument){open->depth, level, recording_text(recording, name),
                                   buffer_into_text(&text, &recording->arena)};
        buffer_free(&text);
    }
}

Arguments arguments_read(Recording *recording, const Unwinding *unwinding)
{
    Arguments arguments = {0};
    OpenFrame open;

    for (size_t depth = 0; depth < BUFFER_COUNT(&unwinding->frames, Frame); depth++)
        if (open_frame(unwinding, depth, 0, &open))
            for (size_t level = 0; level < open.scopes.count; level++)
                add_arguments(recording, &open, level, &arguments);
    return arguments;
}

/* What cannot be copied, and what can only be copied within its own function. */
#include "sampler.h"

#include <ctype.h>

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '.';
}

static const char *skip_blanks_back(const char *text, const char *at)
{
    while (at > text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at;
}

/* Compilers may copy any assembly, yet where they happen not to, people get away with names. */
static bool defines_a_name(const char *assembly)
{
    for (const char *colon = assembly; (colon = strchr(colon, ':')); colon++) {
        const char *end = skip_blanks_back(assembly, colon), *start = end;

        while (start > assembly && is_name_character(start[-1]))
            start--;

        const char *before = skip_blanks_back(assembly, start);
        if (start < end && !isdigit((unsigned char)*start) &&
            (before == assembly || strchr("\n;:/", before[-1])))
            return true;
    }
    return text_matches(assembly, LIST("*.macro*", "*.equiv*", "*.glob*", "*.comm*", "*.symver*"));
}

/* Inputs and indirect outputs take the call's arguments in order. */
static bool awaits_a_constant(Value call, const char *constraints)
{
    unsigned argument = 0;

    for (const char *at = constraints; *at && argument < LLVMGetNumArgOperands(call);) {
        size_t length = strcspn(at, ",");

        if (strspn(at, "inseZIJKLMNOW") == length &&
            !LLVMIsConstant(LLVMGetOperand(call, argument)))
            return true;
        argument += *at == '=' ? at[1] == '*' : *at != '~' && *at != '!';
        at += length + (at[length] == ',');
    }
    return false;
}

static LeftReason limit_of_assembly(Arena *arena, Value call)
{
    size_t length;
    const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);

    if (defines_a_name(arena_text_n(arena, text, length)))
        return LEFT_ASSEMBLY;
    text = LLVMGetInlineAsmConstraintString(LLVMGetCalledValue(call), &length);
    return awaits_a_constant(call, arena_text_n(arena, text, length)) ? LEFT_NEEDS_CONSTANTS
                                                                      : LEFT_NOT;
}

static LeftReason limit_of_call(Arena *arena, Value call)
{
    Value callee = callee_of(call);

    if (LLVMIsAInlineAsm(LLVMGetCalledValue(call)))
        return limit_of_assembly(arena, call);
    if (callee && text_attribute(arena, callee, "dontcall-error"))
        return LEFT_NEEDS_CONSTANTS;
    if (has_attribute(call, "noduplicate") || (callee && has_attribute(callee, "noduplicate")))
        return LEFT_NO_DUPLICATE;
    return LEFT_NOT;
}

static bool can_pass_on_arguments(Value function)
{
    switch (LLVMGetFunctionCallConv(function)) {
    case LLVMX86INTRCallConv:
    case LLVMSwiftCallConv:
        return false;
    default:
        return true;
    }
}

bool limits_allow_switches(Value function)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMTokenTypeKind)
                return false;
    return true;
}

/* A label that other edges also reach cannot check on the goto's behalf. LLVM has given nearly all
 * such labels a block of their own. */
static bool can_share_dispatch(Arena *arena, Value dispatch)
{
    Table seen = {0};
    size_t index;

    for (unsigned i = 0; i < LLVMGetNumSuccessors(dispatch); i++) {
        Block label = LLVMGetSuccessor(dispatch, i);

        if (index_find(&seen, label, &index) || predecessors_of(arena, label).count != 1 ||
            label == LLVMGetInstructionParent(dispatch))
            return false;
        index_add(arena, &seen, label, i);
    }
    return limits_allow_switches(function_of(dispatch));
}

static LeftReason find_limit(Arena *arena, Subject *subject)
{
    if (has_attribute(subject->function, "presplitcoroutine"))
        return LEFT_COROUTINE;
    if (!can_pass_on_arguments(subject->function))
        return LEFT_CONVENTION;
    EACH_BLOCK (block, subject->copy) {
        EACH_INSTRUCTION (instruction, block) {
            LeftReason reason = is_call(instruction) ? limit_of_call(arena, instruction) : LEFT_NOT;

            if (reason)
                return reason;
            if (LLVMIsAIndirectBrInst(instruction)) {
                if (subject->dispatch || !can_share_dispatch(arena, instruction))
                    return LEFT_LABELS;
                subject->dispatch = instruction;
            }
            subject->merged |=
                is_call(instruction) && !is_real_call(instruction) &&
                calls_any(instruction,
                          LIST("llvm.*returnaddress*", "llvm.frameaddress*", "llvm.sponentry*",
                               "llvm.eh.dwarf.cfa", "llvm.eh.return*", "llvm.eh.unwind.init",
                               "llvm.read_*register*"));
        }
    }
    return LEFT_NOT;
}

void limits_find(Arena *arena, Subject *subject)
{
    subject->mapped.left = find_limit(arena, subject);
    subject->merged |= subject->dispatch || subject->labels.count ||
                       LLVMIsFunctionVarArg(LLVMGlobalGetValueType(subject->function)) ||
                       has_attribute(subject->function, "returns_twice");
}

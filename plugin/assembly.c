/* What inline assembly allows. Compilers may copy any of it, yet where they happen not to, people
 * get away with names, tables and counters of the assembler's own. So only what is known to mean
 * the same twice is copied: instructions, data among them, and labels that are numbers or hold %=.
 */
#include "sampler.h"

#include <ctype.h>
#include <strings.h>

static const char blanks[] = " \t\r";

/* LLVM writes an operand as $0 or ${0:c}. */
static size_t word_length(const char *text)
{
    const char *at = text;

    while (isalnum((unsigned char)*at) || (unsigned char)*at > 127 || (*at && strchr("_.$\"", *at)))
        at += text_starts_with(at, "${") && strchr(at, '}') ? strcspn(at, "}") + 1 : 1;
    return (size_t)(at - text);
}

static const char *skip_comments(const char *at)
{
    for (at += strspn(at, blanks); text_starts_with(at, "/*") && strstr(at + 2, "*/");
         at += strspn(at, blanks))
        at = strstr(at + 2, "*/") + 2;
    return at;
}

static const char *next_statement(const char *at)
{
    while (*at && *at != '\n' && *at != ';') {
        const char *end = skip_comments(at);

        if (*at == '#' || text_starts_with(at, "//"))
            at += strcspn(at, "\n");
        else
            at = end == at ? at + 1 : end;
    }
    return *at ? at + 1 : at;
}

static const char *text_of_assembly(Arena *arena, Value call)
{
    size_t length;
    const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &length);

    return arena_text_n(arena, length ? text : "", length);
}

static void note_macros(Arena *arena, const char *text, Macros *macros)
{
    macros->unknown |= strcasestr(text, ".include") != NULL;
    for (const char *at = text; (at = strcasestr(at, ".macro"));) {
        at = skip_comments(at + strlen(".macro"));
        words_add(arena, &macros->names, arena_text_n(arena, at, word_length(at)));
    }
}

Macros assembly_find_macros(Arena *arena, LLVMModuleRef module)
{
    Macros macros = {0};
    size_t length;
    const char *text = LLVMGetModuleInlineAsm(module, &length);

    note_macros(arena, arena_text_n(arena, length ? text : "", length), &macros);
    EACH_FUNCTION (function, module)
        EACH_BLOCK (block, function)
            EACH_INSTRUCTION (call, block)
                if (is_assembly(call))
                    note_macros(arena, text_of_assembly(arena, call), &macros);
    return macros;
}

static bool may_repeat(const Macros *macros, const char *word)
{
    for (size_t i = 0; i < macros->names.count; i++)
        if (!strcasecmp(word, macros->names.items[i]))
            return false;
    if (*word != '.')
        return !macros->unknown || !*word;
    return text_matches(word, LIST(".byte", ".[248]byte", ".short", ".value", ".word", ".int",
                                   ".long", ".quad", ".ascii", ".asciz", ".fill", ".skip", ".space",
                                   ".zero", ".nops", ".*align*", ".cfi_*", ".*_syntax", ".code*",
                                   ".rept", ".irp*", ".endr", ".if*", ".else*", ".endif", ".err*"));
}

bool assembly_may_repeat(Arena *arena, const Macros *macros, Value call)
{
    for (const char *at = text_of_assembly(arena, call); *(at = skip_comments(at));) {
        const char *word = arena_text_n(arena, at, word_length(at));

        at = skip_comments(at + strlen(word));
        if (*at == ':') {
            if (word[strspn(word, "0123456789")] && !strstr(word, "${:uid}"))
                return false;
            at++;
        } else if (*at == '=' || !may_repeat(macros, word)) {
            return false;
        } else {
            at = next_statement(at);
        }
    }
    return true;
}

/* Inputs and indirect outputs take the call's arguments in order. */
bool assembly_awaits_constant(Arena *arena, Value call)
{
    size_t length;
    const char *at = LLVMGetInlineAsmConstraintString(LLVMGetCalledValue(call), &length);
    unsigned argument = 0;

    for (at = arena_text_n(arena, length ? at : "", length);
         *at && argument < LLVMGetNumArgOperands(call); at += length + (at[length] == ',')) {
        length = strcspn(at, ",");
        if (strspn(at, "inseZIJKLMNOW") == length &&
            !LLVMIsConstant(LLVMGetOperand(call, argument)))
            return true;
        argument += *at == '=' ? at[1] == '*' : *at != '~' && *at != '!';
    }
    return false;
}

#include "analysis/symbols.h"

#include "analysis/respell.h"
#include "base/characters.h"
#include "profile/namesakes.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* A mangled name can refer back to itself, and so grow exponentially. */
enum { LONGEST_READABLE = 64 * 1024, LONGEST_BRIEF = 100, DEEPEST_BRIEF = 3 };

typedef struct {
    Buffer text;
    jmp_buf too_long;
} Demangling;

static void add_piece(const char *piece, size_t size, void *context)
{
    Demangling *demangling = context;

    if (demangling->text.size + size > LONGEST_READABLE || demangling->text.exhausted)
        longjmp(demangling->too_long, 1);
    buffer_add(&demangling->text, piece, size);
}

/* Rust goes first, since its older names are also valid for C++. */
static bool demangle(const char *symbol, int options, Demangling *demangling)
{
    if (setjmp(demangling->too_long))
        return false;
    if (rust_demangle_callback(symbol, DMGL_PARAMS, add_piece, demangling))
        return true;
    demangling->text.size = 0;
    return cplus_demangle_v3_callback(symbol, options, add_piece, demangling);
}

const char *readable_name(Arena *arena, const char *name)
{
    const char *path = llvm_name_path(arena, name), *tag = tag_of_name(name);
    const char *symbol = name_without_tag(arena, path ? name + strlen(path) + 1 : name);
    Demangling demangling = {0};
    const char *readable = demangle(symbol, DMGL_PARAMS | DMGL_ANSI, &demangling)
                               ? buffer_into_text(&demangling.text, arena)
                               : arena_text(arena, symbol);

    buffer_free(&demangling.text);
    path = tag ? owner_path(arena, tag) : path;
    return path ? arena_format(arena, "%s (%s)", readable, path) : readable;
}

/* A lambda's name holds the parameters of the function around it. */
const char *symbol_stem(Arena *arena, const char *symbol)
{
    Demangling demangling = {0};
    Buffer stem = {0};

    if (demangle(symbol, DMGL_NO_OPTS, &demangling)) {
        for (size_t i = 0, depth = 0; i < demangling.text.size; i++) {
            depth += demangling.text.data[i] == '(';
            if (!depth)
                buffer_add(&stem, &demangling.text.data[i], 1);
            depth -= depth && demangling.text.data[i] == ')';
        }
        symbol = buffer_into_text(&stem, arena);
    }
    buffer_free(&demangling.text);
    return symbol;
}

/* Rust also puts a type in brackets before its method, and that is no argument. */
static bool opens_arguments(const char *name, const char *bracket)
{
    return bracket > name && (isalnum((unsigned char)bracket[-1]) || strchr("_:]", bracket[-1]));
}

/* NULL when the brackets do not pair up, as in operator<. */
static const char *cut_arguments(Arena *arena, const char *name, size_t deepest)
{
    Buffer out = {0};
    size_t depth = 0, plain = 0;

    for (const char *at = name; *at; at++) {
        bool opens = *at == '<' && (depth || opens_arguments(name, at));

        plain += *at == '<' && !opens;
        if (*at == '>' && at > name && at[-1] != '-')
            --*(depth ? &depth : &plain);
        if (depth <= deepest)
            buffer_add(&out, at, 1);
        if (opens && depth++ == deepest)
            buffer_text(&out, "...");
    }

    const char *cut = buffer_into_text(&out, arena);
    return depth || plain ? NULL : cut;
}

const char *brief_name(Arena *arena, const char *readable)
{
    const char *brief = readable;

    for (size_t depth = DEEPEST_BRIEF; brief && strlen(brief) > LONGEST_BRIEF && depth--;)
        brief = cut_arguments(arena, readable, depth);
    return text_on_one_line(arena, brief ? brief : readable);
}

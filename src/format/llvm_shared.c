#include "format/llvm_shared.h"

#include <inttypes.h>

bool llvm_refuse(const char *feature, Error *error)
{
    return FAIL(error,
                "this profile holds %s, which Hone does not read; "
                "collect one with `hone build --instrument` and `hone run`",
                feature);
}

bool llvm_read_flags(uint64_t version_word, Profile *profile, Error *error)
{
    static const struct {
        unsigned bit;
        const char *feature;
    } unsupported[] = {
        {55, "counters for loop entries"},
        {57, "context-sensitive counts"},
        {59, "counters that need debug information to be read"},
        {60, "coverage bytes instead of counts"},
        {61, "function entries only"},
        {62, "MemProf data"},
        {63, "temporal traces"},
    };

    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (version_word >> unsupported[i].bit & 1)
            return llvm_refuse(unsupported[i].feature, error);
    if ((version_word & ~(LLVM_FLAG_IR | LLVM_FLAG_ENTRY_FIRST)) >> 32)
        return llvm_refuse("flags of a newer LLVM", error);

    ProfileKind kind = version_word & LLVM_FLAG_IR ? PROFILE_LLVM_IR : PROFILE_LLVM_FRONT_END;
    if (profile->kind != PROFILE_EMPTY && profile->kind != kind)
        return FAIL(error, "the file mixes IR and front-end counts; build all parts the same way");
    profile->kind = kind;
    profile->entry_first = version_word & LLVM_FLAG_ENTRY_FIRST;
    return true;
}

static bool read_sites(Cursor *cursor, Arena *arena, Function *function)
{
    uint32_t kind, count;
    Bytes sizes;

    if (!cursor_u32(cursor, "a value kind", &kind) ||
        !cursor_u32(cursor, "a number of value sites", &count) ||
        !cursor_bytes(cursor, ((uint64_t)count + 7) / 8 * 8, "the value sites' sizes", &sizes))
        return false;
    if (kind == LLVM_VALUE_KINDS)
        return llvm_refuse("vtable profiles", cursor->error);
    if (kind > LLVM_VALUE_KINDS)
        return CURSOR_FAIL(cursor, "wanted a value kind from 0 to 2, found %" PRIu32, kind);

    ValueSite *sites = arena_alloc(arena, count, sizeof *sites);
    if (!sites)
        return FAIL_MEMORY(cursor->error);
    function->sites[kind] = (ValueSites){sites, count};
    for (size_t i = 0; i < count; i++) {
        sites[i].count = sizes.data[i];
        sites[i].items = arena_alloc(arena, sites[i].count, sizeof(ValueCount));
        if (!sites[i].items)
            return FAIL_MEMORY(cursor->error);
        for (size_t j = 0; j < sites[i].count; j++)
            if (!cursor_u64(cursor, "a value", &sites[i].items[j].value) ||
                !cursor_u64(cursor, "a value's count", &sites[i].items[j].count))
                return false;
    }
    return true;
}

bool llvm_read_values(Cursor *cursor, Arena *arena, Function *function)
{
    uint32_t size, kinds;
    Cursor block;

    if (!cursor_u32(cursor, "the size of value data", &size) ||
        !cursor_u32(cursor, "a number of value kinds", &kinds))
        return false;
    if (size < 8)
        return CURSOR_FAIL(cursor, "wanted value data of 8 bytes or more, found %" PRIu32, size);
    if (!cursor_take(cursor, size - 8, 1, "value data", &block))
        return false;
    while (kinds--)
        if (!read_sites(&block, arena, function))
            return false;
    return true;
}

size_t llvm_values_kept(const ValueSite *site)
{
    return site->count < LLVM_VALUES_PER_SITE ? site->count : LLVM_VALUES_PER_SITE;
}

void llvm_write_values(const Function *function, Buffer *out)
{
    size_t start = out->size, kinds = 0;

    buffer_zeros(out, 8);
    for (unsigned kind = 0; kind < LLVM_VALUE_KINDS; kind++) {
        const ValueSites *sites = &function->sites[kind];

        if (!sites->count)
            continue;
        kinds++;
        buffer_integer(out, kind, 4);
        buffer_integer(out, sites->count, 4);
        for (size_t i = 0; i < sites->count; i++)
            buffer_integer(out, llvm_values_kept(&sites->items[i]), 1);
        buffer_zeros(out, (8 - sites->count % 8) % 8);
        for (size_t i = 0; i < sites->count; i++)
            for (size_t j = 0; j < llvm_values_kept(&sites->items[i]); j++) {
                buffer_integer(out, sites->items[i].items[j].value, 8);
                buffer_integer(out, sites->items[i].items[j].count, 8);
            }
    }
    buffer_patch(out, start, out->size - start, 4);
    buffer_patch(out, start + 4, kinds, 4);
}

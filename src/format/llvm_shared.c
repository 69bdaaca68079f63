#include "format/llvm_shared.h"

#include <inttypes.h>

enum { BIT_IR = 56, BIT_DEBUG_CORRELATION = 59, BIT_MEMPROF = 62 };

static const struct {
    unsigned bit;
    Trait trait;
} trait_bits[] = {
    {55, TRAIT_LOOP_ENTRIES},  {57, TRAIT_CONTEXT_SENSITIVE}, {58, TRAIT_ENTRY_FIRST},
    {60, TRAIT_BYTE_COVERAGE}, {61, TRAIT_ENTRIES_ONLY},      {63, TRAIT_TEMPORAL},
};

bool llvm_check_version(const Cursor *cursor, const char *what, uint32_t version, uint32_t oldest,
                        uint32_t newest)
{
    return (version >= oldest && version <= newest) ||
           CURSOR_FAIL_AT(cursor, cursor->at - 8,
                          "wanted %s version %" PRIu32 " to %" PRIu32 ", found version %" PRIu32
                          ", which is %s; convert it with its own release's "
                          "`llvm-profdata merge --text`",
                          what, oldest, newest, version,
                          version > newest ? "newer than this Hone" : "too old");
}

bool llvm_read_flags(const Cursor *cursor, uint64_t version_word, Profile *head)
{
    size_t offset = cursor->at - 8;
    Profile flagged = {.kind =
                           version_word >> BIT_IR & 1 ? PROFILE_LLVM_IR : PROFILE_LLVM_FRONT_END};
    uint64_t unknown = version_word >> 32 << 32 & ~(UINT64_C(1) << BIT_IR);

    for (size_t i = 0; i < COUNT_OF(trait_bits); i++) {
        flagged.traits |= version_word >> trait_bits[i].bit & 1 ? trait_bits[i].trait : 0;
        unknown &= ~(UINT64_C(1) << trait_bits[i].bit);
    }
    if (unknown >> BIT_MEMPROF & 1)
        return CURSOR_FAIL_AT(cursor, offset,
                              "wanted counts, found MemProf data, which Hone does not read; "
                              "use the profile from before that was merged in");
    if (unknown >> BIT_DEBUG_CORRELATION & 1)
        return CURSOR_FAIL_AT(cursor, offset,
                              "wanted named counters, found ones that need the program's debug "
                              "information; convert it with `llvm-profdata merge --debug-info`");
    if (unknown)
        return CURSOR_FAIL_AT(cursor, offset,
                              "wanted known flags, found 0x%016" PRIx64
                              "; the file is damaged, or newer than this Hone",
                              unknown);
    if (!profile_compatible(head, "the first", &flagged, "this image", cursor->error)) {
        cursor->error->code = ERROR_FAILED;
        return FAIL_IN(cursor->error, "at offset %zu", offset);
    }
    head->kind = flagged.kind;
    head->traits |= flagged.traits;
    return true;
}

uint64_t llvm_flags(const Profile *profile, unsigned version)
{
    unsigned traits = profile->traits & ~(version < INDEXED_TRACES ? TRAIT_TEMPORAL : 0U);
    uint64_t flags = (uint64_t)(profile->kind == PROFILE_LLVM_IR) << BIT_IR;

    for (size_t i = 0; i < COUNT_OF(trait_bits); i++)
        if (traits & trait_bits[i].trait)
            flags |= UINT64_C(1) << trait_bits[i].bit;
    return flags;
}

static bool read_sites(Cursor *cursor, Batch *batch, FunctionKey *key)
{
    uint32_t kind, count;
    Bytes sizes;

    if (!cursor_u32(cursor, "a value kind", &kind))
        return false;
    if (kind >= LLVM_VALUE_KINDS || key->sites[kind])
        return CURSOR_FAIL_AT(cursor, cursor->at - 4,
                              "wanted a new value kind from 0 to 2, found %" PRIu32, kind);
    if (!cursor_u32(cursor, "a number of value sites", &count) ||
        !cursor_bytes(cursor, ((uint64_t)count + 7) / 8 * 8, "the value sites' sizes", &sizes))
        return false;
    key->sites[kind] = count;
    for (uint32_t site = 0; site < count; site++) {
        for (unsigned left = sizes.data[site]; left; left--) {
            ValueCount entry;

            if (!cursor_u64(cursor, "a value", &entry.value) ||
                !cursor_u64(cursor, "a value's count", &entry.count))
                return false;
            batch_value(batch, (ValueKind)kind, site, entry);
        }
    }
    return true;
}

bool llvm_read_values(Cursor *cursor, Batch *batch, FunctionKey *key)
{
    uint32_t size, kinds;
    Cursor block = {0};

    if (!cursor_u32(cursor, "the size of value data", &size) ||
        !cursor_u32(cursor, "a number of value kinds", &kinds))
        return false;
    if (size < 8 || size % 8 || kinds > LLVM_VALUE_KINDS)
        return CURSOR_FAIL_AT(cursor, cursor->at - 8,
                              "wanted value data in whole words and of up to 3 kinds, "
                              "found %" PRIu32 " bytes and %" PRIu32 " kinds",
                              size, kinds);
    if (!cursor_take(cursor, size - 8, 1, "value data", &block))
        return false;
    while (kinds--)
        if (!read_sites(&block, batch, key))
            return false;
    return !cursor_left(&block) ||
           CURSOR_FAIL(&block, "wanted the end of the value data, found %zu more bytes",
                       cursor_left(&block));
}

size_t llvm_values_kept(const ValueSite *site)
{
    return site->count < LLVM_VALUES_PER_SITE ? site->count : LLVM_VALUES_PER_SITE;
}

unsigned llvm_value_kinds(unsigned version)
{
    return version >= INDEXED_VTABLES ? LLVM_VALUE_KINDS : VALUES_VTABLE;
}

Counters llvm_bitmap(const Profile *profile, const Function *function, unsigned version)
{
    unsigned least = profile->dialect == INDEXED_BITMAPS ? INDEXED_BITMAPS : INDEXED_VTABLES;

    return version >= least ? function->counters[COUNTERS_CONDITIONS] : (Counters){0};
}

void llvm_write_values(const Function *function, unsigned version, Buffer *out)
{
    size_t start = out->size, kinds = 0;

    buffer_integer(out, 0, 8);
    for (unsigned kind = 0; kind < llvm_value_kinds(version); kind++) {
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

bool llvm_read_binary_ids(Cursor section, Profile *head)
{
    while (cursor_left(&section)) {
        uint64_t size;
        Bytes id;

        if (!cursor_u64(&section, "the size of a binary id", &size))
            return false;
        if (!size || size > LLVM_MOST_BINARY_ID_BYTES)
            return CURSOR_FAIL_AT(&section, section.at - 8,
                                  "wanted a binary id of 1 to %d bytes, found one of %" PRIu64,
                                  LLVM_MOST_BINARY_ID_BYTES, size);
        /* The first runtimes that wrote an id did not pad it. */
        if (!cursor_bytes(&section, size, "a binary id", &id) ||
            (cursor_left(&section) && !cursor_skip(&section, -size % 8, "padding")))
            return false;
        profile_add_binary_id(head, id);
    }
    return true;
}

void llvm_write_binary_ids(const Profile *profile, Buffer *out)
{
    for (size_t i = 0; i < profile->binary_ids.count; i++) {
        Bytes id = profile->binary_ids.items[i];

        buffer_integer(out, id.size, 8);
        buffer_add(out, id.data, id.size);
        buffer_zeros(out, -id.size % 8);
    }
}

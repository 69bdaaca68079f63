/* Text profiles: ":flag" lines, then for each function its name, hash, number of counters and
 * counters, a line each, and then perhaps its value sites. Lines that start with '#' are comments;
 * Hone keeps the provenance in one. */
#include "format/llvm.h"

#include "base/digest.h"
#include "base/json.h"
#include "format/llvm_shared.h"
#include "format/provenance.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char byte_order_mark[3] = "\xef\xbb\xbf";
static const char provenance_comment[] = "# hone: ";
static const char unknown_target[] = "** External Symbol **";

typedef struct {
    Arena arena;
    Cursor rest;
    const char *line; /* the next with content, or NULL at the end */
    size_t number;
    const char *provenance;
} Lines;

#define LINE_FAIL(lines, wanted)                                                                   \
    FAIL((lines)->rest.error, "line %zu: wanted %s, found %.80s", (lines)->number, wanted,         \
         (lines)->line ? (lines)->line : "the end of the file")

bool llvm_text_recognize(Bytes bytes)
{
    for (size_t i = 0; i < bytes.size && i < 1024; i++)
        if (bytes.data[i] < ' ' && !isspace(bytes.data[i]))
            return false;
    return bytes.size;
}

static void advance(Lines *lines)
{
    for (lines->line = NULL; !lines->line && cursor_left(&lines->rest);) {
        const char *start = (const char *)lines->rest.data + lines->rest.at, *end = start;
        const char *limit = start + cursor_left(&lines->rest);

        while (end < limit && *end != '\n' && *end != '\r')
            end++;
        lines->rest.at += (size_t)(end - start) + (end < limit) +
                          (end + 1 < limit && end[0] == '\r' && end[1] == '\n');
        lines->number++;
        while (start < end && isspace((unsigned char)*start))
            start++;
        while (start < end && isspace((unsigned char)end[-1]))
            end--;

        const char *line = arena_text_n(&lines->arena, start, (size_t)(end - start));
        if (text_starts_with(line, provenance_comment))
            lines->provenance = line + strlen(provenance_comment);
        else if (*line && *line != '#')
            lines->line = line;
    }
}

static bool parse_number(const char *text, uint64_t *value)
{
    char *end;

    if (!text || !isdigit((unsigned char)*text))
        return false;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return !errno && !*end;
}

static bool read_number(Lines *lines, const char *wanted, uint64_t *value)
{
    if (!parse_number(lines->line, value))
        return LINE_FAIL(lines, wanted);
    advance(lines);
    return true;
}

/* Reads how many items follow and makes room for them. Each needs a line of the file. */
static void *read_length(Lines *lines, const char *wanted, size_t size, size_t *count)
{
    uint64_t length;

    if (!parse_number(lines->line, &length) || length > cursor_left(&lines->rest)) {
        (void)LINE_FAIL(lines, wanted);
        return NULL;
    }
    advance(lines);
    *count = length;

    void *items = arena_alloc(&lines->arena, length, size);
    return arena_check(&lines->arena, lines->rest.error) ? items : NULL;
}

static bool read_value(Lines *lines, uint64_t kind, ValueCount *entry)
{
    const char *colon = lines->line ? strrchr(lines->line, ':') : NULL;

    if (!colon || !parse_number(colon + 1, &entry->count))
        return LINE_FAIL(lines, "VALUE:COUNT");

    const char *value = arena_text_n(&lines->arena, lines->line, (size_t)(colon - lines->line));
    if (kind == VALUES_CALL_TARGET)
        entry->value = text_equal(value, unknown_target) ? 0 : digest_name(value);
    else if (!parse_number(value, &entry->value))
        return LINE_FAIL(lines, "SIZE:COUNT");
    advance(lines);
    return true;
}

static bool read_sites(Lines *lines, Function *function)
{
    uint64_t kind;

    if (!parse_number(lines->line, &kind) || kind > LLVM_VALUE_KINDS)
        return LINE_FAIL(lines, "a value kind from 0 to 2");
    if (kind == LLVM_VALUE_KINDS)
        return llvm_refuse("vtable profiles", lines->rest.error);
    advance(lines);

    ValueSites *sites = &function->sites[kind];
    sites->items = read_length(lines, "a number of value sites", sizeof(ValueSite), &sites->count);
    for (size_t i = 0; sites->items && i < sites->count; i++) {
        ValueSite *site = &sites->items[i];

        site->items = read_length(lines, "a number of values", sizeof(ValueCount), &site->count);
        if (!site->items)
            return false;
        for (size_t j = 0; j < site->count; j++)
            if (!read_value(lines, kind, &site->items[j]))
                return false;
    }
    return sites->items;
}

static bool read_function(Lines *lines, Profile *profile)
{
    Function function = {.name = lines->line, .id = digest_name(lines->line)};
    Counters *flow = &function.counters[COUNTERS_FLOW];
    uint64_t kinds;

    advance(lines);
    if (!read_number(lines, "a function's hash", &function.hash))
        return false;
    flow->items = read_length(lines, "a number of counters", sizeof(uint64_t), &flow->count);
    if (!flow->items)
        return false;
    for (size_t i = 0; i < flow->count; i++)
        if (!read_number(lines, "a count", &flow->items[i]))
            return false;
    if (lines->line && *lines->line == '$')
        return llvm_refuse("MC/DC bitmaps", lines->rest.error);
    if (parse_number(lines->line, &kinds)) {
        advance(lines);
        while (kinds--)
            if (!read_sites(lines, &function))
                return false;
    }
    return profile_add_function(profile, &function, lines->rest.error);
}

static bool read_flags(Lines *lines, Profile *profile)
{
    uint64_t flags = 0;

    for (; lines->line && *lines->line == ':'; advance(lines)) {
        if (strcasecmp(lines->line, ":ir") == 0)
            flags |= LLVM_FLAG_IR;
        else if (strcasecmp(lines->line, ":entry_first") == 0)
            flags |= LLVM_FLAG_ENTRY_FIRST;
        else if (strcasecmp(lines->line, ":not_entry_first") == 0)
            flags &= ~LLVM_FLAG_ENTRY_FIRST;
        else if (strcasecmp(lines->line, ":fe") != 0)
            return llvm_refuse(arena_format(&lines->arena, "data marked %.80s", lines->line),
                               lines->rest.error);
    }
    return llvm_read_flags(flags, profile, lines->rest.error);
}

bool llvm_text_read(Bytes bytes, Profile *profile, Error *error)
{
    Lines lines = {.rest = cursor_over(bytes, error)};

    if (bytes_start_with(bytes, byte_order_mark, sizeof byte_order_mark))
        lines.rest.at = sizeof byte_order_mark;
    advance(&lines);

    bool ok = read_flags(&lines, profile);
    while (ok && lines.line)
        ok = read_function(&lines, profile);
    ok = ok && arena_check(&lines.arena, error) &&
         (!lines.provenance || provenance_read(bytes_of_text(lines.provenance), profile, error));
    arena_free(&lines.arena);
    return ok;
}

static void write_site(const Profile *profile, unsigned kind, const ValueSite *site, Buffer *out)
{
    buffer_format(out, "%zu\n", llvm_values_kept(site));
    for (size_t i = 0; i < llvm_values_kept(site); i++) {
        if (kind == VALUES_CALL_TARGET) {
            size_t probe = 0;
            const Function *target = profile_next_version(profile, 0, site->items[i].value, &probe);

            buffer_text(out, target ? target->name : unknown_target);
        } else {
            buffer_format(out, "%" PRIu64, site->items[i].value);
        }
        buffer_format(out, ":%" PRIu64 "\n", site->items[i].count);
    }
}

static void write_function(const Profile *profile, const Function *function, Buffer *out)
{
    const Counters *flow = &function->counters[COUNTERS_FLOW];
    unsigned kinds = 0;

    buffer_format(out, "%s\n# Func Hash:\n%" PRIu64 "\n# Num Counters:\n%zu\n# Counter Values:\n",
                  function->name, function->hash, flow->count);
    for (size_t i = 0; i < flow->count; i++)
        buffer_format(out, "%" PRIu64 "\n", flow->items[i]);
    for (unsigned kind = 0; kind < LLVM_VALUE_KINDS; kind++)
        kinds += function->sites[kind].count > 0;
    if (kinds)
        buffer_format(out, "# Num Value Kinds:\n%u\n", kinds);
    for (unsigned kind = 0; kind < LLVM_VALUE_KINDS; kind++) {
        const ValueSites *sites = &function->sites[kind];

        if (sites->count)
            buffer_format(out, "# ValueKind = %s:\n%u\n# NumValueSites:\n%zu\n",
                          kind == VALUES_CALL_TARGET ? "IPVK_IndirectCallTarget" : "IPVK_MemOPSize",
                          kind, sites->count);
        for (size_t i = 0; i < sites->count; i++)
            write_site(profile, kind, &sites->items[i], out);
    }
    buffer_text(out, "\n");
}

bool llvm_text_write(const Profile *profile, Buffer *out, Error *error)
{
    Arena scratch = {0};

    buffer_text(out, profile->kind == PROFILE_LLVM_IR ? ":ir\n" : ":fe\n");
    if (profile->entry_first)
        buffer_text(out, ":entry_first\n");
    if (profile->provenance.compiler)
        buffer_format(out, "%s%s\n", provenance_comment,
                      json_encode(&scratch, provenance_to_json(&profile->provenance)));
    for (size_t i = 0; i < profile->functions.count; i++)
        write_function(profile, &profile->functions.items[i], out);

    bool ok = !scratch.exhausted && !out->exhausted;
    arena_free(&scratch);
    return ok || FAIL_MEMORY(error);
}

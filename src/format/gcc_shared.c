#include "format/gcc_shared.h"

#include "base/text.h"
#include "format/gcc.h"

#include <limits.h>
#include <string.h>

enum { OLDEST_RELEASE = 11, NEWEST_RELEASE = 16 };

uint32_t gcc_version_with_minor(uint32_t version, int minor)
{
    return (version & 0xffff00ff) | (uint32_t)('0' + minor) << 8;
}

uint64_t gcc_steady_alignment(uint64_t addresses)
{
    /* Linux moves the stack by any multiple of this. */
    const uint64_t bits = addresses | 16;

    return addresses ? bits & -bits : 0;
}

size_t gcc_length_unit(uint32_t version)
{
    return gcc_version_major(version) < 12 ? 4 : 1;
}

bool gcc_has_checksum(uint32_t version)
{
    return gcc_version_major(version) >= 12;
}

bool gcc_check_version(const Cursor *cursor, uint32_t version)
{
    int release = gcc_version_major(version);

    if (release < OLDEST_RELEASE || release > NEWEST_RELEASE)
        return CURSOR_FAIL_AT(cursor, cursor->at - 4,
                              "wanted a file of GCC %d to %d, found one of GCC %d%s",
                              OLDEST_RELEASE, NEWEST_RELEASE, release,
                              release > NEWEST_RELEASE ? "; upgrade Hone" : "");
    return true;
}

bool gcc_read_header(Cursor *cursor, const char magic[4], GccHeader *header)
{
    Bytes start;

    *header = (GccHeader){0};
    if (!cursor_bytes(cursor, 4, "the magic number", &start) ||
        !cursor_u32(cursor, "the version", &header->version))
        return false;
    if (!bytes_start_with(start, magic, 4))
        return CURSOR_FAIL_AT(cursor, 0, "wanted GCC's magic number %.4s, found other bytes",
                              magic);
    return gcc_check_version(cursor, header->version) &&
           cursor_u32(cursor, "the stamp", &header->stamp) &&
           (!gcc_has_checksum(header->version) ||
            cursor_u32(cursor, "the checksum", &header->checksum));
}

bool gcc_read_record(Cursor *cursor, uint32_t version, GccRecord *record)
{
    uint32_t length;

    *record = (GccRecord){0};
    if (!cursor_u32(cursor, "a record's tag", &record->tag))
        return false;
    if (!record->tag)
        return true;
    if (!cursor_u32(cursor, "a record's length", &length))
        return false;
    if (length > INT32_MAX) {
        record->zero_bytes = (size_t)-length * gcc_length_unit(version);
        length = 0;
    }
    return cursor_take(cursor, length, gcc_length_unit(version), "a record", &record->data);
}

static const char *replace_in_path(Arena *arena, const char *path, const char *separator,
                                   const char *new_separator, const char *up, const char *new_up)
{
    Buffer out = {0};

    while (*path) {
        size_t length = strcspn(path, separator);

        if (length == strlen(up) && strncmp(path, up, length) == 0)
            buffer_text(&out, new_up);
        else
            buffer_add(&out, path, length);
        path += length;
        if (*path) {
            buffer_text(&out, new_separator);
            path++;
        }
    }
    return buffer_into_text(&out, arena);
}

const char *gcc_mangle(Arena *arena, const char *path)
{
    return replace_in_path(arena, path, "/", "#", "..", "^");
}

const char *gcc_unmangle(Arena *arena, const char *name)
{
    return replace_in_path(arena, name, "#", "/", "^", "..");
}

const char *gcc_stock_name(Arena *arena, const UnitPaths *paths, const char *counts_path)
{
    const char *name = counts_path, *below_root = counts_path + strspn(counts_path, "/");

    if (paths->source && *paths->stem == '/')
        return below_root;
    if (paths->source)
        name = arena_format(arena, "%s/%s" GCDA_SUFFIX, paths->directory, paths->stem);
    name = gcc_mangle(arena, name);
    return strlen(name) <= NAME_MAX ? name : below_root;
}

const char *gcc_companion(Arena *arena, const char *gcda_path, const char *suffix)
{
    size_t length = strlen(gcda_path);

    if (text_ends_with(gcda_path, GCDA_SUFFIX))
        length -= strlen(GCDA_SUFFIX);
    return arena_format(arena, "%.*s%s", (int)length, gcda_path, suffix);
}

static size_t first_of_unit(const Profile *profile, size_t unit)
{
    size_t low = 0, high = profile->functions.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (profile->functions.items[middle].unit < unit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

FunctionRange gcc_unit_functions(const Profile *profile, size_t unit)
{
    size_t first = first_of_unit(profile, unit), count = first_of_unit(profile, unit + 1) - first;

    return (FunctionRange){count ? &profile->functions.items[first] : NULL, count};
}

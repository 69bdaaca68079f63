/* Hone's note in an LLVM profile, which LLVM's own readers never reach. */
#include "format/llvm_shared.h"

#include "base/file.h"
#include "format/llvm_indexed.h"
#include "format/llvm_text.h"
#include "format/provenance.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool dialect_matters(const Profile *profile)
{
    Profile unknown = *profile;

    unknown.dialect = 0;
    return profile->dialect && llvm_least_version(&unknown) != llvm_least_version(profile);
}

const char *llvm_write_note(Arena *arena, const Profile *profile, unsigned version)
{
    json_t *note = profile->provenance.compiler ? provenance_to_json(&profile->provenance)
                                                : json_pack("{si}", "version", 1);
    Words ids = {0};
    bool failed = !sampling_into_json(&profile->sampling, note);

    for (size_t i = 0; version < INDEXED_BINARY_IDS && i < profile->binary_ids.count; i++)
        words_add(arena, &ids, bytes_as_hex(arena, profile->binary_ids.items[i]));
    ingredients_into_json(arena, &profile->ingredients, 0, 1, note);
    if (ids.count)
        failed |= json_object_set_new(note, "binary_ids", json_words(&ids));
    if (!version && profile->traits & TRAIT_ENTRIES_ONLY)
        failed |= json_object_set_new(note, "entries_only", json_true());
    if (!version && dialect_matters(profile))
        failed |= json_object_set_new(note, "dialect", json_integer(profile->dialect));
    arena->exhausted |= failed;
    if (json_object_size(note) != 1)
        return json_encode(arena, note);
    json_decref(note);
    return NULL;
}

static bool read_binary_id(const char *hex, Profile *head, Error *error)
{
    size_t size = strlen(hex) / 2;
    uint8_t *id = arena_alloc(&head->arena, size, 1);

    if (!id)
        return FAIL_MEMORY(error);
    if (!size || size > LLVM_MOST_BINARY_ID_BYTES || strlen(hex) % 2 ||
        hex[strspn(hex, "0123456789abcdef")])
        return FAIL(error, "wanted a binary id in hexadecimal, found %.80s", hex);
    for (size_t i = 0; i < size; i++)
        id[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    profile_add_binary_id(head, (Bytes){id, size});
    return true;
}

bool llvm_read_note(Bytes note, Profile *head, Error *error)
{
    json_t *json = json_decode(note, error);
    Words ids = json_get_words(&head->arena, json, "binary_ids");
    int64_t dialect = json_get_integer(json, "dialect");
    bool ok = json && ingredients_from_json(&head->arena, json, &head->ingredients, error);

    head->provenance = provenance_from_json(&head->arena, json);
    head->sampling = sampling_from_json(json);
    if (json_get_flag(json, "entries_only"))
        head->traits |= TRAIT_ENTRIES_ONLY;
    if (dialect > 0 && dialect <= INDEXED_NEWEST)
        head->dialect = (unsigned)dialect;
    for (size_t i = 0; ok && i < ids.count; i++)
        ok = read_binary_id(ids.items[i], head, error);
    json_decref(json);
    return ok || FAIL_IN(error, "in Hone's note");
}

/* An indexed file ends in the note, its size and a mark. */
static Bytes find_indexed_note(Arena *arena, const char *path)
{
    uint8_t tail[16], *note = NULL;
    uint64_t size = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return (Bytes){0};

    off_t end = lseek(descriptor, -(off_t)sizeof tail, SEEK_END);
    Cursor cursor = cursor_over((Bytes){tail, sizeof tail}, &(Error){0});
    bool found = end > 0 && read(descriptor, tail, sizeof tail) == sizeof tail &&
                 memcmp(tail + 8, INDEXED_NOTE_MARK, 8) == 0 &&
                 cursor_u64(&cursor, "the note's size", &size) && size <= (uint64_t)end;

    note = found ? arena_alloc(arena, size, 1) : NULL;
    found = note && pread(descriptor, note, size, end - (off_t)size) == (ssize_t)size;
    close(descriptor);
    return found ? (Bytes){note, size} : (Bytes){0};
}

static Bytes find_text_note(Bytes text)
{
    const char *line = strstr((const char *)text.data, TEXT_NOTE_START "{");
    const char *note = line ? line + strlen(TEXT_NOTE_START) : "";

    return (Bytes){(const uint8_t *)note, strcspn(note, "\n")};
}

bool llvm_load_note(const char *path, Bytes start, Profile *head, Error *error)
{
    Bytes note = {0}, text;

    if (llvm_indexed_recognize(start))
        note = find_indexed_note(&head->arena, path);
    else if (llvm_text_recognize(start) && file_read(&head->arena, path, &text, error))
        note = find_text_note(text);
    return !note.size || llvm_read_note(note, head, error);
}

#include "base/json.h"

#include "base/characters.h"
#include "base/file.h"

#include <stdlib.h>
#include <string.h>

/* U+EF80 to U+EFFF. */
static bool is_escape(const uint8_t *at)
{
    return at[0] == 0xee && (at[1] == 0xbe || at[1] == 0xbf);
}

json_t *json_text(const char *text)
{
    Buffer safe = {0};

    if (!text)
        return json_null();
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        size_t length = is_escape(at) ? 0 : character_length(at);

        if (length)
            buffer_add(&safe, at, length);
        else
            buffer_add(&safe, (uint8_t[]){0xee, 0xbc | *at >> 6, 0x80 | (*at & 0x3f)}, 3);
        at += length ? length : 1;
    }

    json_t *value =
        safe.exhausted ? NULL : json_stringn(safe.size ? (char *)safe.data : "", safe.size);
    buffer_free(&safe);
    return value;
}

json_t *json_words(const Words *words)
{
    json_t *array = json_array();

    for (size_t i = 0; i < words->count; i++)
        json_array_append_new(array, json_text(words->items[i]));
    return array;
}

const char *json_to_text(Arena *arena, const json_t *value)
{
    const uint8_t *at = (const uint8_t *)json_string_value(value);

    if (!at)
        return NULL;

    uint8_t *text = arena_alloc(arena, json_string_length(value) + 1, 1);
    if (!text)
        return "";
    for (uint8_t *out = text; *at; out++) {
        *out = is_escape(at) ? (uint8_t)(at[1] << 6 | (at[2] & 0x3f)) : *at;
        at += is_escape(at) ? 3 : 1;
    }
    return (const char *)text;
}

const char *json_get_text(Arena *arena, const json_t *object, const char *key)
{
    const char *text = json_to_text(arena, json_object_get(object, key));

    return text ? text : "";
}

Words json_get_words(Arena *arena, const json_t *object, const char *key)
{
    const json_t *array = json_object_get(object, key);
    Words words = {0};

    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            words_add(arena, &words, json_to_text(arena, json_array_get(array, i)));
    return words;
}

int64_t json_get_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

uint64_t json_number_at(const json_t *array, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(array, index));
}

bool json_get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

const char *json_encode(Arena *arena, json_t *value)
{
    char *dumped = value ? json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(9)) : NULL;

    arena->exhausted |= !dumped;

    const char *text = arena_text(arena, dumped ? dumped : "");
    free(dumped);
    json_decref(value);
    return text;
}

static bool put_file(bool (*put)(const char *, Bytes, Error *), const char *path, json_t *value,
                     Error *error)
{
    Arena arena = {0};
    const char *text = json_encode(&arena, value);
    bool ok = arena_check(&arena, error) && put(path, bytes_of_text(text), error);

    arena_free(&arena);
    return ok;
}

bool json_write_file(const char *path, json_t *value, Error *error)
{
    return put_file(file_write, path, value, error);
}

bool json_save_file(const char *path, json_t *value, Error *error)
{
    return put_file(file_save, path, value, error);
}

json_t *json_decode(Bytes bytes, Error *error)
{
    json_error_t problem;
    json_t *value = json_loadb((const char *)bytes.data, bytes.size, 0, &problem);

    if (!value)
        error_set(error, ERROR_FAILED, "at offset %d: wanted JSON: %s", problem.position,
                  problem.text);
    return value;
}

json_t *json_read_file(const char *path, Error *error)
{
    Arena arena = {0};
    json_t *value = NULL;
    Bytes bytes;

    if (file_read(&arena, path, &bytes, error)) {
        value = json_decode(bytes, error);
        if (!value)
            error_prefix(error, "%s", path);
    }
    arena_free(&arena);
    return value;
}

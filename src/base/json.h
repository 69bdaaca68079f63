/* Jansson, made safe for paths and symbols, which need not be UTF-8: a stray byte B travels as
 * the private-use character U+EF00+B and comes back as itself. */
#ifndef HONE_BASE_JSON_H
#define HONE_BASE_JSON_H

#include "base/buffer.h"
#include "base/text.h"

#include <jansson.h>

/* JSON null for NULL. */
json_t *json_text(const char *text);
json_t *json_words(const Words *words);
/* NULL unless the value is a string. */
const char *json_to_text(Arena *arena, const json_t *value);
/* "" unless the member is a string. */
const char *json_get_text(Arena *arena, const json_t *object, const char *key);
Words json_get_words(Arena *arena, const json_t *object, const char *key);
/* 0 or false unless the member has that type. */
int64_t json_get_integer(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
uint64_t json_number_at(const json_t *array, size_t index);

/* These take over the reference to `value`; NULL stands for exhausted memory. */
const char *json_encode(Arena *arena, json_t *value);
bool json_write_file(const char *path, json_t *value, Error *error);
/* For a file that users keep; see file_save(). */
bool json_save_file(const char *path, json_t *value, Error *error);

/* The caller releases the result with json_decref(). NULL on failure. */
json_t *json_decode(Bytes bytes, Error *error);
json_t *json_read_file(const char *path, Error *error);

#endif

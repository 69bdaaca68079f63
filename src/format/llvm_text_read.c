#include "format/llvm_text.h"

#include "base/digest.h"
#include "base/lines.h"

#include <string.h>
#include <strings.h>

typedef struct {
    Batch *batch;
    Error *error;
    Lines lines;
    size_t size;
    Bytes line; /* the next with content; empty at the end */
    size_t line_offset;
    Bytes note;
    size_t note_number;
} Reader;

static bool is_control(uint8_t byte)
{
    return byte < ' ' && (byte < '\t' || byte > '\r');
}

bool llvm_text_recognize(Bytes bytes)
{
    for (size_t i = 0; !lines_are_utf16(bytes) && i < bytes.size && i < 1024; i++)
        if (is_control(bytes.data[i]))
            return false;
    return bytes.size;
}

static bool refuse_line(const Reader *reader, const char *wanted)
{
    Bytes found = reader->line.size ? reader->line : bytes_of_text("the end of the file");

    return FAIL(reader->error, "line %zu, at offset %zu: wanted %s, found %.*s",
                reader->lines.number, reader->line_offset, wanted,
                found.size < 80 ? (int)found.size : 80, (const char *)found.data);
}

static void advance(Reader *reader)
{
    size_t start = strlen(TEXT_NOTE_START);
    Bytes line;

    reader->line = (Bytes){0};
    while (!reader->line.size) {
        reader->line_offset = reader->size - reader->lines.rest.size;
        if (!lines_next(&reader->lines, &line))
            return;
        if (bytes_start_with(line, TEXT_NOTE_START "{", start + 1)) {
            reader->note = (Bytes){line.data + start, line.size - start};
            reader->note_number = reader->lines.number;
        } else if (!bytes_start_with(line, "#", 1)) {
            reader->line = line;
        }
    }
}

bool text_parse_number(Bytes text, uint64_t *value)
{
    bool hex = text.size > 2 && text.data[0] == '0' && (text.data[1] | ' ') == 'x';
    unsigned base = hex ? 16 : 10;

    *value = 0;
    for (size_t i = hex ? 2 : 0; i < text.size; i++) {
        unsigned byte = text.data[i], letter = (byte | ' ') - 'a';
        unsigned digit = byte - '0' < 10 ? byte - '0' : letter < 6 ? letter + 10 : base;

        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return text.size;
}

static bool read_number(Reader *reader, const char *wanted, uint64_t least, uint64_t most,
                        uint64_t *value)
{
    if (!text_parse_number(reader->line, value) || *value < least || *value > most)
        return refuse_line(reader, wanted);
    advance(reader);
    return true;
}

/* Reads how many items follow. Each needs a line of the file. */
static bool read_length(Reader *reader, const char *wanted, uint64_t least, uint32_t *count)
{
    uint64_t length, left = reader->lines.rest.size;

    if (text_parse_number(reader->line, &length) && length > left)
        return refuse_line(reader, arena_format(&reader->batch->head.arena,
                                                "%s that the rest of the file can hold", wanted));
    if (!read_number(reader, wanted, least, LLVM_MOST_COUNTERS, &length))
        return false;
    *count = (uint32_t)length;
    return true;
}

static bool read_counters(Reader *reader, uint32_t count, const char *wanted, uint64_t most)
{
    uint64_t *counts = batch_counts(reader->batch, count);

    if (!counts)
        return FAIL_MEMORY(reader->error);
    for (size_t i = 0; i < count; i++)
        if (!read_number(reader, wanted, 0, most, &counts[i]))
            return false;
    return true;
}

static bool is_name(Bytes name)
{
    return name.size && !memchr(name.data, 0, name.size) && !memchr(name.data, 1, name.size);
}

static uint64_t add_symbol(Reader *reader, Bytes name, bool is_vtable)
{
    Profile *head = &reader->batch->head;
    uint64_t id = digest_64(name);

    profile_add_symbol(
        head,
        (Symbol){id, arena_text_n(&head->arena, (const char *)name.data, name.size), is_vtable});
    return id;
}

static bool read_value(Reader *reader, ValueKind kind, uint32_t site)
{
    Bytes line = reader->line;
    const uint8_t *colon = line.size ? memrchr(line.data, ':', line.size) : NULL;
    const char *wanted = kind == VALUES_MEMOP_SIZE ? "SIZE:COUNT" : "NAME:COUNT";
    ValueCount entry = {0};

    if (!colon)
        return refuse_line(reader, wanted);

    size_t split = (size_t)(colon - line.data);
    Bytes value = bytes_trim((Bytes){line.data, split});
    if (!text_parse_number(bytes_trim((Bytes){colon + 1, line.size - split - 1}), &entry.count) ||
        !(kind == VALUES_MEMOP_SIZE ? text_parse_number(value, &entry.value) : is_name(value)))
        return refuse_line(reader, wanted);
    if (kind != VALUES_MEMOP_SIZE && bytes_compare(value, bytes_of_text(TEXT_UNKNOWN_TARGET)))
        entry.value = add_symbol(reader, value, kind == VALUES_VTABLE);
    batch_value(reader->batch, kind, site, entry);
    advance(reader);
    return true;
}

static bool read_sites(Reader *reader, FunctionKey *key)
{
    uint64_t kind;
    uint32_t count;

    if (!text_parse_number(reader->line, &kind) || kind >= LLVM_VALUE_KINDS || key->sites[kind])
        return refuse_line(reader, "a new value kind from 0 to 2");
    advance(reader);
    if (!read_length(reader, "a number of value sites", 0, &key->sites[kind]))
        return false;
    for (uint32_t site = 0; site < key->sites[kind]; site++) {
        if (!read_length(reader, "a number of values", 0, &count))
            return false;
        while (count--)
            if (!read_value(reader, (ValueKind)kind, site))
                return false;
    }
    return true;
}

static bool read_bitmap(Reader *reader, FunctionKey *key)
{
    uint32_t *size = &key->counters[COUNTERS_CONDITIONS];

    if (!bytes_start_with(reader->line, "$", 1))
        return true;

    /* A name may start with '$' too. */
    Bytes number = bytes_trim((Bytes){reader->line.data + 1, reader->line.size - 1});
    if (!text_parse_number(number, &(uint64_t){0}))
        return true;
    reader->line = number;
    return read_length(reader, "a bitmap's size", 0, size) &&
           read_counters(reader, *size, "a byte of a bitmap", UINT8_MAX);
}

static bool read_function(Reader *reader)
{
    Bytes name = reader->line;
    FunctionKey key = {.id = digest_64(name)};
    uint64_t kinds = 0;

    if (!is_name(name))
        return refuse_line(reader, "a function's name");
    advance(reader);
    if (!read_number(reader, "a function's hash", 0, UINT64_MAX, &key.hash) ||
        !read_length(reader, "a number of counters", 1, &key.counters[COUNTERS_FLOW]) ||
        !read_counters(reader, key.counters[COUNTERS_FLOW], "a count", UINT64_MAX) ||
        !read_bitmap(reader, &key))
        return false;
    if (text_parse_number(reader->line, &(uint64_t){0}) &&
        !read_number(reader, "the next function, or 1 to 3 value kinds", 1, LLVM_VALUE_KINDS,
                     &kinds))
        return false;
    while (kinds--)
        if (!read_sites(reader, &key))
            return false;
    return batch_keep(reader->batch, &key, name, reader->error);
}

static bool read_trace(Reader *reader)
{
    Profile *head = &reader->batch->head;
    ARRAY(uint64_t) ids = {0};
    uint64_t weight;

    if (!read_number(reader, "a trace's weight", 0, UINT64_MAX, &weight))
        return false;
    if (!is_name(reader->line))
        return refuse_line(reader, "a trace");
    for (Bytes rest = reader->line; rest.size;) {
        const uint8_t *comma = memchr(rest.data, ',', rest.size);
        size_t length = comma ? (size_t)(comma - rest.data) : rest.size;
        Bytes name = bytes_trim((Bytes){rest.data, length});
        uint64_t *id = name.size ? ARRAY_ADD(&head->arena, &ids) : NULL;

        if (id)
            *id = add_symbol(reader, name, false);
        length += comma != NULL;
        rest = (Bytes){rest.data + length, rest.size - length};
    }
    advance(reader);

    Trace *trace = ARRAY_ADD(&head->arena, &head->traces);
    if (trace)
        *trace = (Trace){weight, {ids.items, ids.count}};
    return trace || FAIL_MEMORY(reader->error);
}

static bool read_traces(Reader *reader)
{
    uint32_t count;

    if (!read_length(reader, "a number of traces", 0, &count) ||
        !read_number(reader, "the number of traces seen", 0, UINT64_MAX,
                     &reader->batch->head.traces_seen))
        return false;
    while (count--)
        if (!read_trace(reader))
            return false;
    return true;
}

static bool line_is(const Reader *reader, const char *flag)
{
    return reader->line.size == strlen(flag) &&
           strncasecmp((const char *)reader->line.data, flag, reader->line.size) == 0;
}

static bool read_flag(Reader *reader, Profile *head)
{
    unsigned trait = 0;

    for (size_t i = 0; i < COUNT_OF(text_flags); i++)
        trait |= line_is(reader, text_flags[i].line) ? text_flags[i].trait : 0;
    if (line_is(reader, ":ir") || trait == TRAIT_CONTEXT_SENSITIVE)
        head->kind = PROFILE_LLVM_IR;
    else if (line_is(reader, ":not_entry_first"))
        head->traits &= ~(unsigned)TRAIT_ENTRY_FIRST;
    else if (!trait && !line_is(reader, ":fe"))
        return refuse_line(reader, "a flag that LLVM 22 knows, such as :ir");
    head->traits |= trait;
    advance(reader);
    return trait != TRAIT_TEMPORAL || read_traces(reader);
}

/* A sample profile starts with NAME:TOTAL:HEAD, and its next line is no hash. */
static bool looks_like_samples(Reader reader)
{
    Bytes rest = reader.line;
    uint64_t number;

    for (int field = 0; field < 2; field++) {
        const uint8_t *colon = rest.size ? memrchr(rest.data, ':', rest.size) : NULL;
        size_t split = colon ? (size_t)(colon - rest.data) : 0;

        if (!split || !text_parse_number((Bytes){colon + 1, rest.size - split - 1}, &number))
            return false;
        rest.size = split;
    }
    advance(&reader);
    return !text_parse_number(reader.line, &number);
}

bool llvm_text_read(Bytes bytes, Batch *batch, Error *error)
{
    Profile *head = &batch->head;
    Reader reader = {.batch = batch, .error = error, .lines = lines_over(&head->arena, bytes)};

    reader.size = lines_are_utf16(bytes) ? reader.lines.rest.size : bytes.size;
    head->kind = PROFILE_LLVM_FRONT_END;
    head->formats.text = true;
    advance(&reader);
    if (!arena_check(&head->arena, error))
        return false;
    if (!reader.line.size)
        return refuse_line(&reader, "a flag or a function");
    if (looks_like_samples(reader))
        return refuse_line(&reader, "an instrumentation profile, not a sample profile "
                                    "(AutoFDO), which Hone does not read");
    while (bytes_start_with(reader.line, ":", 1))
        if (!read_flag(&reader, head))
            return false;
    while (reader.line.size)
        if (!read_function(&reader))
            return false;
    return !reader.note.size || llvm_read_note(reader.note, head, error) ||
           FAIL_IN(error, "line %zu", reader.note_number);
}

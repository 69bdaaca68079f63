/* A line's anchors are its statements and the names that it calls. Spaces and comments make no
 * difference. */
#include "toolchain/source_prints.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"

#include <ctype.h>

enum { MOST_ANCHORS_OF_LINE = 8, MOST_ANCHORS_OF_BLOCK = 32 };

typedef struct {
    uint32_t print; /* 0 for a line without code */
    uint32_t hints, first_anchor, anchor_count;
} Line;

typedef struct {
    Buffer lines, anchors;
    Table variables; /* names that somewhere stand without a call, and so may be pointers */
    bool names_ifunc;
} Text;

typedef struct {
    Arena *arena;
    Text *text;
    Line line;
    uint32_t statement, name; /* hashes of what was read last; 0 if there is none */
    bool name_is_member;
    char last;
} Scanner;

typedef struct {
    Arena arena;
    const UnitPaths *paths;
    ARRAY(Text) texts;
    Table by_file;
} Library;

static uint32_t hash_on(uint32_t hash, uint32_t more)
{
    return (uint32_t)(table_mix(table_mix(hash + 1, more), 0) >> 32) | 1;
}

static void add_anchor(Scanner *scanner, uint32_t anchor)
{
    if (scanner->line.anchor_count == MOST_ANCHORS_OF_LINE)
        return;
    buffer_add(&scanner->text->anchors, &anchor, sizeof anchor);
    scanner->line.anchor_count++;
}

static void end_statement(Scanner *scanner)
{
    if (!scanner->statement)
        return;
    add_anchor(scanner, scanner->statement);
    scanner->line.print = hash_on(scanner->line.print, scanner->statement);
    scanner->statement = 0;
}

static void end_line(Scanner *scanner)
{
    end_statement(scanner);
    buffer_add(&scanner->text->lines, &scanner->line, sizeof scanner->line);
    scanner->line =
        (Line){.first_anchor = (uint32_t)BUFFER_COUNT(&scanner->text->anchors, uint32_t)};
}

static bool is_name_part(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool is_word(const char *start, const char *end, const char *word)
{
    return strlen(word) == (size_t)(end - start) && memcmp(start, word, strlen(word)) == 0;
}

/* The attribute, or a macro for it such as DEFINE_IFUNC. */
static bool is_about_ifunc(const char *start, const char *end)
{
    const size_t length = strlen("ifunc");

    for (const char *at = start; at + length <= end; at++)
        if ((*at | ' ') == 'i' && (at == start || at[-1] == '_') &&
            strncasecmp(at, "ifunc", length) == 0 && !isalpha((unsigned char)at[length]))
            return true;
    return false;
}

static void end_name(Scanner *scanner, bool called)
{
    if (scanner->name && called)
        add_anchor(scanner, scanner->name);
    else if (scanner->name)
        table_add_once(scanner->arena, &scanner->text->variables, scanner->name, 0);
    scanner->name = 0;
}

static const char *scan_name(Scanner *scanner, const char *start)
{
    const char *end = start;
    uint32_t name = 0;
    bool is_keyword = isdigit((unsigned char)*start);

    end_name(scanner, false);
    /* A quote in a number separates digits. */
    for (; is_name_part(*end) || (is_keyword && *end == '\''); end++)
        name = name * 31 + (unsigned char)*end;
    for (const char *const *word = LIST("if", "for", "while", "switch", "return", "sizeof"); *word;
         word++)
        is_keyword |= *start == **word && is_word(start, end, *word);
    if (strncmp(start, "mem", strlen("mem")) == 0)
        scanner->line.hints |= HINT_OPERAND;
    scanner->text->names_ifunc |= is_about_ifunc(start, end);
    scanner->name = is_keyword ? 0 : hash_on(name, '(');
    scanner->name_is_member = scanner->last == '.' || scanner->last == '>';
    scanner->statement = hash_on(scanner->statement, name);
    scanner->last = 'a';
    return end;
}

static const char *scan_mark(Scanner *scanner, const char *at)
{
    char mark = *at++;

    if (mark == '(' &&
        (scanner->name ? scanner->name_is_member : scanner->last == ')' || scanner->last == ']'))
        scanner->line.hints |= HINT_CALL_TARGET;
    if ((mark == '/' || mark == '%') && !isdigit((unsigned char)at[strspn(at, "= ")]))
        scanner->line.hints |= HINT_OPERAND;
    end_name(scanner, mark == '(');
    scanner->last = mark;
    if (mark == ';' || mark == '{' || mark == '}') {
        end_statement(scanner);
        return at;
    }
    scanner->statement = hash_on(scanner->statement, (unsigned char)mark);
    if (mark != '"' && mark != '\'')
        return at;
    for (; *at && *at != '\n' && *at != mark; at += 1 + (*at == '\\' && at[1] && at[1] != '\n'))
        scanner->statement = hash_on(scanner->statement, (unsigned char)*at);
    return at + (*at == mark);
}

static const char *scan_comment(Scanner *scanner, const char *at)
{
    if (at[1] == '/')
        return at + strcspn(at, "\n");
    for (at += 2; *at && (at[0] != '*' || at[1] != '/'); at++)
        if (*at == '\n')
            end_line(scanner);
    return *at ? at + 2 : at;
}

static void scan(Arena *arena, const char *at, Text *text)
{
    Scanner scanner = {.arena = arena, .text = text};

    text->names_ifunc = strstr(at, "gnu_indirect_function");
    while (*at) {
        if (*at == '\n')
            end_line(&scanner);
        if (isspace((unsigned char)*at))
            at++;
        else if (at[0] == '/' && (at[1] == '/' || at[1] == '*'))
            at = scan_comment(&scanner, at);
        else
            at = is_name_part(*at) ? scan_name(&scanner, at) : scan_mark(&scanner, at);
    }
    end_line(&scanner);
    arena->exhausted |= text->lines.exhausted || text->anchors.exhausted;
}

/* -ffile-prefix-map gives the source a path that leads nowhere. A device or a pipe is not read. */
static bool read_source(Arena *arena, const UnitPaths *paths, const char *file, Bytes *bytes)
{
    bool is_source = text_equal(path_name(file), path_name(paths->source));
    const char *path = file_exists(file) || !is_source ? file : paths->source;
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           file_read(arena, path, bytes, &(Error){0});
}

/* A file that cannot be read has no lines. NULL when the arena is exhausted. */
static const Text *text_of_file(Library *library, const char *file)
{
    uint64_t key = digest_name(file);
    Arena scratch = {0};
    size_t index;
    Bytes bytes;

    if (table_find(&library->by_file, key, &index))
        return &library->texts.items[index];

    Text *text = ARRAY_ADD(&library->arena, &library->texts);
    if (!text || !table_add(&library->arena, &library->by_file, key, library->texts.count - 1))
        return NULL;
    if (read_source(&scratch, library->paths, file, &bytes))
        scan(&library->arena, (const char *)bytes.data, text);
    arena_free(&scratch);
    return text;
}

static void add_line(Arena *arena, const Text *text, const MappedLine *place,
                     MappedFunction *function)
{
    if (place->line > BUFFER_COUNT(&text->lines, Line))
        return;

    const Line *line = &BUFFER_ITEMS(&text->lines, Line)[place->line - 1];
    MappedBlock *block = &function->blocks.items[place->block];
    if (!line->print)
        return;
    if (!block->anchor_count)
        block->first_anchor = (uint32_t)function->anchors.count;
    block->size++;
    block->fingerprint = hash_on(block->fingerprint, line->print);
    block->hints |= line->hints;
    for (size_t i = 0; i < line->anchor_count && block->anchor_count < MOST_ANCHORS_OF_BLOCK; i++) {
        uint32_t anchor = BUFFER_ITEMS(&text->anchors, uint32_t)[line->first_anchor + i];
        uint32_t *added = ARRAY_ADD(arena, &function->anchors);

        if (!added)
            return;
        *added = anchor;
        block->anchor_count++;
        if (table_has(&text->variables, anchor))
            block->hints |= HINT_CALL_TARGET;
    }
}

static void add_blocks(Library *library, Arena *arena, MappedFunction *function)
{
    const Text *text = text_of_file(library, function->file);
    const char *file = function->file;
    bool *calls = arena_alloc(&library->arena, function->block_count, sizeof *calls);

    if (!text || !text->lines.size || !calls)
        return;
    function->blocks.items = arena_alloc(arena, function->block_count, sizeof(MappedBlock));
    if (!function->blocks.items)
        return;
    function->blocks.count = function->block_count;
    for (size_t i = 0; text && i < function->lines.count; i++) {
        if (function->lines.items[i].file != file)
            text = text_of_file(library, file = function->lines.items[i].file);
        /* A function that was rewritten still has its heading. */
        if (text && (function->lines.items[i].line != function->line ||
                     function->last_line == function->line))
            add_line(arena, text, &function->lines.items[i], function);
    }
    for (size_t i = 0; i < function->edges.count; i++)
        calls[function->edges.items[i].from] |= function->edges.items[i].fake;
    for (uint32_t block = BLOCK_FIRST; block < function->block_count; block++) {
        function->blocks.items[block].size++;
        if (!calls[block])
            function->blocks.items[block].hints &= ~(uint32_t)HINT_CALL_TARGET;
    }
}

bool source_prints_add(ProgramMap *map, const UnitPaths *paths)
{
    Library library = {.paths = paths};
    bool names_ifunc = false;

    for (size_t i = 0; i < map->functions.count; i++)
        add_blocks(&library, &map->arena, &map->functions.items[i]);
    for (size_t i = 0; i < library.texts.count; i++) {
        names_ifunc |= library.texts.items[i].names_ifunc;
        buffer_free(&library.texts.items[i].lines);
        buffer_free(&library.texts.items[i].anchors);
    }
    map->arena.exhausted |= library.arena.exhausted;
    arena_free(&library.arena);
    return names_ifunc;
}

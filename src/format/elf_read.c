/* Follows the System V ABI. The two classes differ in the width of addresses and offsets, and in
 * where a segment's flags stand. */
#include "format/elf.h"

#include "base/cursor.h"
#include "base/file.h"

#include <elf.h>

typedef struct {
    Arena *arena;
    Cursor file;
    size_t width;
    ElfFile *elf;
} Reader;

typedef struct {
    uint64_t offset, entry_size, count;
} HeaderTable;

typedef struct {
    uint64_t name, type, offset, size, link, alignment;
} Header;

bool elf_recognize(Bytes start)
{
    return bytes_start_with(start, ELFMAG, SELFMAG);
}

bool elf_is_file(const char *path)
{
    uint8_t start[SELFMAG];
    struct stat status;

    /* A look at a pipe would use up its first bytes. */
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           elf_recognize((Bytes){start, file_peek(path, start, sizeof start)});
}

static bool take_at(const Reader *reader, uint64_t offset, uint64_t count, size_t size,
                    const char *what, Cursor *part)
{
    Cursor file = reader->file;

    return cursor_seek(&file, count ? offset : 0, what) &&
           cursor_take(&file, count, size, what, part);
}

static bool skip_padding(Cursor *notes, size_t start, size_t alignment)
{
    size_t padding = -(notes->at - start) % alignment;

    return cursor_skip(notes, padding < cursor_left(notes) ? padding : cursor_left(notes), "");
}

static bool read_notes(const Reader *reader, Cursor notes, uint64_t alignment)
{
    size_t start = notes.at;

    alignment = alignment == 8 ? 8 : 4;
    while (cursor_left(&notes) >= sizeof(Elf32_Nhdr)) {
        ElfNote *note = ARRAY_ADD(reader->arena, &reader->elf->notes);
        uint32_t owner_size, size;

        if (!note)
            return FAIL_MEMORY(notes.error);
        if (!cursor_u32(&notes, "a note", &owner_size) || !cursor_u32(&notes, "a note", &size) ||
            !cursor_u32(&notes, "a note", &note->type) ||
            !cursor_bytes(&notes, owner_size, "a note's owner", &note->owner) ||
            !skip_padding(&notes, start, alignment) ||
            !cursor_bytes(&notes, size, "a note's contents", &note->contents) ||
            !skip_padding(&notes, start, alignment))
            return false;
    }
    return true;
}

static bool read_segment_header(Cursor entry, size_t width, Header *header)
{
    static const char what[] = "a program header";

    return cursor_integer(&entry, 4, what, &header->type) && cursor_skip(&entry, width - 4, what) &&
           cursor_integer(&entry, width, what, &header->offset) &&
           cursor_skip(&entry, 2 * width, what) &&
           cursor_integer(&entry, width, what, &header->size) && cursor_skip(&entry, 8, what) &&
           cursor_integer(&entry, width, what, &header->alignment);
}

static bool read_segments(const Reader *reader, HeaderTable table)
{
    Cursor entries, entry, contents;

    if (!take_at(reader, table.offset, table.count, table.entry_size, "the program headers",
                 &entries))
        return false;
    for (uint64_t i = 0; i < table.count; i++) {
        Header header;

        if (!cursor_take(&entries, 1, table.entry_size, "a program header", &entry) ||
            !read_segment_header(entry, reader->width, &header))
            return false;

        ElfSegment *segment = ARRAY_ADD(reader->arena, &reader->elf->segments);
        if (!segment)
            return FAIL_MEMORY(entry.error);
        *segment = (ElfSegment){(uint32_t)header.type, cursor_rest(&entry), bytes_of_text("")};
        if (header.type != PT_LOAD && header.type != PT_NOTE)
            continue;
        if (!take_at(reader, header.offset, header.size, 1, "a segment", &contents) ||
            (header.type == PT_NOTE && !read_notes(reader, contents, header.alignment)))
            return false;
        segment->contents = cursor_rest(&contents);
    }
    return true;
}

static bool read_section_header(const Reader *reader, HeaderTable table, uint64_t index,
                                Header *header)
{
    static const char what[] = "the section headers";
    size_t width = reader->width;
    Cursor entries, entry;

    return take_at(reader, table.offset, table.count, table.entry_size, what, &entries) &&
           cursor_take(&entries, index, table.entry_size, what, NULL) &&
           cursor_take(&entries, 1, table.entry_size, what, &entry) &&
           cursor_integer(&entry, 4, what, &header->name) &&
           cursor_integer(&entry, 4, what, &header->type) && cursor_skip(&entry, 2 * width, what) &&
           cursor_integer(&entry, width, what, &header->offset) &&
           cursor_integer(&entry, width, what, &header->size) &&
           cursor_integer(&entry, 4, what, &header->link) && cursor_skip(&entry, 4, what) &&
           cursor_integer(&entry, width, what, &header->alignment);
}

static bool read_section(const Reader *reader, const Header *header, Cursor names, bool with_notes)
{
    ElfSection *section = ARRAY_ADD(reader->arena, &reader->elf->sections);
    Cursor contents;

    if (!section)
        return FAIL_MEMORY(names.error);
    if (!cursor_skip(&names, header->name, "a section's name") ||
        !take_at(reader, header->offset, header->type == SHT_NOBITS ? 0 : header->size, 1,
                 "a section", &contents))
        return false;
    if (!memchr(cursor_rest(&names).data, 0, cursor_left(&names)))
        return CURSOR_FAIL(&names, "a section's name has no end");
    *section = (ElfSection){(const char *)cursor_rest(&names).data, (uint32_t)header->type,
                            cursor_rest(&contents)};
    return !with_notes || header->type != SHT_NOTE ||
           read_notes(reader, contents, header->alignment);
}

static bool read_sections(const Reader *reader, HeaderTable table, uint64_t names_index)
{
    bool with_notes = !reader->elf->segments.count;
    HeaderTable first = {table.offset, table.entry_size, 1};
    Header header;
    Cursor names;

    if (!table.offset)
        return true;
    /* Numbers too large for the file's header are in the first section's. */
    if (!read_section_header(reader, first, 0, &header))
        return false;
    table.count = table.count ? table.count : header.size;
    names_index = names_index == SHN_XINDEX ? header.link : names_index;
    if (names_index == SHN_UNDEF)
        return true;
    if (!read_section_header(reader, table, names_index, &header) ||
        !take_at(reader, header.offset, header.size, 1, "the sections' names", &names))
        return false;
    for (uint64_t i = 1; i < table.count; i++)
        if (!read_section_header(reader, table, i, &header) ||
            !read_section(reader, &header, names, with_notes))
            return false;
    return true;
}

static bool read_file(Reader *reader)
{
    static const char what[] = "the ELF header";
    Cursor header = reader->file;
    HeaderTable segments, sections;
    uint64_t names_index;
    Bytes identity;

    if (!cursor_bytes(&header, EI_NIDENT, what, &identity))
        return false;

    uint8_t class = identity.data[EI_CLASS], order = identity.data[EI_DATA];
    if (!elf_recognize(identity) || (class != ELFCLASS32 && class != ELFCLASS64) ||
        (order != ELFDATA2LSB && order != ELFDATA2MSB))
        return CURSOR_FAIL_AT(&header, 0, "wanted an ELF header, found the bytes %s",
                              bytes_as_hex(reader->arena, identity));

    size_t width = reader->width = class == ELFCLASS64 ? 8 : 4;
    reader->file.big_endian = header.big_endian = order == ELFDATA2MSB;
    return cursor_skip(&header, 8 + width, what) &&
           cursor_integer(&header, width, what, &segments.offset) &&
           cursor_integer(&header, width, what, &sections.offset) &&
           cursor_skip(&header, 6, what) &&
           cursor_integer(&header, 2, what, &segments.entry_size) &&
           cursor_integer(&header, 2, what, &segments.count) &&
           cursor_integer(&header, 2, what, &sections.entry_size) &&
           cursor_integer(&header, 2, what, &sections.count) &&
           cursor_integer(&header, 2, what, &names_index) && read_segments(reader, segments) &&
           read_sections(reader, sections, names_index);
}

bool elf_read(Arena *arena, Bytes bytes, ElfFile *elf, Error *error)
{
    *elf = (ElfFile){0};
    if (read_file(&(Reader){.arena = arena, .file = cursor_over(bytes, error), .elf = elf}))
        return arena_check(arena, error);
    if (error->code == ERROR_FAILED)
        error_append(error, "; this ELF file is damaged or cut short, so copy or build it again");
    return false;
}

const ElfSection *elf_find_section(const ElfFile *elf, const char *name)
{
    for (size_t i = 0; i < elf->sections.count; i++)
        if (text_equal(elf->sections.items[i].name, name))
            return &elf->sections.items[i];
    return NULL;
}

Bytes elf_find_note(const ElfFile *elf, const char *owner, uint32_t type)
{
    for (size_t i = 0; i < elf->notes.count; i++) {
        const ElfNote *note = &elf->notes.items[i];

        if (note->type == type && bytes_start_with(note->owner, owner, strlen(owner) + 1))
            return note->contents;
    }
    return (Bytes){0};
}

Bytes elf_build_id(const ElfFile *elf)
{
    return elf_find_note(elf, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
}

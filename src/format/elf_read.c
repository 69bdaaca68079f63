/* libelf parses the file. This lists what it finds as spans of the caller's bytes. */
#include "format/elf.h"

#include "base/cursor.h"
#include "base/file.h"

#include <gelf.h>

typedef struct {
    Arena *arena;
    Cursor file;
    Elf *handle;
    GElf_Ehdr header;
    ElfFile *elf;
} Reader;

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

/* libelf asks for writable memory, but only reads it. */
static Elf *open_bytes(Bytes bytes)
{
    elf_version(EV_CURRENT);
    return elf_memory((char *)bytes.data, bytes.size);
}

static bool fail_at(const Reader *reader, uint64_t offset, const char *what)
{
    return CURSOR_FAIL_AT(&reader->file, offset, "cannot read %s: %s", what, elf_errmsg(-1));
}

static bool take_span(const Reader *reader, uint64_t offset, uint64_t size, const char *what,
                      Bytes *span)
{
    Cursor file = reader->file;

    return cursor_seek(&file, size ? offset : 0, what) && cursor_bytes(&file, size, what, span);
}

/* The notes end at the first that libelf cannot read. */
static void read_notes(const Reader *reader, uint64_t offset, Bytes notes, uint64_t alignment)
{
    /* lld leaves out the padding after a build id of an odd size, and libelf wants it. */
    size_t padded = (notes.size + 3) & ~(size_t)3;
    Elf_Data *data = elf_getdata_rawchunk(reader->handle, (int64_t)offset, padded,
                                          alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    size_t owner, contents;
    GElf_Nhdr header;

    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &owner, &contents));) {
        ElfNote *note = ARRAY_ADD(reader->arena, &reader->elf->notes);

        if (note)
            *note = (ElfNote){{notes.data + owner, header.n_namesz},
                              header.n_type,
                              {notes.data + contents, header.n_descsz}};
    }
}

static bool read_section(const Reader *reader, Elf_Scn *handle, size_t names)
{
    ElfSection *section = ARRAY_ADD(reader->arena, &reader->elf->sections);
    GElf_Shdr header, table;

    if (!section)
        return FAIL_MEMORY(reader->file.error);

    const char *name =
        gelf_getshdr(handle, &header) ? elf_strptr(reader->handle, names, header.sh_name) : NULL;
    if (!name || !gelf_getshdr(elf_getscn(reader->handle, names), &table) ||
        table.sh_flags & SHF_COMPRESSED)
        return fail_at(reader, reader->header.e_shoff, "a section's header");
    *section = (ElfSection){.name = arena_text(reader->arena, name),
                            .name_offset = table.sh_offset + header.sh_name,
                            .type = header.sh_type};
    if (!take_span(reader, header.sh_offset, header.sh_type == SHT_NOBITS ? 0 : header.sh_size,
                   "a section", &section->contents))
        return false;
    if (header.sh_type == SHT_NOTE)
        read_notes(reader, header.sh_offset, section->contents, header.sh_addralign);
    return true;
}

static bool read_sections(const Reader *reader)
{
    const GElf_Ehdr *header = &reader->header;
    size_t names;
    Bytes table;

    if (!header->e_shoff)
        return true;
    /* libelf would take a file that ends before these for one without sections. */
    if (!take_span(reader, header->e_shoff,
                   (uint64_t)header->e_shentsize * (header->e_shnum ? header->e_shnum : 1),
                   "the section headers", &table))
        return false;
    if (elf_getshdrstrndx(reader->handle, &names) != 0)
        return fail_at(reader, header->e_shoff, "the section headers");
    for (Elf_Scn *at = NULL; names != SHN_UNDEF && (at = elf_nextscn(reader->handle, at));)
        if (!read_section(reader, at, names))
            return false;
    return true;
}

/* mold puts notes of unlike alignments into one segment, where they cannot be told apart. So a
 * segment's notes are read only if no sections describe them. */
static bool read_segments(const Reader *reader)
{
    size_t size = gelf_fsize(reader->handle, ELF_T_PHDR, 1, EV_CURRENT);

    for (int i = 0; i < reader->header.e_phnum; i++) {
        ElfSegment *segment = ARRAY_ADD(reader->arena, &reader->elf->segments);
        uint64_t offset = reader->header.e_phoff + (uint64_t)i * size;
        GElf_Phdr header;

        if (!segment)
            return FAIL_MEMORY(reader->file.error);
        if (!take_span(reader, offset, size, "a program header", &segment->header))
            return false;
        if (!gelf_getphdr(reader->handle, i, &header))
            return fail_at(reader, offset, "a program header");
        segment->type = header.p_type;
        if (!take_span(reader, header.p_offset,
                       header.p_type == PT_LOAD || header.p_type == PT_NOTE ? header.p_filesz : 0,
                       "a segment", &segment->contents))
            return false;
        if (header.p_type == PT_NOTE && !reader->elf->sections.count)
            read_notes(reader, header.p_offset, segment->contents, header.p_align);
    }
    return true;
}

static bool read_file(Reader *reader)
{
    if (!gelf_getehdr(reader->handle, &reader->header))
        return fail_at(reader, 0, "the ELF header");
    reader->elf->is_object = reader->header.e_type == ET_REL;
    reader->elf->is_x86_64 =
        reader->header.e_machine == EM_X86_64 && gelf_getclass(reader->handle) == ELFCLASS64;
    return read_sections(reader) && read_segments(reader);
}

bool elf_read(Arena *arena, Bytes bytes, ElfFile *elf, Error *error)
{
    Reader reader = {
        .arena = arena, .file = cursor_over(bytes, error), .handle = open_bytes(bytes), .elf = elf};

    *elf = (ElfFile){0};

    bool ok = read_file(&reader);
    elf_end(reader.handle);
    if (ok)
        return arena_check(arena, error);
    if (error->code == ERROR_FAILED)
        error_append(error, "; this ELF file is damaged or cut short, so copy or build it again");
    return false;
}

ArchiveMembers elf_read_archive(Arena *arena, Bytes bytes)
{
    Elf *archive = open_bytes(bytes);
    Elf_Cmd next = elf_kind(archive) == ELF_K_AR ? ELF_C_READ_MMAP : ELF_C_NULL;
    ArchiveMembers members = {0};

    for (Elf *handle; (handle = elf_begin(-1, next, archive)); elf_end(handle)) {
        const Elf_Arhdr *header = elf_getarhdr(handle);
        uint64_t start = (uint64_t)elf_getbase(handle);

        /* The names of the archive's own tables begin with a slash. */
        if (header && header->ar_name[0] != '/' && start <= bytes.size &&
            (uint64_t)header->ar_size <= bytes.size - start) {
            ArchiveMember *member = ARRAY_ADD(arena, &members);

            if (member)
                *member = (ArchiveMember){arena_text(arena, header->ar_name),
                                          {bytes.data + start, (size_t)header->ar_size}};
        }
        next = elf_next(handle);
    }
    elf_end(archive);
    return members;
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

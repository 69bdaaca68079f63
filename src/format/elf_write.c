#include "format/elf.h"

#include <elf.h>

typedef struct {
    uint32_t type;
    uint64_t flags, alignment;
    const char *name;
    size_t offset, size;
} Section;

enum { NO_SECTION, NOTE, PROPERTY, STACK, NAMES, SECTION_COUNT };

static void add_note(Buffer *out, Section *section, const char *owner, uint32_t type,
                     Bytes contents)
{
    buffer_align(out, section->alignment);
    section->offset = out->size;
    buffer_integer(out, strlen(owner) + 1, 4);
    buffer_integer(out, contents.size, 4);
    buffer_integer(out, type, 4);
    buffer_add(out, owner, strlen(owner) + 1);
    buffer_align(out, section->alignment);
    buffer_add(out, contents.data, contents.size);
    buffer_align(out, section->alignment);
    section->size = out->size - section->offset;
}

/* A program is marked as fit for control-flow protection only if all of its objects are. */
static void add_property(Buffer *out, Section *section)
{
    const uint32_t words[] = {
        htole32(GNU_PROPERTY_X86_FEATURE_1_AND), htole32(4),
        htole32(GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK), 0};

    add_note(out, section, ELF_NOTE_GNU, NT_GNU_PROPERTY_TYPE_0,
             (Bytes){(const uint8_t *)words, sizeof words});
}

static void add_file_header(Buffer *out)
{
    static const uint8_t identity[EI_NIDENT] = {ELFMAG0,    ELFMAG1,     ELFMAG2,   ELFMAG3,
                                                ELFCLASS64, ELFDATA2LSB, EV_CURRENT};

    buffer_add(out, identity, sizeof identity);
    buffer_zeros(out, sizeof(Elf64_Ehdr) - sizeof identity);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_type), ET_REL, 2);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_machine), EM_X86_64, 2);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_version), EV_CURRENT, 4);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_ehsize), sizeof(Elf64_Ehdr), 2);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_shentsize), sizeof(Elf64_Shdr), 2);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_shnum), SECTION_COUNT, 2);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_shstrndx), NAMES, 2);
}

static void add_section_headers(Buffer *out, const Section *sections)
{
    size_t name = 0;

    buffer_align(out, 8);
    buffer_patch(out, offsetof(Elf64_Ehdr, e_shoff), out->size, 8);
    for (const Section *section = sections; section < sections + SECTION_COUNT; section++) {
        size_t at = out->size;

        buffer_zeros(out, sizeof(Elf64_Shdr));
        buffer_patch(out, at + offsetof(Elf64_Shdr, sh_name), name, 4);
        buffer_patch(out, at + offsetof(Elf64_Shdr, sh_type), section->type, 4);
        buffer_patch(out, at + offsetof(Elf64_Shdr, sh_flags), section->flags, 8);
        buffer_patch(out, at + offsetof(Elf64_Shdr, sh_offset), section->offset, 8);
        buffer_patch(out, at + offsetof(Elf64_Shdr, sh_size), section->size, 8);
        buffer_patch(out, at + offsetof(Elf64_Shdr, sh_addralign), section->alignment, 8);
        name += strlen(section->name) + 1;
    }
}

void elf_write_note_object(const char *section, size_t alignment, const char *owner, uint32_t type,
                           Bytes contents, Buffer *out)
{
    Section sections[SECTION_COUNT] = {
        [NO_SECTION] = {.name = ""},
        [NOTE] = {SHT_NOTE, SHF_ALLOC, alignment, .name = section},
        [PROPERTY] = {SHT_NOTE, SHF_ALLOC, 8, .name = ".note.gnu.property"},
        /* An object without it makes the stack executable. */
        [STACK] = {SHT_PROGBITS, 0, 1, .name = ".note.GNU-stack"},
        [NAMES] = {SHT_STRTAB, 0, 1, .name = ".shstrtab"},
    };

    add_file_header(out);
    add_note(out, &sections[NOTE], owner, type, contents);
    add_property(out, &sections[PROPERTY]);
    sections[STACK].offset = sections[NAMES].offset = out->size;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        buffer_add(out, sections[i].name, strlen(sections[i].name) + 1);
    sections[NAMES].size = out->size - sections[NAMES].offset;
    add_section_headers(out, sections);
}

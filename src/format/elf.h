/* The sections, segments and notes of an ELF file of any class and byte order, and the members of
 * an archive. */
#ifndef HONE_FORMAT_ELF_H
#define HONE_FORMAT_ELF_H

#include "base/buffer.h"

typedef struct {
    const char *name;
    size_t name_offset; /* in the file */
    uint32_t type;
    Bytes contents;
} ElfSection;

typedef struct {
    Bytes owner; /* with its terminator */
    uint32_t type;
    Bytes contents;
} ElfNote;

typedef struct {
    uint32_t type;
    Bytes header, contents; /* the second only if it is loaded or has notes */
} ElfSegment;

/* It points into the file's bytes. */
typedef struct {
    bool is_object, is_x86_64;
    ARRAY(ElfSection) sections; /* none if even their headers were stripped */
    ARRAY(ElfSegment) segments;
    ARRAY(ElfNote) notes;
} ElfFile;

bool elf_recognize(Bytes start);
bool elf_is_file(const char *path);
bool elf_read(Arena *arena, Bytes bytes, ElfFile *elf, Error *error);

/* These are NULL or empty if there is none. */
const ElfSection *elf_find_section(const ElfFile *elf, const char *name);
Bytes elf_find_note(const ElfFile *elf, const char *owner, uint32_t type);
Bytes elf_build_id(const ElfFile *elf);

typedef struct {
    const char *name;
    Bytes contents; /* within the archive's bytes */
} ArchiveMember;

typedef ARRAY(ArchiveMember) ArchiveMembers;

/* None if the bytes are no archive, or a thin one. A damaged archive ends at the damage. */
ArchiveMembers elf_read_archive(Arena *arena, Bytes bytes);

/* An object for x86-64 that adds one loaded note to a link and changes nothing else. */
void elf_write_note_object(const char *section, size_t alignment, const char *owner, uint32_t type,
                           Bytes contents, Buffer *out);

#endif

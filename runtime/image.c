/* Finding this image's notes, and the other images, without any exported symbol. */
#include "runtime.h"

#include <elf.h>
#include <link.h>

Image this_image;

typedef struct {
    const ElfW(Nhdr) * header;
    const char *owner;
    const uint8_t *contents;
} Note;

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

bool image_claim_counters(char *start, const char *stop, const char *next_section)
{
    this_image.counters = start;
    this_image.counters_size = round_up((size_t)(stop - start), SPOOL_PAGE);
    return stop > start && (uintptr_t)start % SPOOL_PAGE == 0 &&
           start + this_image.counters_size == next_section;
}

static bool is_this_image(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            (uintptr_t)&this_image - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static void read_own_note(Note note)
{
    size_t size = note.header->n_descsz;

    if (text_is(note.owner, "GNU") && note.header->n_type == NT_GNU_BUILD_ID) {
        this_image.build = note.contents;
        this_image.build_size = size < SPOOL_BUILD_BYTES ? size : SPOOL_BUILD_BYTES;
    } else if (text_is(note.owner, NOTE_OWNER) && note.header->n_type == NOTE_STAMP) {
        this_image.stamp = note.contents;
        this_image.stamp_size = size;
    }
}

static void read_other_note(Note note, Process **process)
{
    const int32_t *words = (const int32_t *)note.contents;

    if (!*process && text_is(note.owner, NOTE_OWNER) && note.header->n_type == NOTE_RUNTIME &&
        words[0] == RUNTIME_VERSION)
        *process = ((const Image *)((const char *)&words[2] + words[2]))->process;
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *process)
{
    bool own = is_this_image(object);

    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        size_t alignment = segment->p_align == 8 ? 8 : 4;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const uint8_t *start = (const uint8_t *)(object->dlpi_addr + segment->p_vaddr);

        for (size_t at = 0;
             segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) < segment->p_memsz;) {
            const ElfW(Nhdr) *header = (const void *)(start + at);
            size_t contents = round_up(at + sizeof *header + header->n_namesz, alignment);
            Note note = {header, (const char *)(header + 1), start + contents};

            at = round_up(contents + header->n_descsz, alignment);
            if (at > segment->p_memsz)
                break;
            if (own)
                read_own_note(note);
            else
                read_other_note(note, process);
        }
    }
    return 0;
}

Process *image_look_around(void)
{
    Process *process = NULL;

    dl_iterate_phdr(visit_object, &process);
    return process;
}

/* Finding this image's notes, and the other images, without any exported symbol. */
#include "host.h"

#include <elf.h>
#include <link.h>
#include <sys/auxv.h>

/* About a second. Only a child that was forked in the midst of a visit waits for all of it. */
enum { MOST_TURNS = 1 << 25 };

Image this_image;

typedef struct {
    const ElfW(Nhdr) * header;
    const char *owner;
    const uint8_t *contents;
} Note;

typedef struct {
    Image *first;
    bool meets, is_past_loader;
} Search;

size_t image_section_pages(const void *start, const void *stop, const void *next_section)
{
    size_t size = round_up((uintptr_t)stop - (uintptr_t)start, PAGE);

    return (uintptr_t)start % PAGE == 0 && (const char *)start + size == next_section ? size : 0;
}

static bool claim_object(const struct dl_phdr_info *object)
{
    uintptr_t start = UINTPTR_MAX, end = 0;

    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t address = object->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD) {
            start = address < start ? address : start;
            end = address + segment->p_memsz > end ? address + segment->p_memsz : end;
        }
    }
    if ((uintptr_t)&this_image < start || (uintptr_t)&this_image >= end)
        return false;
    this_image.start = start / PAGE * PAGE;
    this_image.end = round_up(end, PAGE);
    this_image.path = object->dlpi_name;
    return true;
}

static void read_own_note(Note note)
{
    size_t size = note.header->n_descsz;

    if (text_is(note.owner, "GNU") && note.header->n_type == NT_GNU_BUILD_ID) {
        this_image.facts.build_size = size < SPOOL_BUILD_BYTES ? size : SPOOL_BUILD_BYTES;
        memcpy(this_image.facts.build, note.contents, this_image.facts.build_size);
    } else if (text_is(note.owner, NOTE_OWNER) && note.header->n_type == NOTE_STAMP) {
        this_image.stamp = (Bytes){note.contents, size};
    }
}

/* The loader runs one constructor at a time, so only readers can race with this. */
static Peer *free_entry(Image *image)
{
    for (size_t i = 0; i < MOST_PEERS; i++)
        if (!image->peers[i].end)
            return &image->peers[i];
    return NULL;
}

static void fill_entry(Image *owner, Peer *entry, Image *image)
{
    entry->image = image;
    entry->start = image->start;
    entry->end = image->end;
    if (entry == &owner->peers[owner->peer_count])
        owner->peer_count++;
}

static bool is_runtime_note(Note note)
{
    return note.header->n_type == NOTE_RUNTIME && text_is(note.owner, NOTE_OWNER) &&
           *(const int32_t *)note.contents == RUNTIME_VERSION;
}

static void read_other_note(Note note, Search *search)
{
    const int32_t *words = (const int32_t *)note.contents;

    if (!is_runtime_note(note))
        return;

    Image *other = (Image *)((const char *)&words[2] + words[2]);
    if (!other->joined)
        return;
    search->first = search->first ? search->first : other;

    Peer *ours = search->meets ? free_entry(&this_image) : NULL;
    Peer *theirs = ours ? free_entry(other) : NULL;
    if (theirs) {
        fill_entry(&this_image, ours, other);
        fill_entry(other, theirs, &this_image);
    }
}

static int visit_object(struct dl_phdr_info *object, size_t size, void *context)
{
    Search *search = context;
    bool own = claim_object(object);

    (void)size;
    /* What dlopen loads is listed after all that the start did, the loader among it. */
    if (own)
        this_image.may_be_late = search->is_past_loader;
    search->is_past_loader |= *object->dlpi_name && object->dlpi_addr == getauxval(AT_BASE);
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
            if (!*object->dlpi_name && is_runtime_note(note))
                this_image.program_has_runtime = true;
            if (own)
                read_own_note(note);
            else
                read_other_note(note, search);
        }
    }
    return 0;
}

const Image *image_look_around(void)
{
    Search search = {0};

    dl_iterate_phdr(visit_object, &search);
    return search.first;
}

void image_meet_peers(void)
{
    dl_iterate_phdr(visit_object, &(Search){.meets = true});
}

void image_leave_peers(void)
{
    for (size_t i = 0; i < this_image.peer_count; i++) {
        Image *other = this_image.peers[i].end ? this_image.peers[i].image : NULL;

        for (size_t j = 0; other && j < other->peer_count; j++)
            if (other->peers[j].image == &this_image)
                other->peers[j].end = 0;
        for (int turn = 0; other && other->travellers && turn < MOST_TURNS; turn++)
            system_relax();
        this_image.peers[i].end = 0;
    }
}

Image *image_at(uintptr_t address)
{
    if (address >= this_image.start && address < this_image.end)
        return &this_image;
    for (size_t i = 0; i < this_image.peer_count; i++) {
        const Peer *peer = &this_image.peers[i];
        uintptr_t end = peer->end;
        Image *image = address < end && address >= peer->start ? peer->image : NULL;

        /* The entry may have gone to another image while it was read. */
        if (image && peer->end == end)
            return image;
    }
    return NULL;
}

bool image_each(bool (*visit)(Image *image, const void *context), const void *context)
{
    bool ok = visit(&this_image, context);

    this_image.travellers++;
    for (size_t i = 0; i < this_image.peer_count; i++)
        if (this_image.peers[i].end)
            ok &= visit(this_image.peers[i].image, context);
    this_image.travellers--;
    return ok;
}

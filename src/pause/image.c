#include "pause/image.h"

#include "base/cursor.h"
#include "base/file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <unistd.h>

/* Only what debug_files.c found: elfutils' own search would look in the wrong mount namespace, and
 * may wait on the network. When it asks again, for a dwz file, libdw finds that by itself. */
static int hand_over_debug_file(Dwfl_Module *module, void **context, const char *name,
                                Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
                                char **found)
{
    Image *image = *context;
    int descriptor = image->debug_descriptor;

    (void)module, (void)name, (void)base, (void)file, (void)link, (void)crc, (void)found;
    image->debug_descriptor = -1;
    return descriptor;
}

const char *build_id_of(Arena *arena, Elf *elf)
{
    const void *id;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

    return size > 0 ? bytes_as_hex(arena, (Bytes){id, (size_t)size}) : "";
}

static int64_t modified_ns(int descriptor)
{
    struct stat status;

    return fstat(descriptor, &status) == 0 ? file_modified_ns(&status) : 0;
}

static void find_frame_index(Image *image)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        Elf_Data *index = segment.p_type != PT_GNU_EH_FRAME
                              ? NULL
                              : elf_getdata_rawchunk(image->elf, (int64_t)segment.p_offset,
                                                     segment.p_filesz, ELF_T_BYTE);

        if (index) {
            image->frame_index = (Bytes){index->d_buf, index->d_size};
            image->frame_index_address = segment.p_vaddr;
        }
    }
}

Image *image_open(int descriptor, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = hand_over_debug_file,
                                             .section_address = dwfl_offline_section_address};
    Image *image = calloc(1, sizeof *image);
    void **context;
    GElf_Addr bias;

    if (image) {
        *image = (Image){.session = dwfl_begin(&callbacks),
                         .descriptor = descriptor,
                         .modified_ns = modified_ns(descriptor),
                         .debug_descriptor = -1};
        image->module = image->session
                            ? dwfl_report_elf(image->session, path, path, descriptor, 0, true)
                            : NULL;
    }
    if (!image || !image->module) {
        close(descriptor);
        image_close(image);
        return NULL;
    }
    dwfl_report_end(image->session, NULL, NULL);
    dwfl_module_info(image->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = image;
    image->elf = dwfl_module_getelf(image->module, &bias);
    image->path = arena_text(&image->arena, path);
    image->build_id = build_id_of(&image->arena, image->elf);
    find_frame_index(image);
    return image;
}

void image_close(Image *image)
{
    if (!image)
        return;
    if (image->debug_descriptor >= 0)
        close(image->debug_descriptor);
    dwfl_end(image->session);
    arena_free(&image->arena);
    free(image);
}

bool image_is_intact(const Image *image)
{
    return modified_ns(image->descriptor) == image->modified_ns;
}

bool image_address_of(const Image *image, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = segment.p_vaddr + (offset - segment.p_offset);
            return true;
        }
    }
    return false;
}

Dwarf_Frame *image_frame_rules(Image *image, uint64_t address)
{
    Dwarf_Frame *rules;
    Dwarf_Addr bias;
    Dwarf_CFI *table = dwfl_module_eh_cfi(image->module, &bias);

    if (table && dwarf_cfi_addrframe(table, address - bias, &rules) == 0)
        return rules;
    table = dwfl_module_dwarf_cfi(image->module, &bias);
    return table && dwarf_cfi_addrframe(table, address - bias, &rules) == 0 ? rules : NULL;
}

Dwarf *image_dwarf(Image *image)
{
    Dwarf_Addr bias;

    return dwfl_module_getdwarf(image->module, &bias);
}

static int compare_symbols(const void *left, const void *right)
{
    const ImageSymbol *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start)
           : a->rank != b->rank ? COMPARE(b->rank, a->rank)
                                : strcmp(b->name, a->name);
}

/* libdwfl's own lookup reads every symbol each time, and prefers __libc_malloc to malloc. */
static void read_symbols(Image *image)
{
    enum { UNDERSCORE = 1 << 20, LOCAL = 1 << 16 };
    int count = dwfl_module_getsymtab(image->module);

    image->symbols_read = true;
    for (int i = 0; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(image->module, i, &entry, &start, &section, NULL, NULL);

        if (!name || !*name || section == SHN_UNDEF || GELF_ST_TYPE(entry.st_info) != STT_FUNC)
            continue;

        ImageSymbol *symbol = ARRAY_ADD(&image->arena, &image->symbols);
        if (symbol)
            *symbol = (ImageSymbol){start, start + entry.st_size, name,
                                    (*name == '_' ? UNDERSCORE : 0) +
                                        (GELF_ST_BIND(entry.st_info) == STB_LOCAL ? LOCAL : 0) +
                                        (int)strcspn(name, "@")};
    }
    if (image->symbols.count)
        qsort(image->symbols.items, image->symbols.count, sizeof(ImageSymbol), compare_symbols);
}

const ImageSymbol *image_symbol(Image *image, uint64_t address)
{
    if (!image->symbols_read)
        read_symbols(image);

    size_t low = 0, high = image->symbols.count;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (image->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < image->symbols.items[low - 1].end ? &image->symbols.items[low - 1]
                                                              : NULL;
}

bool image_has_symbol_table(Image *image)
{
    /* Only the table of exports has no local symbol but the null one and a few sections. */
    int locals = dwfl_module_getsymtab_first_global(image->module);
    GElf_Sym entry;

    for (int i = 1; i < locals; i++)
        if (dwfl_module_getsym(image->module, i, &entry, NULL) &&
            GELF_ST_TYPE(entry.st_info) == STT_FUNC)
            return true;
    return false;
}

/* .eh_frame_hdr is a sorted list of functions, which libdw searches but does not show. */
static bool search_frame_index(Bytes index, uint64_t base, uint64_t address, uint64_t *start)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum { COUNT_AT = 8, TABLE_AT = 12, ENTRY = 8 };
    Error ignored;
    Cursor cursor = cursor_over(index, &ignored);
    uint32_t low = 0, high, offset;

    if (!bytes_start_with(index, usual, sizeof usual) || !cursor_seek(&cursor, COUNT_AT, "") ||
        !cursor_u32(&cursor, "", &high))
        return false;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (!cursor_seek(&cursor, TABLE_AT + (uint64_t)middle * ENTRY, "") ||
            !cursor_u32(&cursor, "", &offset))
            return false;

        uint64_t function = base + (uint64_t)(int64_t)(int32_t)offset;
        if (function <= address) {
            *start = function;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0;
}

bool image_function_start(Image *image, uint64_t address, uint64_t *start)
{
    Dwarf_Frame *rules = image_frame_rules(image, address);
    bool covered = rules;

    free(rules);
    if (covered &&
        search_frame_index(image->frame_index, image->frame_index_address, address, start))
        return true;

    const ImageSymbol *symbol = image_symbol(image, address);
    if (symbol)
        *start = symbol->start;
    return symbol;
}

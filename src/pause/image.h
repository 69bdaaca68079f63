/* A program or library, opened with elfutils. Addresses are those of its file. */
#ifndef HONE_PAUSE_IMAGE_H
#define HONE_PAUSE_IMAGE_H

#include "base/buffer.h"

#include <elfutils/libdwfl.h>

typedef struct {
    uint64_t start, end;
    const char *name;
    int rank; /* among aliases, the lowest is the best known */
} ImageSymbol;

typedef struct {
    Arena arena;
    const char *path, *build_id;
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    int descriptor; /* the session's */
    int64_t modified_ns;
    int debug_descriptor; /* a separate debug file, until the session takes it; or -1 */
    Bytes frame_index;
    uint64_t frame_index_address;
    bool symbols_read;
    ARRAY(ImageSymbol) symbols;
    struct ScopeIndex *scopes;
} Image;

/* Takes over the descriptor. NULL if it is not ELF. */
Image *image_open(int descriptor, const char *path);
void image_close(Image *image);
/* False once the file has been written over. */
bool image_is_intact(const Image *image);

bool image_address_of(const Image *image, uint64_t offset, uint64_t *address);
/* How to find the caller at an address, or NULL. The caller frees it. */
Dwarf_Frame *image_frame_rules(Image *image, uint64_t address);
/* NULL without debug data. */
Dwarf *image_dwarf(Image *image);
const ImageSymbol *image_symbol(Image *image, uint64_t address);
/* Whether it has more than the symbols that it exports. */
bool image_has_symbol_table(Image *image);
/* From the unwind tables, which survive stripping, or else the symbols. */
bool image_function_start(Image *image, uint64_t address, uint64_t *start);

/* In hexadecimal; "" for none. */
const char *build_id_of(Arena *arena, Elf *elf);

#endif

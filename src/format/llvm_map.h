/* The program map that the plugin writes. Numbers are ULEB128, and a text or list is its length
 * and its items.
 *
 * A record is what it takes to read a function's counters: its name, hash, traits, numbers of
 * counters and of each kind of value site, number of blocks, edges (from, and twice to plus whether
 * it is counted), switches, LeftReason, earlier weight and earlier counters.
 *
 * The section of maps has a piece for each source file: "HMAP", the version, the sizes unpacked and
 * packed, and by zlib a list of texts and a list of functions. A function is its record, file and
 * line, its blocks, its lines (block, file, line), selects (block) and each site (block, file,
 * line, signature). Files and signatures are indices of texts. A block is its size and fingerprint
 * and, since version 2, its hints and a list of anchors of four bytes each. Since version 3 a site
 * ends with its selector, which is a text, and its classes, and the piece with a list of vtables
 * (name, type, and a list of ids of eight bytes).
 *
 * Since version 4 a function's line is followed by its owner, which is a text. A function ends with
 * its witnesses (key of eight bytes, block of the source, block, two ways), and the piece with a
 * list of source functions. Each is its key and number of blocks and, unless that is 0, its name,
 * file, line, a mark for each block, edges (from, to), lines, and callers (key, block). */
#ifndef HONE_FORMAT_LLVM_MAP_H
#define HONE_FORMAT_LLVM_MAP_H

#include "base/cursor.h"
#include "profile/program_map.h"

#define LLVM_MAP_MAGIC "HMAP"

enum { LLVM_MAP_VERSION = 4 };

void llvm_map_write_record(const MappedFunction *function, Buffer *out);
bool llvm_map_read_record(Cursor *cursor, Arena *arena, MappedFunction *function);
/* A sampled image loads its records without their names. */
void llvm_map_write_nameless_record(const MappedFunction *function, Buffer *out);
bool llvm_map_read_nameless_record(Cursor *cursor, Arena *arena, MappedFunction *function);

/* These also serve what Hone adds to GCC's notes. */
void llvm_map_write_blocks(const MappedFunction *function, Buffer *out);
bool llvm_map_read_blocks(Cursor *cursor, Arena *arena, uint64_t version, MappedFunction *function);
bool llvm_map_read_version(Cursor *cursor, uint64_t *version);
/* Writes the sizes unpacked and packed, and then the bytes by zlib. */
void llvm_map_write_packed(Bytes plain, Buffer *out);

/* Writes one piece. */
void llvm_map_write(const ProgramMap *map, Buffer *out);
/* Adds the functions of all pieces. An inline function may be there more than once. */
bool llvm_map_read(Bytes section, ProgramMap *map, Error *error);

/* A piece of either sort (abi/notes.h). */
typedef struct {
    bool holds_names;
    uint64_t version, size;
    Cursor stored;
} MapPiece;

bool llvm_map_take_piece(Cursor *section, MapPiece *piece);
/* The most that pieces of this size may unpack to. */
uint64_t llvm_map_unpacking_budget(size_t size);

/* Ids whose names are wanted. A zeroed one is empty. */
typedef struct {
    Symbols symbols; /* a name is NULL until it is found */
    Table index;
} NameQuery;

bool name_query_add(Arena *arena, NameQuery *query, uint64_t id);
/* NULL if it was not found. */
const char *name_query_answer(const NameQuery *query, uint64_t id);

/* Writes one piece. */
void llvm_map_write_names(const Symbols *symbols, Buffer *out);
bool llvm_map_find_names(Cursor section, Arena *arena, NameQuery *query);

#endif

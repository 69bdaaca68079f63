/* The parts that LLVM's formats have in common. */
#ifndef HONE_FORMAT_LLVM_SHARED_H
#define HONE_FORMAT_LLVM_SHARED_H

#include "base/cursor.h"
#include "format/llvm.h"

enum {
    LLVM_VALUE_KINDS = 3,
    LLVM_VALUES_PER_SITE = 255,
    LLVM_MOST_BINARY_ID_BYTES = 1024,
    LLVM_MOST_COUNTERS = 1 << 28, /* of each kind, in one function */
};

/* Takes the kind and traits from the top half of a version word that was just read. */
bool llvm_read_flags(const Cursor *cursor, uint64_t version_word, Profile *head);
uint64_t llvm_flags(const Profile *profile, unsigned version);
/* `what` is "raw" or "indexed". */
bool llvm_check_version(const Cursor *cursor, const char *what, uint32_t version, uint32_t oldest,
                        uint32_t newest);

/* A function's value sites: the total size and number of kinds, then for each kind its number,
 * its count of sites, a byte per site for the count of values, padding, and (value, count) pairs.
 * Sets the key's numbers of sites. */
bool llvm_read_values(Cursor *cursor, Batch *batch, FunctionKey *key);
void llvm_write_values(const Function *function, unsigned version, Buffer *out);
size_t llvm_values_kept(const ValueSite *site);
unsigned llvm_value_kinds(unsigned version);
/* Empty if the version cannot hold it. */
Counters llvm_bitmap(const Profile *profile, const Function *function, unsigned version);

/* Each id is its length and its bytes, padded to eight. */
bool llvm_read_binary_ids(Cursor section, Profile *head);
void llvm_write_binary_ids(const Profile *profile, Buffer *out);

/* Hone's note: JSON with the provenance and what the format has no place for. NULL if there is
 * nothing to say. `version` is 0 for text. */
const char *llvm_write_note(Arena *arena, const Profile *profile, unsigned version);
bool llvm_read_note(Bytes note, Profile *head, Error *error);

#endif

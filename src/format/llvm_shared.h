/* The parts that LLVM's formats have in common. */
#ifndef HONE_FORMAT_LLVM_SHARED_H
#define HONE_FORMAT_LLVM_SHARED_H

#include "base/cursor.h"
#include "profile/profile.h"

enum {
    LLVM_VALUE_KINDS = 2,
    LLVM_VALUES_PER_SITE = 255,
};

#define LLVM_FLAG_IR (UINT64_C(1) << 56)
#define LLVM_FLAG_ENTRY_FIRST (UINT64_C(1) << 58)

/* Takes the profile's kind from a version word, refusing the kinds that the model cannot hold. */
bool llvm_read_flags(uint64_t version_word, Profile *profile, Error *error);
bool llvm_refuse(const char *feature, Error *error);

/* A function's value sites: the total size and number of kinds, then for each kind its number,
 * its count of sites, a byte per site for the count of values, padding, and (value, count) pairs.
 */
bool llvm_read_values(Cursor *cursor, Arena *arena, Function *function);
void llvm_write_values(const Function *function, Buffer *out);
size_t llvm_values_kept(const ValueSite *site);

#endif

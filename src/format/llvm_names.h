/* A section of names: runs of a size, a compressed size that may be 0, and names that are divided
 * by the byte 1. Each object file contributes a run. */
#ifndef HONE_FORMAT_LLVM_NAMES_H
#define HONE_FORMAT_LLVM_NAMES_H

#include "base/cursor.h"
#include "profile/profile.h"

/* What one file may still unpack. */
typedef struct {
    uint64_t bytes, names;
} NameBudget;

/* The name lasts only for the call. False when memory runs out. */
typedef bool NameVisitor(void *context, uint64_t id, Bytes name);

NameBudget llvm_name_budget(size_t file_size);
bool llvm_read_names(Cursor section, NameBudget *budget, NameVisitor *visit, void *context);
bool llvm_read_vtable_names(Cursor section, NameBudget *budget, Profile *head);
void llvm_write_vtable_names(const Profile *profile, Buffer *out);

#endif

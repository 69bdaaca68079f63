/* LLVM's instrumentation profiles: raw, indexed and text. Readers fill an empty profile; writers
 * take a sorted one. */
#ifndef HONE_FORMAT_LLVM_H
#define HONE_FORMAT_LLVM_H

#include "base/buffer.h"
#include "profile/profile.h"

bool llvm_raw_recognize(Bytes bytes);
bool llvm_raw_read(Bytes bytes, Profile *profile, Error *error);

bool llvm_indexed_recognize(Bytes bytes);
bool llvm_indexed_read(Bytes bytes, Profile *profile, Error *error);
/* Writes version 7, which holds all that the model does and which every supported Clang reads. */
bool llvm_indexed_write(const Profile *profile, Buffer *out, Error *error);

bool llvm_text_recognize(Bytes bytes);
bool llvm_text_read(Bytes bytes, Profile *profile, Error *error);
bool llvm_text_write(const Profile *profile, Buffer *out, Error *error);

#endif

/* MD5, which LLVM uses to name functions. Hone also uses it to tell contents apart; nothing
 * relies on it against an adversary. */
#ifndef HONE_BASE_DIGEST_H
#define HONE_BASE_DIGEST_H

#include "base/buffer.h"

typedef struct {
    char hex[33];
} Digest;

/* The first eight bytes of the MD5, little-endian. */
uint64_t digest_64(Bytes bytes);
uint64_t digest_name(const char *name);
Digest digest_bytes(Bytes bytes);
bool digest_file(const char *path, Digest *digest, Error *error);
bool digest_equal(const Digest *a, const Digest *b);

#endif

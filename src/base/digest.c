#include "base/digest.h"

#include <md5.h>
#include <string.h>

uint64_t digest_64(Bytes bytes)
{
    uint8_t sum[MD5_DIGEST_LENGTH];
    uint64_t low = 0;
    MD5_CTX context;

    MD5Init(&context);
    MD5Update(&context, bytes.data, bytes.size);
    MD5Final(sum, &context);
    for (int i = 7; i >= 0; i--)
        low = low << 8 | sum[i];
    return low;
}

uint64_t digest_name(const char *name)
{
    return digest_64(bytes_of_text(name));
}

Digest digest_bytes(Bytes bytes)
{
    Digest digest;

    MD5Data(bytes.data, bytes.size, digest.hex);
    return digest;
}

bool digest_file(const char *path, Digest *digest, Error *error)
{
    return MD5File(path, digest->hex) || FAIL_ERRNO(error, "cannot read %s", path);
}

bool digest_equal(const Digest *a, const Digest *b)
{
    return strcmp(a->hex, b->hex) == 0;
}

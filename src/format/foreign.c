#include "format/foreign.h"

#include "format/bundle.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "format/spool.h"

#define SIGNATURE(offset, text) offset, text, sizeof(text) - 1

static const char collect_one[] =
    "collect an instrumentation profile with `hone build --instrument` and `hone run`";

static const struct {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *what, *advice;
} foreigners[] = {
    {SIGNATURE(0, "\x81rforpm\xff"), "a MemProf profile", collect_one},
    {SIGNATURE(0, "---\nHeapProfileRecords"), "a MemProf profile", collect_one},
    {SIGNATURE(2, "\xd0\xb1\xf4\xc9\x94\xa8\x53"), "a sample profile (AutoFDO)", collect_one},
    {SIGNATURE(0, "adcg*704"), "a sample profile (AutoFDO)", collect_one},
    {SIGNATURE(0, "adcg\1\0\0\0"), "a sample profile (AutoFDO)", collect_one},
    {SIGNATURE(0, "adcg\2\0\0\0"), "a sample profile (AutoFDO)", collect_one},
    {SIGNATURE(0, "adcg\3\0\0\0"), "a sample profile (AutoFDO)", collect_one},
    {SIGNATURE(0, "PERFILE2"), "samples from perf", collect_one},
    {SIGNATURE(0, "CTXP"), "a contextual profile", collect_one},
    {SIGNATURE(0, "gcda"), "a big-endian .gcda", "Hone reads only little-endian ones"},
    {SIGNATURE(0, "oncg"), "GCC's notes (.gcno)", "the counts are in the .gcda of that name"},
    {SIGNATURE(0, "\177ELF"), "a program or an object", "run it with `hone run` to get a profile"},
    {SIGNATURE(0, "\x1f\x8b"), "a gzip file", "unpack it first"},
    {SIGNATURE(0, "\x28\xb5\x2f\xfd"), "a zstd file", "unpack it first"},
};

bool profile_check_start(Bytes start, Error *error)
{
    if (!start.size)
        return FAIL(error, "the file is empty; the program may have been killed, or have called "
                           "_exit, before it wrote its counts");
    for (size_t i = 0; i < COUNT_OF(foreigners); i++) {
        size_t offset = foreigners[i].offset;

        if (offset < start.size &&
            bytes_start_with((Bytes){start.data + offset, start.size - offset}, foreigners[i].bytes,
                             foreigners[i].size))
            return FAIL(error, "at offset 0: this is not an instrumentation profile but %s; %s",
                        foreigners[i].what, foreigners[i].advice);
    }
    if (gcda_recognize(start) || llvm_raw_recognize(start) || llvm_indexed_recognize(start) ||
        spool_recognize(start) || bundle_recognize(start) || llvm_text_recognize(start))
        return true;

    Arena arena = {0};
    error_set(error, ERROR_FAILED,
              "at offset 0: this is not an instrumentation profile; wanted the start of a "
              ".hraw, .profraw, .profdata, .proftext or .gcda file, found the bytes %s",
              bytes_as_hex(&arena, (Bytes){start.data, start.size < 8 ? start.size : 8}));
    arena_free(&arena);
    return false;
}

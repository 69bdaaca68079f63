/* Runs a fuzz target once on each file, with no need of libFuzzer. */
#include "fuzz.h"

#include "base/file.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        Arena arena = {0};
        Bytes bytes;
        Error error;

        if (!file_read(&arena, argv[i], &bytes, &error)) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
        fprintf(stderr, "%s\n", argv[i]);
        LLVMFuzzerTestOneInput(bytes.data, bytes.size);
        arena_free(&arena);
    }
    return 0;
}

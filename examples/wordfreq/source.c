#include "wordfreq.h"

static char page[2048];

static int next_from_file(Source *source)
{
    return getc(source->file);
}

static int next_from_page(Source *source)
{
    if (source->at == source->end) {
        if (source->repeats_left-- <= 0)
            return EOF;
        source->at = page;
    }
    return *source->at++;
}

Source source_from_file(FILE *file)
{
    return (Source){.next = next_from_file, .file = file};
}

Source source_from_nowhere(long pages)
{
    static const char *const words[] = {"Profile ", "guided ",   "optimization ", "makes ",
                                        "native ",  "programs ", "faster, ",      "measurably.\n"};
    uint32_t random = 1;
    char *end = page;

    while (end < page + sizeof page - LONGEST_WORD) {
        random = random * 1664525 + 1013904223;
        for (const char *letter = words[random >> 29]; *letter; letter++)
            *end++ = *letter;
    }
    return (Source){.next = next_from_page, .at = end, .end = end, .repeats_left = pages};
}

static bool is_plain_letter(int byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

static bool is_identifier_letter(int byte)
{
    return is_plain_letter(byte) || byte == '_' || (byte >= '0' && byte <= '9');
}

static int to_lower(int byte)
{
    return byte | 0x20;
}

static int unchanged(int byte)
{
    return byte;
}

const Alphabet plain_alphabet = {is_plain_letter, to_lower};
const Alphabet identifier_alphabet = {is_identifier_letter, unchanged};

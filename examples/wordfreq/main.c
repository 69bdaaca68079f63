/* wordfreq [--identifiers] [PAGES]: the commonest words of standard input, or of made-up text. */
#include "wordfreq.h"

#include <stdlib.h>
#include <string.h>

static bool count_words(Source *source, const Alphabet *alphabet, Table *table)
{
    char word[LONGEST_WORD + 1];
    size_t length = 0;

    for (;;) {
        int byte = source->next(source);

        if (byte != EOF && alphabet->is_letter(byte)) {
            if (length < LONGEST_WORD)
                word[length++] = (char)alphabet->fold(byte);
        } else if (length) {
            word[length] = '\0';
            length = 0;
            if (!table_count(table, word))
                return false;
        }
        if (byte == EOF)
            return true;
    }
}

int main(int argc, char **argv)
{
    static Table table;
    bool identifiers = argc > 1 && strcmp(argv[1], "--identifiers") == 0;
    const char *pages = argv[1 + identifiers];
    Source source = pages ? source_from_nowhere(strtol(pages, NULL, 10)) : source_from_file(stdin);

    table_init(&table);
    if (!count_words(&source, identifiers ? &identifier_alphabet : &plain_alphabet, &table)) {
        fputs("wordfreq: too many different words\n", stderr);
        return 1;
    }
    table_print_top(&table, 10);
    return 0;
}

/* run_sql FILE: runs a script on a database in memory and prints its rows. */
#include <sqlite3.h>
#include <stdio.h>

static int print_row(void *context, int count, char **values, char **names)
{
    (void)context, (void)names;
    for (int i = 0; i < count; i++)
        printf("%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
    return 0;
}

int main(int argc, char **argv)
{
    static char script[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    sqlite3 *database;

    if (!file)
        return 1;

    size_t size = fread(script, 1, sizeof script - 1, file);
    fclose(file);
    if (!size || sqlite3_open(":memory:", &database) != SQLITE_OK)
        return 1;

    int status = sqlite3_exec(database, script, print_row, NULL, NULL);
    if (status != SQLITE_OK)
        fprintf(stderr, "%s\n", sqlite3_errmsg(database));
    sqlite3_close(database);
    return status != SQLITE_OK;
}

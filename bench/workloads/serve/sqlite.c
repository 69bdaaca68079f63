#include "serve.h"

#include <sqlite3.h>
#include <stdio.h>

/* Its statistics of memory would put all threads behind one lock. */
__attribute__((constructor)) static void configure(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

void *worker_open(void)
{
    sqlite3 *database;

    sqlite3_open(":memory:", &database);
    sqlite3_exec(database, "CREATE TABLE events (path TEXT PRIMARY KEY, cost REAL) WITHOUT ROWID",
                 NULL, NULL, NULL);
    return database;
}

int worker_answer(void *worker, unsigned request)
{
    char script[256];

    snprintf(script, sizeof script,
             "REPLACE INTO events VALUES (printf('/shop/%%d', %u), %u);"
             "SELECT count(*), avg(cost) FROM events WHERE upper(path) LIKE '%%/1%%'",
             request % 97, request);
    return sqlite3_exec(worker, script, NULL, NULL, NULL) == SQLITE_OK;
}

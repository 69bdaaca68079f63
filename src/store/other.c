/* The checks go from the outside in: the files, the schema, SQLite's pages, and then the values.
 * Each relies on those before it. */
#include "store/other.h"

#include "base/file.h"
#include "base/path.h"
#include "store/database.h"
#include "store/schema.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

/* What all profiles and maps may unpack to: a flat amount, and a multiple of the file's size. */
enum { FREE_MIB = 16, MOST_GROWTH = 256 };

#define SANE_TIME " BETWEEN -1e12 AND 1e12"

/* Each query counts the rows that have the fault. */
static const struct {
    const char *sql, *fault;
} rules[] = {
    {"SELECT count(*) FROM runs WHERE time NOT" SANE_TIME " OR seconds NOT" SANE_TIME,
     "a run has an impossible time"},
    {"SELECT count(*) FROM losses WHERE time NOT" SANE_TIME, "a loss has an impossible time"},
    {"SELECT count(*) FROM runs WHERE profile NOT IN (SELECT id FROM profiles)",
     "a run has no profile"},
    {"SELECT count(*) FROM (SELECT build FROM binaries UNION SELECT build FROM gcc_notes)"
     " WHERE build NOT IN (SELECT id FROM builds WHERE id > 0)",
     "a map has no build"},
    {"SELECT count(*) FROM ingredients WHERE extent < 0", "a run has negative counts"},
    {"SELECT count(*) FROM growing_files WHERE extent < 0", "a file has negative counts"},
};

static bool refuse(const Store *store, const char *fault, Error *error)
{
    return FAIL(error,
                "the store in %s is damaged, or was changed by another program: %.300s; add the "
                "files that it was made from",
                store->folder, fault);
}

/* A journal that ends in these bytes names another file, which SQLite would delete after it has
 * played the journal back. Hone writes no such journal. */
static bool names_super_journal(const char *path, off_t size)
{
    static const uint8_t magic[] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7};
    uint8_t end[sizeof magic] = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return false;

    bool found = pread(descriptor, end, sizeof end, size - (off_t)sizeof end) == sizeof end &&
                 memcmp(end, magic, sizeof end) == 0;
    close(descriptor);
    return found;
}

/* Opening a pipe would wait for ever. */
static bool check_files(Store *store, const char *path, Error *error)
{
    const char *journal = arena_format(&store->arena, "%s-journal", path);
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(store, STORE_FILE " is no regular file", error);
    if (lstat(journal, &status) == 0 &&
        (!S_ISREG(status.st_mode) || names_super_journal(journal, status.st_size)))
        return refuse(store, "its journal is not one of Hone's", error);
    return arena_check(&store->arena, error);
}

static bool list_texts(Store *store, Arena *arena, const char *sql, Words *texts, Error *error)
{
    Query query = query_start(store, sql);

    while (query_row(&query))
        words_add(arena, texts, column_text(&query, arena));
    return query_finish(&query, error) && arena_check(arena, error);
}

/* So it has no trigger, view, virtual table or computed column. */
static bool check_schema(Store *store, size_t version, Error *error)
{
    static const char sql[] = "SELECT coalesce(sql, name, '') FROM sqlite_master";
    Store model = {.folder = "memory", .home = "", .is_scratch = true};
    Arena *arena = &store->arena;
    Words wanted = {0}, found = {0};
    bool ok = database_open(&model, ":memory:", 0, error) &&
              schema_advance(&model, 0, version, error) &&
              list_texts(&model, arena, sql, &wanted, error) &&
              list_texts(store, arena, sql, &found, error);

    store_close(&model);
    for (size_t i = 0; ok && i < found.count; i++)
        ok = words_contain(&wanted, found.items[i]) ||
             refuse(store, arena_format(arena, "Hone never wrote `%s`", found.items[i]), error);
    for (size_t i = 0; ok && i < wanted.count; i++)
        ok = words_contain(&found, wanted.items[i]) ||
             refuse(store, arena_format(arena, "it lacks `%s`", wanted.items[i]), error);
    return ok;
}

/* This also finds a null where the schema allows none. */
static bool check_pages(Store *store, Error *error)
{
    Words faults = {0};

    return list_texts(store, &store->arena, "PRAGMA integrity_check(1)", &faults, error) &&
           (!faults.count || text_equal(faults.items[0], "ok") ||
            refuse(store, faults.items[0], error));
}

/* SQLite lets any column hold a value of any type. The first query writes one for each table. */
static bool check_types(Store *store, Error *error)
{
    Words queries = {0}, faults = {0};
    bool ok = list_texts(
        store, &store->arena,
        "SELECT 'SELECT CASE ' || group_concat(printf("
        "  'WHEN typeof(%s) NOT IN (%Q, ''null'') THEN ''%s.%s has a value that is no %s''',"
        "  c.name, lower(c.type), t.name, c.name, lower(c.type)), ' ')"
        " || ' END AS fault FROM ' || t.name || ' WHERE fault NOT NULL LIMIT 1'"
        " FROM sqlite_master AS t, pragma_table_info(t.name) AS c"
        " WHERE t.type = 'table' AND c.type != '' GROUP BY t.name",
        &queries, error);

    for (size_t i = 0; ok && !faults.count && i < queries.count; i++)
        ok = list_texts(store, &store->arena, queries.items[i], &faults, error);
    return ok && (!faults.count || refuse(store, faults.items[0], error));
}

/* A blob that does not say its size fails when it is unpacked. */
static void give_unpacked_size(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const void *packed = sqlite3_value_blob(arguments[0]);
    unsigned long long size =
        ZSTD_getFrameContentSize(packed, (size_t)sqlite3_value_bytes(arguments[0]));

    (void)count;
    sqlite3_result_double(context, size < ZSTD_CONTENTSIZE_ERROR ? (double)size : 0);
}

static bool check_sizes(Store *store, const char *path, Error *error)
{
    struct stat status;
    int64_t unpacked;

    if (!database_define(store, "unpacked", 1, give_unpacked_size, error) ||
        !database_ask(store,
                      "SELECT (SELECT total(unpacked(counts) + unpacked(map)) FROM profile_files)"
                      " + (SELECT total(unpacked(map)) FROM binaries)"
                      " + (SELECT total(unpacked(notes)) FROM gcc_notes)",
                      &unpacked, error))
        return false;
    if (stat(path, &status) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    return (unpacked - (FREE_MIB << 20)) / MOST_GROWTH <= status.st_size ||
           FAIL(error,
                "the store in %s claims to unpack to %lld MiB, and Hone takes at most %d MiB plus "
                "%d times a store's size; add the files that it was made from",
                store->folder, (long long)(unpacked >> 20), FREE_MIB, MOST_GROWTH);
}

static bool check_rules(Store *store, Error *error)
{
    int64_t rows;

    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!database_ask(store, rules[i].sql, &rows, error))
            return false;
        if (rows)
            return refuse(store, rules[i].fault, error);
    }
    return true;
}

static bool move_to_copy(Store *store, Error *error)
{
    sqlite3 *original = store->database;
    bool ok = database_open(store, "", SQLITE_OPEN_CREATE, error);
    sqlite3_backup *backup =
        ok ? sqlite3_backup_init(store->database, "main", original, "main") : NULL;
    bool copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;

    sqlite3_backup_finish(backup);
    sqlite3_close(original);
    return ok && (copied || FAIL(error, "cannot copy the older store in %s: %s", store->folder,
                                 sqlite3_errmsg(store->database)));
}

bool store_open_other(Store *store, const char *folder, Error *error)
{
    const char *named = path_join(&store->arena, folder, STORE_FILE);
    /* SQLite follows links, and looks for the journal where they lead. */
    char *path = realpath(named, NULL);
    size_t version;

    if (!path)
        return FAIL_ERRNO(error, "cannot read %s", named);
    store->home = store->folder = arena_text(&store->arena, folder);
    store->is_scratch = true;

    /* Only a writer can undo what a killed one left half done; SQLite falls back to reading. */
    bool ok = check_files(store, path, error) && database_open(store, path, 0, error);
    if (ok)
        database_heed_interrupts(store);
    ok = ok && database_execute(store, "PRAGMA cell_size_check = ON", error) &&
         schema_read_version(store, &version, error) && check_schema(store, version, error) &&
         check_pages(store, error) && check_types(store, error) &&
         (version == STORE_VERSION ||
          (move_to_copy(store, error) && schema_migrate(store, version, error))) &&
         check_sizes(store, path, error) && check_rules(store, error);
    free(path);
    return ok;
}

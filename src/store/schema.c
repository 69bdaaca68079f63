#include "store/schema.h"

#include "store/database.h"
#include "store/ingredients.h"

#include <sys/stat.h>

enum { APPLICATION_ID = 0x486f6e65 };

/* Step N takes the schema from version N to N + 1. A released step never changes. */
static const char *const migrations[] = {
    "CREATE TABLE profiles (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE);"
    "CREATE TABLE profile_files (profile INTEGER NOT NULL REFERENCES profiles, name TEXT NOT NULL,"
    "  counts BLOB NOT NULL, map BLOB NOT NULL, PRIMARY KEY (profile, name));"
    "CREATE TABLE builds (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, directory TEXT NOT NULL,"
    "  command TEXT NOT NULL, mode TEXT NOT NULL, status INTEGER NOT NULL, compiler TEXT,"
    "  optimization TEXT, lto INTEGER NOT NULL, flags TEXT NOT NULL,"
    "  profile INTEGER REFERENCES profiles);"
    "CREATE TABLE outputs (path TEXT PRIMARY KEY, build INTEGER NOT NULL REFERENCES builds,"
    "  recipe TEXT NOT NULL, command TEXT NOT NULL, linked INTEGER NOT NULL,"
    "  size INTEGER NOT NULL, modified INTEGER NOT NULL, detail TEXT NOT NULL);"
    "CREATE TABLE gcc_notes (counts_path TEXT NOT NULL, stamp INTEGER NOT NULL,"
    "  build INTEGER NOT NULL REFERENCES builds, directory TEXT NOT NULL, source TEXT NOT NULL,"
    "  stem TEXT NOT NULL, notes BLOB NOT NULL, PRIMARY KEY (counts_path, stamp));"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, build INTEGER REFERENCES builds, label TEXT,"
    "  command TEXT NOT NULL, host TEXT NOT NULL, time INTEGER NOT NULL, seconds REAL NOT NULL,"
    "  status INTEGER NOT NULL, kind TEXT NOT NULL, functions INTEGER NOT NULL,"
    "  weight REAL NOT NULL, profile INTEGER NOT NULL REFERENCES profiles);",

    "CREATE TABLE binaries (build_id BLOB PRIMARY KEY, build INTEGER NOT NULL REFERENCES builds,"
    "  map BLOB NOT NULL);"
    "ALTER TABLE builds ADD profile_digest TEXT;"
    "ALTER TABLE builds ADD profile_name TEXT;"
    "ALTER TABLE runs ADD origin TEXT;"
    "ALTER TABLE runs ADD live INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD build_id TEXT;"
    "ALTER TABLE runs ADD sampled INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD rate REAL NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD bursts INTEGER NOT NULL DEFAULT 0;"
    "CREATE UNIQUE INDEX runs_by_origin ON runs (origin);"
    "CREATE INDEX runs_by_profile ON runs (profile);",

    "CREATE TABLE sketches (profile INTEGER PRIMARY KEY REFERENCES profiles, sketch BLOB NOT NULL);"
    "CREATE TABLE set_aside (path TEXT PRIMARY KEY, reason TEXT NOT NULL, time INTEGER NOT NULL);"
    "CREATE INDEX runs_by_build_id ON runs (build_id) WHERE build IS NULL;"
    "UPDATE runs SET origin = 'run ' || host || ' ' || time || ' ' || seconds || ' ' || id"
    "  WHERE origin IS NULL;",

    "CREATE TABLE migration (last_run INTEGER NOT NULL, changed INTEGER NOT NULL);"
    "INSERT INTO migration SELECT id, last_change() FROM runs ORDER BY id DESC LIMIT 1;"
    "CREATE TABLE losses (origin TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,"
    "  place TEXT NOT NULL, host TEXT NOT NULL, build_id TEXT NOT NULL, time INTEGER NOT NULL,"
    "  minor INTEGER NOT NULL, PRIMARY KEY (origin, kind, text, place, host, build_id))"
    "  WITHOUT ROWID;"
    /* Only a new table can get AUTOINCREMENT, which keeps an id from being used again. */
    "CREATE TABLE old AS SELECT * FROM profiles;"
    "DROP TABLE profiles;"
    "CREATE TABLE profiles (id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE);"
    "INSERT INTO profiles SELECT * FROM old;"
    "DROP TABLE old;"
    "CREATE TABLE old AS SELECT *, iif(sampled AND rate > 0, rate, 1) FROM runs;"
    "UPDATE old SET origin = 'run ' || host || ' ' || time || ' ' || seconds || ' ' || id"
    "  WHERE origin IS NULL;"
    "DROP TABLE runs;"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, build INTEGER REFERENCES builds,"
    "  label TEXT, command TEXT NOT NULL, host TEXT NOT NULL, time INTEGER NOT NULL,"
    "  seconds REAL NOT NULL, status INTEGER NOT NULL, kind TEXT NOT NULL,"
    "  functions INTEGER NOT NULL, weight REAL NOT NULL,"
    "  profile INTEGER NOT NULL REFERENCES profiles, origin TEXT NOT NULL UNIQUE,"
    "  live INTEGER NOT NULL, build_id TEXT, sampled INTEGER NOT NULL, rate REAL NOT NULL,"
    "  bursts INTEGER NOT NULL, real_rate REAL NOT NULL);"
    "INSERT INTO runs SELECT * FROM old;"
    "DROP TABLE old;"
    "CREATE INDEX runs_by_profile ON runs (profile);"
    "CREATE INDEX runs_by_build_id ON runs (build_id) WHERE build IS NULL;"
    "CREATE TABLE ingredients (run INTEGER NOT NULL REFERENCES runs, id INTEGER NOT NULL,"
    "  extent INTEGER NOT NULL, PRIMARY KEY (run, id)) WITHOUT ROWID;"
    "CREATE INDEX ingredients_by_id ON ingredients (id);"
    "INSERT INTO ingredients SELECT id, ingredient_id(origin),"
    "  iif(live, CAST(weight AS INTEGER), 0x7fffffffffffffff) FROM runs;"
    "CREATE TABLE covers (part INTEGER NOT NULL REFERENCES runs,"
    "  whole INTEGER NOT NULL REFERENCES runs, PRIMARY KEY (part, whole)) WITHOUT ROWID;"
    "CREATE INDEX covers_by_whole ON covers (whole);"
    "CREATE TABLE growing_files (run INTEGER NOT NULL REFERENCES runs, id INTEGER NOT NULL,"
    "  extent INTEGER NOT NULL, PRIMARY KEY (run, id)) WITHOUT ROWID;"
    "CREATE INDEX growing_files_by_id ON growing_files (id, extent);"
    "CREATE INDEX runs_by_command ON runs (command);",
};

_Static_assert(COUNT_OF(migrations) == STORE_VERSION, "each version has one step");

static void give_ingredient_id(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const char *origin = (const char *)sqlite3_value_text(arguments[0]);

    (void)count;
    sqlite3_result_int64(context, (int64_t)ingredient_id(origin ? origin : ""));
}

/* In nanoseconds, or 0 if the store is in no file. */
static void give_last_change(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const char *path = sqlite3_db_filename(sqlite3_context_db_handle(context), "main");
    struct stat status;
    bool is_known =
        path && stat(path, &status) == 0 && status.st_mtime > 0 && status.st_mtime <= UINT32_MAX;

    (void)count, (void)arguments;
    sqlite3_result_int64(context,
                         is_known ? status.st_mtime * 1000000000 + status.st_mtim.tv_nsec : 0);
}

bool schema_advance(Store *store, size_t from, size_t to, Error *error)
{
    const char *mark = arena_format(
        &store->arena, "PRAGMA application_id = %d; PRAGMA user_version = %zu", APPLICATION_ID, to);
    bool ok = database_define(store, "ingredient_id", 1, give_ingredient_id, error) &&
              database_define(store, "last_change", 0, give_last_change, error);

    for (; ok && from < to; from++)
        ok = database_execute(store, migrations[from], error);
    return ok && arena_check(&store->arena, error) && database_execute(store, mark, error);
}

bool schema_read_version(Store *store, size_t *version, Error *error)
{
    int64_t number, application, tables;

    /* The three must be of one moment, as another process may be creating the store. */
    if (!database_execute(store, "SAVEPOINT version", error))
        return false;

    bool ok = database_ask(store, "PRAGMA user_version", &number, error) &&
              database_ask(store, "PRAGMA application_id", &application, error) &&
              database_ask(store, "SELECT count(*) FROM sqlite_master", &tables, error);
    database_execute(store, "RELEASE version", &(Error){0});
    if (!ok)
        return false;
    if (number < 0 || (application != APPLICATION_ID && (application || number || tables)))
        return FAIL(error,
                    "%s/" STORE_FILE " is a database of another program, and no store of Hone's; "
                    "choose another folder",
                    store->folder);
    *version = (size_t)number;
    return *version <= STORE_VERSION ||
           FAIL(error,
                "the store in %s has version %zu, and this Hone reads up to %d; upgrade Hone, "
                "or set HONE_DIR to another folder",
                store->folder, *version, STORE_VERSION);
}

bool schema_migrate(Store *store, size_t version, Error *error)
{
    if (version == STORE_VERSION)
        return true;
    /* It lets pruning shrink the file without a second copy, and must come before any table. */
    if (!version && !database_execute(store, "PRAGMA auto_vacuum = INCREMENTAL", error))
        return false;
    /* Another process may get there first, so look again under the lock. */
    return store_begin(store, error) &&
           store_end(store,
                     schema_read_version(store, &version, error) &&
                         schema_advance(store, version, STORE_VERSION, error),
                     error);
}

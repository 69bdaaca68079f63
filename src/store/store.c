#include "store/database.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x486f6e65, BUSY_MILLISECONDS = 600000 };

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

    "CREATE TABLE losses (origin TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,"
    "  place TEXT NOT NULL, host TEXT NOT NULL, build_id TEXT NOT NULL, time INTEGER NOT NULL,"
    "  minor INTEGER NOT NULL, PRIMARY KEY (origin, kind, text, place, host, build_id))"
    "  WITHOUT ROWID;"
    "ALTER TABLE runs ADD real_rate REAL NOT NULL DEFAULT 1;"
    "UPDATE runs SET real_rate = rate WHERE sampled AND rate > 0;",
};

/* SQLite's writers only poll, so a busy one would starve the rest. One that waits holds the
 * folder's lock, which the busy one must get before it begins again. Without locks it still works.
 */
bool store_begin(Store *store, Error *error)
{
    int turnstile =
        store->is_scratch ? -1 : open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (turnstile >= 0)
        flock(turnstile, LOCK_EX);

    bool ok = database_execute(store, "BEGIN IMMEDIATE", error);
    if (turnstile >= 0)
        close(turnstile);
    return ok;
}

bool store_end(Store *store, bool ok, Error *error)
{
    if (ok && database_execute(store, "COMMIT", error))
        return true;
    sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static bool read_version(Store *store, size_t *version, Error *error)
{
    Query query = query_start(store, "PRAGMA user_version");

    *version = query_row(&query) ? (size_t)column_integer(&query) : 0;
    if (!query_finish(&query, error))
        return false;
    return *version <= COUNT_OF(migrations) ||
           FAIL(error,
                "the store in %s has version %zu, and this Hone reads up to %zu; upgrade Hone, "
                "or set HONE_DIR to another folder",
                store->folder, *version, COUNT_OF(migrations));
}

static bool migrate(Store *store, Error *error)
{
    size_t version;

    if (!read_version(store, &version, error))
        return false;
    if (version == COUNT_OF(migrations))
        return true;

    /* Another process may get there first, so look again under the lock. */
    bool ok = store_begin(store, error) && read_version(store, &version, error);
    for (; ok && version < COUNT_OF(migrations); version++)
        ok = database_execute(store, migrations[version], error);

    const char *mark =
        arena_format(&store->arena, "PRAGMA application_id = %d; PRAGMA user_version = %zu",
                     APPLICATION_ID, COUNT_OF(migrations));
    ok = ok && arena_check(&store->arena, error) && database_execute(store, mark, error);
    return store_end(store, ok, error);
}

static bool open_database(Store *store, const char *path, int flags, Error *error)
{
    if (sqlite3_open_v2(path, &store->database, flags, NULL) != SQLITE_OK)
        return FAIL(error, "cannot open %s: %s", path, sqlite3_errmsg(store->database));
    sqlite3_busy_timeout(store->database, BUSY_MILLISECONDS);
    return true;
}

bool store_open(Store *store, bool create, Error *error)
{
    Arena *arena = &store->arena;
    const char *chosen = getenv("HONE_DIR"), *current;

    if (!path_current(arena, &current, error))
        return false;
    store->folder = path_absolute(arena, current, chosen && *chosen ? chosen : STORE_FOLDER);

    store->home = path_folder(arena, store->folder);

    const char *path = path_join(arena, store->folder, STORE_FILE);
    const char *ignore_path = path_join(arena, store->folder, ".gitignore");
    if (!arena_check(arena, error))
        return false;
    if (create && !file_is_folder(store->folder) &&
        !(folder_create(store->folder, error) &&
          file_write(ignore_path, bytes_of_text("*\n"), error))) {
        error_append(error, "; set HONE_DIR to a folder that Hone may write");
        return false;
    }
    return open_database(store, create || file_exists(path) ? path : ":memory:",
                         SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error) &&
           migrate(store, error);
}

bool store_open_scratch(Store *store, Error *error)
{
    if (!path_current(&store->arena, &store->home, error))
        return false;
    store->folder = "the temporary folder";
    store->is_scratch = true;
    return open_database(store, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error) &&
           migrate(store, error);
}

/* An older one is migrated in a temporary copy. */
bool store_open_other(Store *store, const char *folder, Error *error)
{
    size_t version;

    store->home = store->folder = arena_text(&store->arena, folder);
    store->is_scratch = true;
    /* Only a writer can undo what a killed one left half done; SQLite falls back to reading. */
    if (!open_database(store, path_join(&store->arena, folder, STORE_FILE), SQLITE_OPEN_READWRITE,
                       error) ||
        !read_version(store, &version, error))
        return false;
    if (version == COUNT_OF(migrations))
        return true;

    sqlite3 *original = store->database;
    bool ok = open_database(store, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    sqlite3_backup *backup =
        ok ? sqlite3_backup_init(store->database, "main", original, "main") : NULL;
    bool copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;

    sqlite3_backup_finish(backup);
    sqlite3_close(original);
    return ok &&
           (copied || FAIL(error, "cannot copy the older store in %s: %s", folder,
                           sqlite3_errmsg(store->database))) &&
           migrate(store, error);
}

void store_close(Store *store)
{
    sqlite3_close(store->database);
    if (store->locked)
        close(store->lock);
    arena_free(&store->arena);
    *store = (Store){0};
}

bool store_subfolder(Store *store, const char *name, const char **path, Error *error)
{
    *path = path_join(&store->arena, store->folder, name);
    return arena_check(&store->arena, error) && folder_create(*path, error);
}

bool store_lock_builds(Store *store, const Progress *progress, Error *error)
{
    if (store->locked)
        return true;

    const char *path = path_join(&store->arena, store->folder, "build.lock");
    store->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (store->lock < 0)
        return FAIL_ERRNO(error, "cannot open %s", path);
    store->locked = true;
    for (bool told = false; flock(store->lock, LOCK_EX | LOCK_NB) != 0; told = true) {
        if (errno != EWOULDBLOCK)
            return FAIL_ERRNO(error, "cannot lock %s", path);
        if (!told)
            progress_tell(progress, PROGRESS_NOTE, "waiting for another build that uses %s",
                          store->folder);
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
        if (!interrupts_check(error))
            return false;
    }
    return true;
}

Digest profile_files_digest(const ProfileFiles *files)
{
    Digest parts[4] = {0};

    for (size_t i = 0; i < files->count; i++) {
        parts[1] = digest_bytes(bytes_of_text(files->items[i].name));
        parts[2] = digest_bytes(files->items[i].counts);
        parts[3] = digest_bytes(files->items[i].map);
        parts[0] = digest_bytes((Bytes){(const uint8_t *)parts, sizeof parts});
    }
    return parts[0];
}

bool store_pack_files(Arena *arena, const ProfileFiles *files, PackedProfile *packed, Error *error)
{
    if (!*packed->digest.hex)
        packed->digest = profile_files_digest(files);
    for (size_t i = 0; i < files->count; i++) {
        ProfileFile *file = ARRAY_ADD(arena, &packed->files);

        if (file)
            *file =
                (ProfileFile){files->items[i].name, database_pack(arena, files->items[i].counts),
                              database_pack(arena, files->items[i].map)};
    }
    return arena_check(arena, error);
}

bool store_put_packed(Store *store, const PackedProfile *packed, int64_t *id, Error *error)
{
    const ProfileFiles *files = &packed->files;
    Query query = query_start(store, "SELECT id FROM profiles WHERE digest = ?");

    query_text(&query, packed->digest.hex);
    *id = query_row(&query) ? column_integer(&query) : 0;
    if (!query_finish(&query, error))
        return false;
    if (*id)
        return true;

    query = query_start(store, "INSERT INTO profiles (digest) VALUES (?)");
    query_text(&query, packed->digest.hex);
    if (!query_execute(&query, error))
        return false;
    *id = sqlite3_last_insert_rowid(store->database);
    for (size_t i = 0; i < files->count; i++) {
        query = query_start(store, "INSERT INTO profile_files VALUES (?, ?, ?, ?)");
        query_integer(&query, *id);
        query_text(&query, files->items[i].name);
        query_bytes(&query, files->items[i].counts);
        query_bytes(&query, files->items[i].map);
        if (!query_execute(&query, error))
            return false;
    }
    return true;
}

bool store_put_profile(Store *store, const ProfileFiles *files, int64_t *id, Error *error)
{
    Arena arena = {0};
    PackedProfile packed = {0};
    bool ok = store_pack_files(&arena, files, &packed, error) &&
              store_put_packed(store, &packed, id, error);

    arena_free(&arena);
    return ok;
}

bool store_release_profile(Store *store, int64_t id, Error *error)
{
    Query query = query_start(store, "DELETE FROM profiles WHERE id = ?1"
                                     " AND NOT EXISTS (SELECT 1 FROM runs WHERE profile = ?1)"
                                     " AND NOT EXISTS (SELECT 1 FROM builds WHERE profile = ?1)");

    query_integer(&query, id);
    if (!query_execute(&query, error))
        return false;
    if (!sqlite3_changes(store->database))
        return true;
    query = query_start(store, "DELETE FROM profile_files WHERE profile = ?");
    query_integer(&query, id);
    if (!query_execute(&query, error))
        return false;
    query = query_start(store, "DELETE FROM sketches WHERE profile = ?");
    query_integer(&query, id);
    return query_execute(&query, error);
}

static bool read_files(Store *store, const char *sql, int64_t id, Arena *arena, ProfileFiles *files,
                       Error *error)
{
    Query query = query_start(store, sql);
    ProfileFile *file;

    query_integer(&query, id);
    while (query_row(&query) && (file = ARRAY_ADD(arena, files))) {
        file->name = column_text(&query, arena);
        file->counts = column_packed(&query, arena);
        file->map = column_packed(&query, arena);
    }
    return query_finish(&query, error) && arena_check(arena, error);
}

#define SELECT_FILES "SELECT name, counts, map FROM profile_files WHERE profile = "

bool store_get_profile_files(Store *store, Arena *arena, int64_t id, ProfileFiles *files,
                             Error *error)
{
    return read_files(store, SELECT_FILES "? ORDER BY name", id, arena, files, error);
}

bool store_get_run_files(Store *store, Arena *arena, int64_t run, ProfileFiles *files, Error *error)
{
    return read_files(store, SELECT_FILES "(SELECT profile FROM runs WHERE id = ?) ORDER BY name",
                      run, arena, files, error);
}

bool store_get_profile(Store *store, int64_t id, Profile *profile, Error *error)
{
    Arena arena = {0};
    ProfileFiles files = {0};
    bool ok = store_get_profile_files(store, &arena, id, &files, error) &&
              (profile_decode_all(&files, NULL, profile, error) ||
               FAIL_IN(error, "the store in %s", store->folder));

    arena_free(&arena);
    return ok;
}

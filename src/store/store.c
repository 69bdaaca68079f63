#include "store/database.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* SQLite takes rows of up to a billion bytes. */
enum { MOST_PACKED_MIB = 900 };

/* SQLite's writers only poll, so a busy one would starve the rest. One that waits holds the
 * folder's lock, which the busy one must get before it begins again. Without locks it still works.
 */
bool store_begin(Store *store, Error *error)
{
    int turnstile =
        store->is_scratch ? -1 : open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = true;

    for (int tries = 0;
         ok && turnstile >= 0 && flock(turnstile, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         tries++)
        ok = database_wait(store, tries) || database_fail(store, SQLITE_BUSY, error);
    ok = ok && database_execute(store, "BEGIN IMMEDIATE", error);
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

/* The store keeps commands, which may hold secrets. So only those who may write in its folder get
 * to read it. HONE_DIR may name a folder with other uses, and that keeps its mode. */
static void make_private(const Store *store, const char *path)
{
    struct stat folder, file;

    if (stat(store->folder, &folder) != 0 || stat(path, &file) != 0)
        return;

    mode_t writers = folder.st_mode & S_ISVTX ? 0 : folder.st_mode;
    mode_t denied = writers & S_IWOTH ? 0 : writers & S_IWGRP ? S_IRWXO : S_IRWXG | S_IRWXO;
    chmod(path, file.st_mode & ALLPERMS & ~denied);
    if (text_equal(path_name(store->folder), STORE_FOLDER))
        chmod(store->folder, folder.st_mode & ALLPERMS & ~denied);
}

static bool create_folder(const char *folder, const char *ignore_path, Error *error)
{
    if (!folder_create(folder, error))
        return false;
    /* Some file systems have no modes, which is no failure. */
    chmod(folder, S_IRWXU);
    return file_write(ignore_path, bytes_of_text("*\n"), error);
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
        !create_folder(store->folder, ignore_path, error)) {
        error_append(error, "; set HONE_DIR to a folder that Hone may write");
        return false;
    }
    if (access(path, R_OK) != 0 && errno == EACCES)
        return FAIL(error,
                    "the store in %s is private to another user; run Hone as that user, or set "
                    "HONE_DIR to another folder",
                    store->folder);

    bool on_disk = create || file_exists(path);
    size_t version;
    if (!database_open(store, on_disk ? path : ":memory:", SQLITE_OPEN_CREATE, error) ||
        !schema_read_version(store, &version, error))
        return false;
    /* Only this once, so that the modes that a user gives it later stay. */
    if (on_disk && version < STORE_VERSION)
        make_private(store, path);
    return schema_migrate(store, version, error);
}

bool store_open_scratch(Store *store, Error *error)
{
    if (!path_current(&store->arena, &store->home, error))
        return false;
    store->folder = "the temporary folder";
    store->is_scratch = true;
    return database_open(store, "", SQLITE_OPEN_CREATE, error) && schema_migrate(store, 0, error);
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
        if (file && file->counts.size + file->map.size > (size_t)MOST_PACKED_MIB << 20)
            return FAIL(error,
                        "the counts take over %d MiB even when compressed, which is the most that "
                        "the store keeps of one file; `hone merge` can still read them",
                        MOST_PACKED_MIB);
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
    return database_execute_for(store,
                                "DELETE FROM profiles WHERE id = ?1"
                                " AND NOT EXISTS (SELECT 1 FROM runs WHERE profile = ?1)"
                                " AND NOT EXISTS (SELECT 1 FROM builds WHERE profile = ?1)",
                                id, error) &&
           (!sqlite3_changes(store->database) ||
            (database_execute_for(store, "DELETE FROM profile_files WHERE profile = ?", id,
                                  error) &&
             database_execute_for(store, "DELETE FROM sketches WHERE profile = ?", id, error)));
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

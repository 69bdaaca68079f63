#include "workflow/study_journal.h"

#include "base/file.h"
#include "base/path.h"

enum { JOURNAL_VERSION = 1 };

static const char *journal_path(const Journal *journal)
{
    return path_join(journal->arena, journal->folder, "journal.json");
}

static const char *profile_path(const Journal *journal, const char *name)
{
    return arena_format(journal->arena, "%s/%s.profdata", journal->folder, name);
}

static bool digest_programs(Arena *arena, const Snapshot *plain, Digest *all, Error *error)
{
    Words digests = {0};

    for (size_t i = 0; i < plain->count; i++) {
        if (!plain->items[i].runnable)
            continue;
        if (!digest_file(plain->items[i].copy, all, error))
            return false;
        words_add(arena, &digests, arena_text(arena, all->hex));
    }
    words_sort(&digests);
    *all = digest_bytes(bytes_of_text(words_join(arena, &digests, "")));
    return arena_check(arena, error);
}

/* Why the earlier study is of no use, or NULL. */
static const char *find_objection(const json_t *earlier, const json_t *now, Resumption resumption)
{
    if (json_get_integer(earlier, "version") != JOURNAL_VERSION ||
        !json_is_object(json_object_get(earlier, "profiles")) ||
        !json_is_object(json_object_get(earlier, "speedups")))
        return "its journal cannot be read";
    if (!json_equal(json_object_get(earlier, "commands"), json_object_get(now, "commands")))
        return "its commands were different";
    if (resumption != RESUME_ALWAYS &&
        !json_equal(json_object_get(earlier, "programs"), json_object_get(now, "programs")))
        return "the program has changed (for a build that is not reproducible, add --resume)";
    return NULL;
}

bool journal_open(Journal *journal, Store *store, const StudyRequest *request,
                  const Snapshot *plain, Error *error)
{
    const OptimizeRequest *project = &request->project;
    Digest programs;

    if (!digest_programs(journal->arena, plain, &programs, error) ||
        !store_subfolder(store, "study", &journal->folder, error))
        return false;
    journal->contents =
        json_pack("{si s[ooo] ss s{} s{}}", "version", JOURNAL_VERSION, "commands",
                  json_text(project->build), json_words(&project->runs),
                  json_words(&project->checks), "programs", programs.hex, "profiles", "speedups");
    if (!journal->contents)
        return FAIL_MEMORY(error);
    if (request->resumption != RESUME_NEVER && file_exists(journal_path(journal))) {
        json_t *earlier = json_read_file(journal_path(journal), error);
        const char *objection = find_objection(earlier, journal->contents, request->resumption);

        if (!objection) {
            json_decref(journal->contents);
            journal->contents = earlier;
            progress_tell(project->progress, PROGRESS_NOTE,
                          "resuming the study in %s; --restart starts afresh", journal->folder);
            return true;
        }
        json_decref(earlier);
        progress_tell(project->progress, PROGRESS_NOTE, "not resuming the earlier study: %s",
                      objection);
    }
    return json_save_file(journal_path(journal), json_incref(journal->contents), error);
}

void journal_close(Journal *journal)
{
    json_decref(journal->contents);
}

static json_t *find(const Journal *journal, const char *kind, const char *name)
{
    return json_object_get(json_object_get(journal->contents, kind), name);
}

static bool put(Journal *journal, const char *kind, const char *name, json_t *value, Error *error)
{
    if (json_object_set_new(json_object_get(journal->contents, kind), name, value) != 0)
        return FAIL_MEMORY(error);
    return json_save_file(journal_path(journal), json_incref(journal->contents), error);
}

bool journal_has_profile(const Journal *journal, const char *name)
{
    const json_t *has_counts = find(journal, "profiles", name);

    return json_is_false(has_counts) || (has_counts && file_exists(profile_path(journal, name)));
}

bool journal_put_profile(Journal *journal, const char *name, Profile *profile, Error *error)
{
    bool has_counts = profile_weight(profile);

    return (!has_counts || profile_save(profile, profile_path(journal, name),
                                        &(ProfileTarget){.kept = true}, error)) &&
           put(journal, "profiles", name, json_boolean(has_counts), error);
}

bool journal_get_profile(const Journal *journal, const char *name, Profile *profile, Error *error)
{
    const char *path = profile_path(journal, name);
    ProfileFile file = {.name = ""};
    Arena arena = {0};
    bool ok = json_is_false(find(journal, "profiles", name)) ||
              (file_read(&arena, path, &file.counts, error) &&
               (profile_decode(&file, NULL, profile, error) ||
                FAIL_IN(error, "%s (--restart makes it anew)", path)));

    arena_free(&arena);
    return ok;
}

bool journal_put_speedup(Journal *journal, const char *name, Estimate speedup, Error *error)
{
    return put(journal, "speedups", name,
               json_pack("[fff]", speedup.value, speedup.low, speedup.high), error);
}

bool journal_find_speedup(const Journal *journal, const char *name, Estimate *speedup)
{
    json_t *found = find(journal, "speedups", name);

    return found &&
           json_unpack(found, "[FFF]", &speedup->value, &speedup->low, &speedup->high) == 0;
}

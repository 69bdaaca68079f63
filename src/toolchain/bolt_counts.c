/* From the files that BOLT's runtime writes to the layouts of a recipe. */
#include "toolchain/bolt.h"

#include "base/child.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"

#include <stdio.h>
#include <unistd.h>

static const char sum_name[] = "sum.fdata", kept_name[] = "kept.fdata";

/* BOLT's own tool adds the lines up later. A process that was stopped may have left half of one. */
static bool keep_run(Arena *arena, const char *path, Error *error)
{
    const char *kept_path = path_join(arena, path_folder(arena, path), kept_name);
    Bytes text;

    if (!file_read(arena, path, &text, error))
        return false;
    while (text.size && text.data[text.size - 1] != '\n')
        text.size--;
    if (!text.size)
        return true;

    FILE *kept = fopen(kept_path, "ae");
    bool ok = kept && fwrite(text.data, text.size, 1, kept) == 1;
    return (kept && fclose(kept) == 0 && ok) || FAIL_ERRNO(error, "cannot write %s", kept_path);
}

bool bolt_take_runs(const char *folder, bool keep, Error *error)
{
    Arena arena = {0};
    Words paths = {0};
    bool ok = folder_list(&arena, folder, (FolderFilter){0}, &paths, error);

    for (size_t i = 0; ok && i < paths.count; i++) {
        Arena scratch = {0};

        if (!text_starts_with(path_name(paths.items[i]), BOLT_RUN_NAME))
            continue;
        ok = !keep || keep_run(&scratch, paths.items[i], error);
        unlink(paths.items[i]);
        arena_free(&scratch);
    }
    arena_free(&arena);
    return ok;
}

static bool add_up(Arena *arena, const Bolt *bolt, const char *folder, Error *error)
{
    const char *tool = path_join(arena, path_folder(arena, bolt->program), "merge-fdata");
    Child child = {.argv = LIST(tool, path_join(arena, folder, kept_name)),
                   .out_path = path_join(arena, folder, sum_name),
                   .err_path = path_join(arena, folder, "log"),
                   .unattended = true};
    ChildResult ended;

    return arena_check(arena, error) && child_run(&child, &ended, error) &&
           (!ended.status || FAIL(error, "%s %s", tool, child_describe(arena, &ended)));
}

/* BOLT names its input, by a path that has no place in a file that others get. */
static Bytes without_path(Arena *arena, Bytes yaml, const char *folder)
{
    const char *text = (const char *)yaml.data, *path = strstr(text, folder);

    return path ? bytes_of_text(arena_format(arena, "%.*s.%s", (int)(path - text), text,
                                             path + strlen(folder)))
                : yaml;
}

/* In YAML the counts have hashes of their blocks, by which BOLT fits them to code that changed. */
static bool add_layout(Arena *arena, const Bolt *bolt, const char *folder, Recipe *recipe,
                       Error *error)
{
    const char *yaml = path_join(arena, folder, "counts.yaml");
    json_t *about = json_read_file(path_join(arena, folder, BOLT_ABOUT_NAME), error);

    if (!about)
        return false;

    Layout layout = {.path = json_get_text(arena, about, "path"),
                     .code = json_get_text(arena, about, "code")};
    json_decref(about);
    if (!add_up(arena, bolt, folder, error) ||
        !bolt_run(arena, bolt->program, path_join(arena, folder, BOLT_ORIGINAL_NAME), "/dev/null",
                  LIST("--data", path_join(arena, folder, sum_name), "-w", yaml),
                  path_join(arena, folder, "log"), error) ||
        !file_read(arena, yaml, &layout.counts, error))
        return FAIL_IN(error, "%s", layout.path);

    layout.counts = without_path(arena, layout.counts, folder);

    Layout *added = ARRAY_ADD(arena, &recipe->layouts);
    if (added)
        *added = layout;
    return arena_check(arena, error);
}

/* A layout without counts keeps a file that never ran from being taken for its namesake. */
static bool add_namesake(Arena *arena, const char *about_path, Recipe *recipe, Error *error)
{
    json_t *about = json_read_file(about_path, error);
    const char *path = about ? json_get_text(arena, about, "path") : NULL;
    bool has_namesake = false, is_listed = false;

    json_decref(about);
    for (size_t i = 0; path && i < recipe->layouts.count; i++) {
        has_namesake |= path_shared_tail(path, recipe->layouts.items[i].path) > 0;
        is_listed |= text_equal(path, recipe->layouts.items[i].path);
    }

    Layout *added = has_namesake && !is_listed ? ARRAY_ADD(arena, &recipe->layouts) : NULL;
    if (added)
        *added = (Layout){path, "", bytes_of_text("")};
    return path && arena_check(arena, error);
}

bool bolt_plan(Arena *arena, const Bolt *bolt, const char *folder, Recipe *recipe, Error *error)
{
    Words paths = {0};
    bool ok = folder_list(arena, folder, (FolderFilter){0}, &paths, error);

    recipe->bolt_release = bolt->release;
    for (size_t i = 0; ok && i < paths.count; i++)
        if (text_equal(path_name(paths.items[i]), kept_name))
            ok = add_layout(arena, bolt, path_folder(arena, paths.items[i]), recipe, error);
    for (size_t i = 0; ok && i < paths.count; i++)
        if (text_equal(path_name(paths.items[i]), BOLT_ABOUT_NAME))
            ok = add_namesake(arena, paths.items[i], recipe, error);
    return ok;
}

#include "toolchain/bolt.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"

#include <limits.h>
#include <stdlib.h>

enum { OLDEST_BOLT = 19, NEWEST_BOLT = 22, MOST_SKIPPED = 16, ANSWER_SECONDS = 60 };

static bool examine(Arena *arena, const char *name, const char *scratch, Bolt *bolt, Error *error)
{
    static const char mark[] = "LLVM version ";
    const char *found = path_search(arena, name);
    char real_path[PATH_MAX];
    Child child = {.argv = LIST(real_path, "--version"),
                   .out_path = path_join(arena, scratch, "version"),
                   .err_path = "/dev/null",
                   .unattended = true,
                   .timeout = ANSWER_SECONDS};
    ChildResult ended;
    Bytes answer;

    *bolt = (Bolt){0};
    if (!found || !realpath(found, real_path))
        return true;
    if (!child_run(&child, &ended, error) || !file_read(arena, child.out_path, &answer, error))
        return false;

    const char *version = strstr((const char *)answer.data, mark);
    if (version)
        *bolt = (Bolt){arena_text(arena, real_path), (int)strtol(version + strlen(mark), NULL, 10)};
    return true;
}

static bool search(Arena *arena, int wanted, const char *scratch, Bolt *best, Error *error)
{
    Words names = {0};

    for (int release = NEWEST_BOLT; release >= OLDEST_BOLT; release--)
        words_add(arena, &names, arena_format(arena, "llvm-bolt-%d", release));
    words_add(arena, &names, "llvm-bolt");
    for (size_t i = 0; i < names.count && (!best->program || best->release != wanted); i++) {
        Bolt bolt;

        if (!examine(arena, names.items[i], scratch, &bolt, error))
            return false;
        if (bolt.release >= OLDEST_BOLT && (bolt.release == wanted || bolt.release > best->release))
            *best = bolt;
    }
    return true;
}

bool bolt_find(Arena *arena, int wanted, Bolt *bolt, Error *error)
{
    const char *chosen = getenv(BOLT_VARIABLE), *scratch;

    *bolt = (Bolt){0};
    if (text_equal(chosen, "off"))
        return true;
    if (!folder_create_temporary(arena, NULL, "hone-trial", &scratch, error))
        return false;

    bool ok = chosen && *chosen
                  ? examine(arena, chosen, scratch, bolt, error) &&
                        (bolt->program ||
                         FAIL(error,
                              BOLT_VARIABLE " is %s, which is no llvm-bolt; name one, or "
                                            "set it to off",
                              chosen))
                  : search(arena, wanted, scratch, bolt, error);
    folder_remove(scratch);
    return ok;
}

/* BOLT 19 cannot move a function with a computed goto in position-independent code. It names the
 * function as NAME/1(*2), and takes a regular expression. */
static const char *find_immovable(Arena *arena, const char *log)
{
    static const char mark[] = " in function ";
    const char *line = strstr(log, "BOLT-ERROR: unable to get new address");
    const char *name = line ? strstr(line, mark) : NULL;

    if (!name)
        return NULL;
    name += strlen(mark);

    size_t length = strcspn(name, "/( \n");
    return arena_format(arena, "%.*s(/.*)?", (int)(length - (name[length - 1] == '.')), name);
}

static bool cite_failure(const char *program, const char *log, const char *ending, Error *error)
{
    const char *line = strstr(log, "BOLT-ERROR: ");

    if (!line)
        for (line = log + strlen(log); line > log && (line[-1] != '\n' || !*line);)
            line--;
    return FAIL(error, "%s %s: %.*s", path_name(program), ending, (int)strcspn(line, "\n"), line);
}

bool bolt_run(Arena *arena, const char *program, const char *input, const char *output,
              const char *const *options, const char *log, Error *error)
{
    Words argv = {0};

    words_add_all(arena, &argv, LIST(program, input, "-o", output));
    words_add_all(arena, &argv, options);
    for (int skipped = 0;; skipped++) {
        Child child = {.argv = argv.items, .out_path = log, .err_path = log};
        ChildResult ended;
        Bytes text;

        if (!arena_check(arena, error) || !child_run(&child, &ended, error) ||
            !interrupts_check(error))
            return false;
        if (!ended.status)
            return true;
        if (!file_read(arena, log, &text, error))
            return false;

        const char *immovable = find_immovable(arena, (const char *)text.data);
        const char *option = immovable ? arena_format(arena, "--skip-funcs=%s", immovable) : NULL;
        if (!option || skipped == MOST_SKIPPED || words_contain(&argv, option))
            return cite_failure(program, (const char *)text.data, child_describe(arena, &ended),
                                error);
        words_add(arena, &argv, option);
    }
}

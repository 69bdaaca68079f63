#include "cli/output.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "format/spool.h"
#include "toolchain/reader.h"

#include <strings.h>
#include <unistd.h>

/* The input that is the output, or the folder that holds it; else NULL. */
static const char *input_with(Arena *arena, const WeightedPaths *inputs, const char *output,
                              bool *is_itself)
{
    const char *here;

    if (!path_current(arena, &here, &(Error){0}))
        return NULL;
    output = path_absolute(arena, here, output);
    for (size_t i = 0; i < inputs->count; i++) {
        Arena scratch = {0};
        const char *input = path_absolute(&scratch, here, inputs->items[i].path);
        bool holds = path_below(input, output);

        *is_itself = text_equal(input, output);
        arena_free(&scratch);
        if (holds || *is_itself)
            return inputs->items[i].path;
    }
    return NULL;
}

/* No command's output is a raw file, a spool file, a store, or a .gcda without a map. */
static const char *find_run(Arena *arena, const char *output)
{
    Words paths = {0};

    if (!file_is_folder(output))
        return llvm_is_raw_file(output) || spool_has_suffix(output) ||
                       text_equal(path_name(output), STORE_FILE)
                   ? output
                   : NULL;
    folder_list(arena, output, (FolderFilter){.lenient = true}, &paths, &(Error){0});
    for (size_t i = 0; i < paths.count; i++)
        if (text_ends_with(paths.items[i], GCDA_SUFFIX) &&
            !file_exists(gcc_companion(arena, paths.items[i], GCC_MAP_SUFFIX)))
            return paths.items[i];
    return NULL;
}

static bool is_stdout(const char *path)
{
    struct stat ours, theirs;

    return fstat(STDOUT_FILENO, &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino &&
           !text_equal(path, "/dev/null");
}

static bool take_stdout(Cli *cli)
{
    cli->text_to_stderr = true;
    return !cli->json || FAIL_USAGE(&cli->error, "--json needs stdout; give -o a file");
}

static bool parse_format(Cli *cli, const char *name, hone_format *format)
{
    static const char *const names[] = {[HONE_FORMAT_FITTING] = NULL,
                                        [HONE_FORMAT_INDEXED] = "indexed",
                                        [HONE_FORMAT_TEXT] = "text",
                                        [HONE_FORMAT_GCDA] = "gcda"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *format = (hone_format)i;
        if (text_equal(names[i], name))
            return true;
    }
    return FAIL_USAGE(&cli->error, "--format wants indexed, text or gcda, not %s", name);
}

static bool parse_reader(Cli *cli, const char *name, hone_options *options)
{
    ProfileReader reader = {0};

    if (name && !profile_reader_identify(&cli->arena, name, &reader, &cli->error))
        return FAIL_IN(&cli->error, "--for");
    options->llvm_release = reader.llvm_release;
    options->gcc_release = reader.gcc_release;
    return true;
}

bool output_choose_format(Cli *cli, const char *format, const char *reader, hone_options *options)
{
    return parse_format(cli, format, &options->format) && parse_reader(cli, reader, options);
}

bool output_check(Cli *cli, const char *output, const WeightedPaths *inputs)
{
    Arena *arena = &cli->arena;
    bool is_itself = false;

    if (is_stdout(output))
        return take_stdout(cli);
    if (!file_exists(output))
        return true;

    const char *input = input_with(arena, inputs, output, &is_itself);
    /* A run in a folder of inputs is no earlier sum. */
    const char *run =
        input && (is_itself || file_is_folder(output)) ? NULL : find_run(arena, output);
    if (run)
        return FAIL(&cli->error,
                    "%s holds the counts of a run, which would be lost; choose another output, or "
                    "name %s as an input too",
                    run, output);
    /* Merging a folder into itself twice would count its runs twice. */
    if (input && !is_itself &&
        (file_is_folder(output) || text_matches(output, LIST("*.profdata", "*.proftext"))))
        progress_tell(&cli->progress, PROGRESS_WARNING,
                      "the earlier %s lies in %s, so it is added in too", output, input);
    return arena_check(arena, &cli->error);
}

bool output_check_page(Cli *cli, const char *output, const Words *inputs)
{
    static const char page_start[] = "<!doctype html";
    char start[sizeof page_start] = "";
    struct stat old, input;

    if (is_stdout(output))
        return take_stdout(cli);
    if (stat(output, &old) != 0)
        return true;
    if (S_ISDIR(old.st_mode))
        return FAIL(&cli->error, "cannot write %s: it is a folder; give -o a file", output);
    for (size_t i = 0; i < inputs->count; i++)
        if (stat(inputs->items[i], &input) == 0 && input.st_dev == old.st_dev &&
            input.st_ino == old.st_ino)
            return FAIL(&cli->error,
                        "the report would overwrite its input %s; choose another output",
                        inputs->items[i]);
    if (!S_ISREG(old.st_mode) || !old.st_size || text_matches(output, LIST("*.html", "*.htm")))
        return true;
    file_peek(output, start, sizeof start - 1);
    return strcasecmp(start, page_start) == 0 ||
           FAIL(&cli->error, "%s is not an HTML page, and would be lost; choose another output",
                output);
}

#include "workflow/behavior.h"

#include "base/file.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STREAMS = 2 };

static bool add_product(Arena *arena, const char *name, const char *path, Behavior *behavior,
                        Error *error)
{
    Product *product = ARRAY_ADD(arena, &behavior->products);

    if (!product)
        return FAIL_MEMORY(error);
    product->name = name;
    return digest_file(path, &product->digest, error);
}

static bool take_figure(const Metric *metric, const char *path, Product *product, double *figure,
                        Error *error)
{
    Arena arena = {0};
    Buffer rest = {0};
    Bytes output;
    bool ok = file_read(&arena, path, &output, error) &&
              metric_read(metric, output, figure, &rest, error);

    product->digest = digest_bytes(buffer_bytes(&rest));
    buffer_free(&rest);
    arena_free(&arena);
    return ok;
}

/* Hone's own output may be going to a file in the project. */
static bool is_our_output(const char *path)
{
    struct stat file, stream;

    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (stat(path, &file) == 0 && fstat(descriptor, &stream) == 0 &&
            file.st_dev == stream.st_dev && file.st_ino == stream.st_ino)
            return true;
    return false;
}

bool behavior_read(Arena *arena, const Child *command, const Metric *metric, const FileWatch *watch,
                   Behavior *behavior, Error *error)
{
    Words written = {0};

    behavior->has_files = watch;
    if (!add_product(arena, "stdout", command->out_path, behavior, error) ||
        !add_product(arena, "stderr", command->err_path, behavior, error))
        return false;

    Product *streams = behavior->products.items;
    if (metric->pattern &&
        !(take_figure(metric, command->err_path, &streams[1], &behavior->figure, error) &&
          take_figure(metric, command->out_path, &streams[0], &behavior->figure, error)))
        return false;
    if (watch && !folder_list(arena, watch->directory,
                              (FolderFilter){.skip = watch->store_folder,
                                             .changed_since_ns = watch->since_ns,
                                             .lenient = true},
                              &written, error))
        return false;
    for (size_t i = 0; i < written.count; i++) {
        const char *path = written.items[i];

        if (access(path, R_OK) == 0 && !is_our_output(path) &&
            !add_product(arena, path_shorten(watch->directory, path), path, behavior, error))
            return false;
    }
    return true;
}

static int compare_products(const void *a, const void *b)
{
    return strcmp(((const Product *)a)->name, ((const Product *)b)->name);
}

static bool differs(const Behavior *reference, size_t index, const Behavior *other)
{
    const Product *product = &reference->products.items[index];

    if (product->varies || (index >= STREAMS && !other->has_files))
        return false;

    const Product *match = index < STREAMS ? &other->products.items[index]
                                           : bsearch(product, other->products.items + STREAMS,
                                                     other->products.count - STREAMS,
                                                     sizeof *product, compare_products);
    return !match || !digest_equal(&product->digest, &match->digest);
}

void behavior_learn(Behavior *reference, const Behavior *again, const char *command,
                    const Progress *progress)
{
    const char *first_file = NULL;
    size_t files = 0;

    for (size_t i = 0; i < reference->products.count; i++) {
        Product *product = &reference->products.items[i];

        if (!differs(reference, i, again))
            continue;
        product->varies = true;
        if (i < STREAMS)
            progress_tell(progress, PROGRESS_WARNING,
                          "the plain build's %s varies from run to run in `%s`, so it is not "
                          "compared; the exit status still is",
                          i ? "error output" : "output", command);
        else if (!files++)
            first_file = product->name;
    }
    if (files)
        progress_tell(progress, PROGRESS_NOTE, "%s%s varies from run to run, so it is not compared",
                      first_file, files > 1 ? " (among other files)" : "");
}

bool behavior_has_steady_output(const Behavior *reference)
{
    Digest empty = digest_bytes(bytes_of_text(""));

    for (size_t i = 0; i < reference->products.count; i++)
        if (!reference->products.items[i].varies &&
            !digest_equal(&reference->products.items[i].digest, &empty))
            return true;
    return false;
}

const char *behavior_difference(const Behavior *reference, const Behavior *other)
{
    for (size_t i = 0; i < reference->products.count; i++)
        if (differs(reference, i, other))
            return reference->products.items[i].name;
    return NULL;
}

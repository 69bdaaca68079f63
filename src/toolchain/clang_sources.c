#include "toolchain/clang_sources.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

enum { FIRST_TO_COMPILE_MODULES_DIRECTLY = 22 };

static bool is_preprocessed(const Job *job, const char *source)
{
    return text_matches(source, LIST("*.i", "*.ii", "*.mi", "*.mii", "*.iim")) ||
           job_has_argument(job, LIST("*cpp-output"));
}

/* Undoes the escape after a backslash, and moves past it. */
static char read_escape(const char **at)
{
    const char *start = *at;
    int code = 0;

    while (*at - start < 3 && isdigit((unsigned char)**at))
        code = code * 8 + *(*at)++ - '0';
    if (*at == start) {
        code = (unsigned char)*(*at)++;
        code = code == 'n' ? '\n' : code == 't' ? '\t' : code;
    }
    return (char)code;
}

/* Clang takes the name from a first line such as `# 1 "a.c"`. */
static const char *name_in_line_marker(Arena *arena, const char *source)
{
    char line[4 * PATH_MAX] = "";
    struct stat status;
    Buffer name = {0};

    /* A pipe can be read only once. */
    if (stat(source, &status) != 0 || !S_ISREG(status.st_mode))
        return source;
    file_peek(source, line, sizeof line - 1);

    const char *at = line + strspn(line, " \t\r\n");
    if (*at++ != '#')
        return source;
    at += strspn(at, " \t0123456789");
    if (*at++ != '"')
        return source;
    while (*at && *at != '"') {
        char letter = *at++;

        if (letter == '\\' && *at)
            letter = read_escape(&at);
        buffer_add(&name, &letter, 1);
    }
    return buffer_into_text(&name, arena);
}

/* Asked for a module's object and its .pcm at once, Clang may write the .pcm first and compile
 * that. Returns its path, or NULL. */
static const char *find_module_output(const Job *job, const char *source)
{
    const Words *arguments = &job->invocation.arguments;
    const char *path = NULL;
    bool wanted = false;

    for (size_t i = 0; i < arguments->count; i++) {
        if (text_starts_with(arguments->items[i], "-fmodule-output="))
            path = strchr(arguments->items[i], '=') + 1;
        wanted |= text_starts_with(arguments->items[i], "-fmodule-output");
    }
    if (!wanted ||
        !(text_matches(source, LIST("*.cppm", "*.ccm", "*.cxxm", "*.c++m", "*.iim")) ||
          job_has_argument(job, LIST("*c++-module"))) ||
        job_has_argument(job,
                         LIST("-fmodules-reduced-bmi", "-fexperimental-modules-reduced-bmi")) ||
        (job->compiler.major >= FIRST_TO_COMPILE_MODULES_DIRECTLY &&
         !job_has_argument(job, LIST("-fno-modules-reduced-bmi"))))
        return NULL;
    if (path)
        return path;
    path = job->invocation.action == ACTION_COMPILE && job->invocation.output_name &&
                   job_has_argument(job, LIST("-o*", "--output*"))
               ? job->invocation.output_name
               : source;
    return arena_format(job->arena, "%.*s%s.pcm", (int)(path_name(path) - path), path,
                        path_stem(job->arena, path));
}

/* ccache may also stand behind a link that has the compiler's name. NULL if it is not used. */
static const char *find_ccache(const Job *job)
{
    char real_path[PATH_MAX];

    if (job->ccache)
        return job->ccache;
    return realpath(job->compiler.program, real_path) && text_equal(path_name(real_path), "ccache")
               ? arena_text(job->arena, real_path)
               : NULL;
}

/* Gives what `ccache -k SETTING` prints. The wrappers of one build share the answer. */
static const char *ask_ccache(const Job *job, const char *ccache, const char *setting)
{
    Arena *arena = job->arena;
    const char *draft = path_join(arena, job->folder, "ccache-setting");
    Words key = {0};
    ChildResult result;
    Bytes answer;
    Error ignored; /* without an answer, a wrong path shows as a miss */

    words_add(arena, &key, setting);
    for (char **variable = environ; *variable; variable++)
        if (text_starts_with(*variable, "CCACHE_"))
            words_add(arena, &key, *variable);

    const char *path = arena_format(arena, "%s/ccache-%s", job->exchange.folder,
                                    digest_bytes(bytes_of_text(words_join(arena, &key, "\n"))).hex);
    const Child child = {
        .argv = LIST(ccache, "-k", setting), .out_path = draft, .err_path = "/dev/null"};
    if (!file_exists(path) && child_run(&child, &result, &ignored))
        rename(draft, path);
    if (!file_read(arena, path, &answer, &ignored) || !answer.size)
        return "";
    return arena_text_n(arena, (const char *)answer.data, answer.size - 1);
}

/* NULL unless it leads to the same file, which a link in either path can prevent. */
static const char *relative_path(Arena *arena, const char *folder, const char *path)
{
    const char *up = "", *rest;

    for (; !(rest = text_equal(folder, "/") ? path + 1 : path_below(folder, path));
         folder = path_folder(arena, folder)) {
        if (*folder != '/')
            return NULL;
        up = arena_format(arena, "../%s", up);
    }

    const char *relative = arena_format(arena, "%s%s", up, rest);
    return text_equal(file_identity(arena, relative), file_identity(arena, path)) ? relative : NULL;
}

/* ccache gives a source below its `base_dir` the shortest path from the current folder, with or
 * without the links in either. It leaves alone the commands that it cannot cache. */
static const char *name_from_ccache(const Job *job, const char *source)
{
    Arena *arena = job->arena;
    const Invocation *invocation = &job->invocation;
    const char *ccache =
        *source == '/' && invocation->action == ACTION_COMPILE && invocation->sources.count == 1
            ? find_ccache(job)
            : NULL;
    const char *bases = ccache ? ask_ccache(job, ccache, "base_dir") : "", *shortest = NULL;
    char real_folder[PATH_MAX], real_source[PATH_MAX];
    bool below = false;

    /* Newer releases take a list. */
    for (const char *base = bases; *base; base += strspn(base, ":")) {
        size_t length = strcspn(base, ":");

        below |= strncmp(source, base, length) == 0;
        base += length;
    }
    if (!below || text_equal(ask_ccache(job, ccache, "disable"), "true") ||
        !realpath(".", real_folder) || !realpath(source, real_source))
        return source;
    for (const char *const *folder = LIST(real_folder, getenv("PWD")); *folder; folder++)
        for (const char *const *path = LIST(path_clean(arena, source), real_source); *path;
             path++) {
            const char *relative = relative_path(arena, *folder, *path);

            if (relative && (!shortest || strlen(relative) < strlen(shortest)))
                shortest = relative;
        }
    return shortest ? shortest : source;
}

void clang_name_sources(Job *job)
{
    for (size_t i = 0; i < job->invocation.sources.count; i++) {
        const char *source = job->invocation.sources.items[i];
        const char *module = find_module_output(job, source);

        words_add(job->arena, &job->named_sources,
                  module                         ? module
                  : is_preprocessed(job, source) ? name_in_line_marker(job->arena, source)
                                                 : name_from_ccache(job, source));
    }
}

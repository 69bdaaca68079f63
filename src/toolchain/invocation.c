#include "toolchain/invocation.h"

#include "base/file.h"
#include "base/path.h"

#include <string.h>

enum { DEEPEST_RESPONSE_FILE = 32 };

/* Options whose value is the next argument, which must not be taken for an input. */
static const char *const take_value[] = {"-[oxIDULlTuezBFA]",
                                         "-M[FTQJ]",
                                         "-include",
                                         "-include-pch",
                                         "-imacros",
                                         "-isystem",
                                         "-iquote",
                                         "-idirafter",
                                         "-iprefix",
                                         "-iwithprefix",
                                         "-iwithprefixbefore",
                                         "-isysroot",
                                         "-imultilib",
                                         "-ivfsoverlay",
                                         "-cxx-isystem",
                                         "-Xlinker",
                                         "-Xassembler",
                                         "-Xpreprocessor",
                                         "-Xclang",
                                         "-Xarch_*",
                                         "-mllvm",
                                         "--param",
                                         "-target",
                                         "--sysroot",
                                         "-arch",
                                         "-aux-info",
                                         "-dumpdir",
                                         "-dumpbase",
                                         "-dumpbase-ext",
                                         "-wrapper",
                                         "-specs",
                                         "-rpath",
                                         "-resource-dir",
                                         "--config",
                                         "--output",
                                         "--language",
                                         "--include",
                                         "--serialize-diagnostics",
                                         "-serialize-diagnostics",
                                         "-ccc-gcc-name",
                                         NULL};

static const char *const queries[] = {"-E",
                                      "-M",
                                      "-MM",
                                      "-fsyntax-only",
                                      "-###",
                                      "--version",
                                      "--help*",
                                      "-print-*",
                                      "--print-*",
                                      "-dumpversion",
                                      "-dumpfullversion",
                                      "-dumpmachine",
                                      "-dumpspecs",
                                      "-cc1*",
                                      "--analyze",
                                      NULL};

static const char *const profile_flags[] = {"-fprofile-generate*",
                                            "-fprofile-use*",
                                            "-fprofile-instr-*",
                                            "-fcs-profile-generate*",
                                            "-fprofile-sample-use*",
                                            "-fauto-profile*",
                                            "-fbranch-probabilities",
                                            "-fprofile-arcs",
                                            "-ftest-coverage",
                                            "--coverage",
                                            "-coverage",
                                            "-fcoverage-m*",
                                            "-fprofile-dir=*",
                                            "-fprofile-prefix-path=*",
                                            "-fprofile-note=*",
                                            NULL};

static const char *const source_names[] = {
    "*.[cCimM]", "*.cc",   "*.cp",  "*.cxx",  "*.cpp",  "*.CPP", "*.c++", "*.ii",
    "*.mm",      "*.cppm", "*.ccm", "*.cxxm", "*.c++m", "*.iim", "*.pcm", NULL};
static const char *const source_languages[] = {
    "c", "c++", "objective-c", "objective-c++", "*cpp-output", "c++-module", "pcm", NULL};
static const char *const header_names[] = {"*.[hH]", "*.hh", "*.hpp", "*.hxx", "*.h++", NULL};

/* The files of Autoconf's, CMake's and Meson's checks. */
static const char *const probe_paths[] = {"*/conftest",
                                          "*/conftest.*",
                                          "*/conftest[0-9].*",
                                          "*/CMakeFiles/CMakeTmp/*",
                                          "*/CMakeFiles/CMakeScratch/*",
                                          "*/CMakeFiles/*/CompilerId*",
                                          "*/CMakeFiles/_CMakeLTOTest*",
                                          "*/cmTC_?????*",
                                          "*/meson-private/*",
                                          "/dev/null",
                                          NULL};

static bool expand(Arena *arena, const char *argument, int depth, Words *words, Error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct stat status;
    Bytes text;

    /* A missing file is the compiler's to report, and a pipe can be read only once. */
    if (*argument != '@' || stat(argument + 1, &status) != 0 || !S_ISREG(status.st_mode)) {
        words_add(arena, words, argument);
        return true;
    }
    if (depth == DEEPEST_RESPONSE_FILE)
        return FAIL(error, "the response file %s includes itself", argument + 1);
    if (!file_read(arena, argument + 1, &text, error))
        return false;

    const char *at = (const char *)text.data;
    Words inner = {0};
    shell_split(arena, at + (text_starts_with(at, byte_order_mark) ? 3 : 0), &inner);
    for (size_t i = 0; i < inner.count; i++)
        if (!expand(arena, inner.items[i], depth + 1, words, error))
            return false;
    return true;
}

typedef struct {
    Arena *arena;
    const char *directory, *language, *output, *compiled_suffix;
    Words inputs, libraries, library_folders;
    bool query;
} Parser;

static void take_input(Parser *parser, const char *input, Invocation *invocation)
{
    const char *language = text_equal(parser->language, "none") ? NULL : parser->language;

    if (language ? text_matches(language, source_languages) : text_matches(input, source_names))
        words_add(parser->arena, &invocation->sources, input);
    else if (language ? text_ends_with(language, "-header") : text_matches(input, header_names))
        invocation->precompiles = true;
    else if (text_matches(input, LIST("*.o", "*.a")))
        words_add(parser->arena, &invocation->link_inputs,
                  path_absolute(parser->arena, parser->directory, input));
    words_add(parser->arena, &parser->inputs, input);
}

static void note_linker_option(const char *option, Invocation *invocation)
{
    invocation->chooses_build_id |= text_starts_with(option, "--build-id");
    invocation->strips |= text_matches(option, LIST("-s", "--strip-all"));
    invocation->has_script |= text_matches(option, LIST("-T*", "--script*"));
    invocation->partial |= text_matches(option, LIST("-r", "-Ur", "--relocatable"));
}

static void take_valued(Parser *parser, const char *option, const char *value,
                        Invocation *invocation)
{
    if (text_matches(option, LIST("-o", "--output")))
        parser->output = value;
    else if (text_matches(option, LIST("-x", "--language")))
        parser->language = value;
    else if (text_equal(option, "-l"))
        words_add(parser->arena, &parser->libraries, value);
    else if (text_equal(option, "-L"))
        words_add(parser->arena, &parser->library_folders, value);
    else if (text_equal(option, "-wrapper"))
        invocation->gcc_wrapper = value;
    else if (text_equal(option, "-target"))
        invocation->target = value;
    else if (text_matches(option, LIST("-Xlinker", "-T")))
        note_linker_option(text_equal(option, "-T") ? option : value, invocation);
}

/* Notes the options that decide whether Hone's plugin and objects can be added, and how. */
static void note_setting(Arena *arena, const char *option, Invocation *invocation)
{
    if (text_starts_with(option, "--target="))
        invocation->target = strchr(option, '=') + 1;
    else if (text_matches(option, LIST("-m16", "-m32", "-mx32", "-m64")))
        invocation->narrow = !text_equal(option, "-m64");
    else if (text_matches(option, LIST("-fuse-ld=*", "--ld-path=*")))
        words_add(arena, &invocation->linker_choice, option);
    invocation->omits_startup |= text_matches(option, LIST("-nostdlib", "-nostartfiles"));
    if (text_matches(option, LIST("-r", "-s", "-T*")))
        note_linker_option(option, invocation);
    for (const char *comma = text_starts_with(option, "-Wl,") ? strchr(option, ',') : NULL; comma;
         comma = strchr(comma + 1, ','))
        note_linker_option(arena_text_n(arena, comma + 1, strcspn(comma + 1, ",")), invocation);
}

static void take_option(Parser *parser, const char *option, Invocation *invocation)
{
    Arena *arena = parser->arena;

    if (text_matches(option, profile_flags)) {
        words_add(arena, &invocation->profile_flags, option);
        return;
    }
    if (option[1] && strchr("oxlL", option[1]))
        take_valued(parser, arena_text_n(arena, option, 2), option + 2, invocation);
    else if (text_starts_with(option, "--output="))
        parser->output = strchr(option, '=') + 1;
    else if (text_matches(option, LIST("-c", "--compile", "--precompile")) &&
             !parser->compiled_suffix)
        parser->compiled_suffix = ".o";
    else if (text_equal(option, "-S"))
        parser->compiled_suffix = ".s";
    else if (text_matches(option, LIST("-O", "-O[0-9szg]", "-Ofast")))
        invocation->optimization = text_equal(option, "-O") ? "-O1" : option;
    else if (text_matches(option, LIST("-flto", "-flto=*", "-fno-lto")))
        invocation->lto = !text_equal(option, "-fno-lto");
    parser->query |= text_matches(option, queries);
    note_setting(arena, option, invocation);
    invocation->lists_libc |= text_equal(option, "-lc");
    if (text_matches(option, LIST("-[Ofmg]*", "-std=*", "-[DU]?*")) && !strchr(option, '/'))
        words_add(arena, &invocation->flags, option);
}

static void find_archives(Parser *parser, Invocation *invocation)
{
    Arena *arena = parser->arena;

    for (size_t i = 0; i < parser->libraries.count; i++)
        for (size_t j = 0; j < parser->library_folders.count; j++) {
            const char *stem = arena_format(
                arena, "%s/lib%s",
                path_absolute(arena, parser->directory, parser->library_folders.items[j]),
                parser->libraries.items[i]);
            const char *archive = arena_format(arena, "%s.a", stem);

            if (file_exists(arena_format(arena, "%s.so", stem)))
                break;
            if (file_exists(archive)) {
                words_add(arena, &invocation->link_inputs, archive);
                break;
            }
        }
}

static void find_outputs(Parser *parser, Invocation *invocation)
{
    Arena *arena = parser->arena;
    Words names = {0};

    if (parser->output) {
        if (!text_equal(parser->output, "-"))
            words_add(arena, &names, parser->output);
    } else if (invocation->action == ACTION_LINK) {
        words_add(arena, &names, "a.out");
    } else {
        for (size_t i = 0; i < parser->inputs.count; i++) {
            const char *input = parser->inputs.items[i];

            if (text_matches(input, header_names))
                words_add(arena, &names, arena_format(arena, "%s.gch", input));
            else if (parser->compiled_suffix && !text_matches(input, LIST("*.o", "*.a")))
                words_add(
                    arena, &names,
                    arena_format(arena, "%s%s", path_stem(arena, input), parser->compiled_suffix));
        }
    }
    invocation->output_name = names.count ? names.items[0] : NULL;
    for (size_t i = 0; i < names.count; i++)
        words_add(arena, &invocation->outputs,
                  path_absolute(arena, parser->directory, names.items[i]));
}

static bool is_probe(const Parser *parser, const Invocation *invocation)
{
    for (size_t i = 0; i < invocation->outputs.count; i++)
        if (text_matches(invocation->outputs.items[i], probe_paths))
            return true;
    for (size_t i = 0; i < invocation->sources.count; i++) {
        const char *source = invocation->sources.items[i];

        if (text_equal(source, "-") ||
            text_matches(path_absolute(parser->arena, parser->directory, source), probe_paths))
            return true;
    }
    return false;
}

bool invocation_parse(Arena *arena, const char *const *arguments, const char *directory,
                      Invocation *invocation, Error *error)
{
    Parser parser = {.arena = arena, .directory = directory};
    Words *words = &invocation->arguments;
    bool options_ended = false;

    *invocation = (Invocation){.optimization = "-O0"};
    for (; *arguments; arguments++)
        if (!expand(arena, *arguments, 0, words, error))
            return false;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];

        if (options_ended || word[0] != '-' || !word[1])
            take_input(&parser, word, invocation);
        else if (text_equal(word, "--"))
            options_ended = true;
        else if (i + 1 < words->count && text_matches(word, take_value))
            take_valued(&parser, word, words->items[++i], invocation);
        else
            take_option(&parser, word, invocation);
    }

    if (parser.query || (!parser.inputs.count && !parser.libraries.count))
        return arena_check(arena, error);
    invocation->action =
        parser.compiled_suffix || (invocation->precompiles && parser.inputs.count == 1)
            ? ACTION_COMPILE
            : ACTION_LINK;
    find_outputs(&parser, invocation);
    find_archives(&parser, invocation);
    if (is_probe(&parser, invocation))
        invocation->action = ACTION_PROBE;
    return arena_check(arena, error);
}

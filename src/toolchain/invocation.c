#include "toolchain/invocation.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/response_file.h"

#include <string.h>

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

typedef struct {
    Arena *arena;
    const char *directory, *language, *output, *compiled_suffix;
    Words inputs, library_folders;
    ARRAY(LinkInput) libraries; /* by the names after -l */
    size_t index, count;        /* of the arguments at hand */
    const char *piece;          /* of a -Wl argument, if one is at hand */
    bool is_linker, in_response_file;
    const char *pending; /* a linker's option whose value comes next */
    bool query;
} Parser;

static void add_possible_input(const Parser *parser, LinkInput input, Invocation *invocation)
{
    LinkInput *added = ARRAY_ADD(parser->arena, &invocation->possible_inputs);

    input.path = path_absolute(parser->arena, parser->directory, input.path);
    if (added)
        *added = input;
    if (text_matches(input.path, LIST("*.o", "*.a")))
        words_add(parser->arena, &invocation->link_inputs, input.path);
}

static LinkInput input_at_hand(const Parser *parser, const char *path)
{
    return (LinkInput){path, parser->index, parser->count, parser->piece,
                       !parser->in_response_file};
}

static void add_file(const Parser *parser, const char *path, Invocation *invocation)
{
    add_possible_input(parser, input_at_hand(parser, path), invocation);
    invocation->lists_libc |= text_matches(path_name(path), LIST("libc.a", "libc.so*"));
}

static void add_library(Parser *parser, const char *name, bool replaceable, Invocation *invocation)
{
    LinkInput *added = ARRAY_ADD(parser->arena, &parser->libraries);

    if (added) {
        *added = input_at_hand(parser, name);
        added->replaceable &= replaceable;
    }
    invocation->lists_libc |= text_matches(name, LIST("c", ":libc.a", ":libc.so*"));
}

static void take_input(Parser *parser, const char *input, Invocation *invocation)
{
    const char *language = text_equal(parser->language, "none") ? NULL : parser->language;

    if (language ? text_matches(language, source_languages) : text_matches(input, source_names))
        words_add(parser->arena, &invocation->sources, input);
    else if (language ? text_ends_with(language, "-header") : text_matches(input, header_names))
        invocation->precompiles = true;
    else
        add_file(parser, input, invocation);
    words_add(parser->arena, &parser->inputs, input);
}

static void note_linker_setting(const char *option, Invocation *invocation)
{
    if (text_starts_with(option, "--dependency-file="))
        invocation->dependency_file = strchr(option, '=') + 1;
    invocation->shared |= text_matches(option, LIST("-shared", "--shared", "-Bshareable"));
    invocation->chooses_build_id |= text_starts_with(option, "--build-id");
    invocation->strips |= text_matches(option, LIST("-s", "--strip-all"));
    invocation->has_script |= text_matches(option, LIST("-T*", "--script*"));
    invocation->partial |= text_matches(option, LIST("-r", "-Ur", "--relocatable"));
}

/* The values of most options are taken for inputs. That does no harm, as they are no objects. */
static void take_linker_word(Parser *parser, const char *word, Invocation *invocation)
{
    const char *option = parser->pending, *value = word;

    parser->pending = NULL;
    if (!option && text_matches(word, LIST("-[olL]", "--output"))) {
        parser->pending = word;
        return;
    }
    if (!option && text_matches(word, LIST("-[lL]?*", "--output=*"))) {
        option = word;
        value = word[1] == '-' ? strchr(word, '=') + 1 : word + 2;
    }
    if (!option && *word == '-') {
        note_linker_setting(word, invocation);
    } else if (!option) {
        add_file(parser, word, invocation);
        if (text_matches(word, LIST("*.[oa]")) || parser->is_linker)
            words_add(parser->arena, &parser->inputs, word);
    } else if (option[1] == 'l') {
        /* A library's name alone cannot give way to a path. */
        add_library(parser, value, option == word, invocation);
    } else if (option[1] == 'L') {
        words_add(parser->arena, &parser->library_folders, value);
    } else {
        parser->output = value;
    }
}

/* One that the driver passes on, perhaps a response file that only the linker reads. */
static void take_passed_word(Parser *parser, const char *word, Invocation *invocation)
{
    Words words = {0};

    response_file_expand(parser->arena, word, &words, &(Error){0});
    parser->in_response_file = *word == '@';
    parser->piece = word;
    for (size_t i = 0; i < words.count; i++)
        take_linker_word(parser, words.items[i], invocation);
    parser->in_response_file = false;
    parser->piece = NULL;
}

static void take_valued(Parser *parser, const char *option, const char *value,
                        Invocation *invocation)
{
    if (text_matches(option, LIST("-o", "--output")))
        parser->output = value;
    else if (text_matches(option, LIST("-x", "--language")))
        parser->language = value;
    else if (text_equal(option, "-l"))
        add_library(parser, value, true, invocation);
    else if (text_equal(option, "-L"))
        words_add(parser->arena, &parser->library_folders, value);
    else if (text_equal(option, "-wrapper"))
        invocation->gcc_wrapper = value;
    else if (text_equal(option, "-target"))
        invocation->target = value;
    else if (text_equal(option, "-T"))
        note_linker_setting(option, invocation);
    else if (text_equal(option, "-Xlinker"))
        take_passed_word(parser, value, invocation);
    else if (text_equal(option, "-Xclang"))
        invocation->side_output |= text_starts_with(value, "-emit-llvm");
    else if (text_equal(option, "-D"))
        invocation->freestanding |= text_equal(value, "__KERNEL__");
    if (text_matches(option, LIST("-target", "-B", "--sysroot", "-resource-dir", "--config")))
        words_add_all(parser->arena, &invocation->setup, LIST(option, value));
}

/* Notes the options that decide whether Hone's plugin and objects can be added, and how. */
static void note_setting(Parser *parser, const char *option, Invocation *invocation)
{
    Arena *arena = parser->arena;

    if (text_starts_with(option, "--target="))
        invocation->target = strchr(option, '=') + 1;
    else if (text_matches(option, LIST("-m16", "-m32", "-mx32", "-m64")))
        invocation->narrow = !text_equal(option, "-m64");
    if (text_matches(option, LIST("--target=*", "-m32", "-mx32", "-m64", "-B?*", "--sysroot=*",
                                  "--gcc-toolchain=*", "--gcc-install-dir=*", "-resource-dir=*",
                                  "--config=*", "-fuse-ld=*", "--ld-path=*")))
        words_add(arena, &invocation->setup, option);
    invocation->omits_startup |= text_matches(option, LIST("-nostdlib", "-nostartfiles"));
    invocation->omits_libc |= text_matches(
        option, LIST("-nostdlib", "--no-standard-libraries", "-nodefaultlibs", "-nolibc"));
    invocation->side_output |= text_matches(option, LIST("-S", "--assemble", "-emit-llvm"));
    invocation->freestanding |=
        text_matches(option, LIST("-ffreestanding", "-fno-hosted", "-D__KERNEL__"));
    invocation->refuses_profiling |= text_matches(
        option, LIST("-fno-profile-generate", "-fno-profile-instr-generate", "-fno-profile-arcs",
                     "-fno-profile-use", "-fno-profile-instr-use"));
    if (text_matches(option, LIST("-r", "-s", "-T*", "-shared", "--shared")))
        note_linker_setting(option, invocation);
    for (const char *comma = text_starts_with(option, "-Wl,") ? strchr(option, ',') : NULL; comma;
         comma = strchr(comma + 1, ','))
        take_passed_word(parser, arena_text_n(arena, comma + 1, strcspn(comma + 1, ",")),
                         invocation);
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
    if (text_matches(option, LIST("-flto", "-flto=*", "-fno-lto"))) {
        invocation->refuses_lto = text_equal(option, "-fno-lto");
        invocation->lto = !invocation->refuses_lto;
    }
    parser->query |= text_matches(option, queries);
    note_setting(parser, option, invocation);
    if (text_matches(option, LIST("-[Ofmg]*", "-std=*", "-[DU]?*")) && !strchr(option, '/'))
        words_add(arena, &invocation->flags, option);
}

/* Whether the options before the argument `index` make -l pass over shared libraries. */
static bool wants_archive(const Words *arguments, size_t index)
{
    while (index--)
        if (text_matches(arguments->items[index],
                         LIST("-Bstatic", "-Bdynamic", "-Wl*,-Bstatic", "-Wl*,-Bdynamic")))
            return text_ends_with(arguments->items[index], "static");
    return words_contain(arguments, "-static") || words_contain(arguments, "-static-pie");
}

static void find_archives(Parser *parser, Invocation *invocation)
{
    Arena *arena = parser->arena;

    for (size_t i = 0; i < parser->libraries.count; i++)
        for (size_t j = 0; j < parser->library_folders.count; j++) {
            LinkInput input = parser->libraries.items[i];
            const char *name = input.path;
            const char *folder =
                path_absolute(arena, parser->directory, parser->library_folders.items[j]);
            bool has_shared = file_exists(arena_format(arena, "%s/lib%s.so", folder, name));

            input.path = *name == ':' ? path_join(arena, folder, name + 1)
                                      : arena_format(arena, "%s/lib%s.a", folder, name);
            if (has_shared && !wants_archive(&invocation->arguments, input.index))
                break;
            if (file_exists(input.path)) {
                add_possible_input(parser, input, invocation);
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

static bool begin(Parser *parser, const char *const *arguments, Invocation *invocation,
                  Error *error)
{
    *invocation = (Invocation){.optimization = "-O0"};
    for (; *arguments; arguments++)
        if (!response_file_expand(parser->arena, *arguments, &invocation->arguments, error))
            return false;
    return true;
}

static bool conclude(Parser *parser, Invocation *invocation, Error *error)
{
    if (parser->query || (!parser->inputs.count && !parser->libraries.count))
        return arena_check(parser->arena, error);
    invocation->action =
        parser->compiled_suffix || (invocation->precompiles && parser->inputs.count == 1)
            ? ACTION_COMPILE
            : ACTION_LINK;
    find_outputs(parser, invocation);
    if (invocation->action == ACTION_LINK)
        find_archives(parser, invocation);
    if (is_probe(parser, invocation))
        invocation->action = ACTION_PROBE;
    return arena_check(parser->arena, error);
}

bool invocation_parse(Arena *arena, const char *const *arguments, const char *directory,
                      Invocation *invocation, Error *error)
{
    Parser parser = {.arena = arena, .directory = directory};
    const Words *words = &invocation->arguments;
    bool options_ended = false;

    if (!begin(&parser, arguments, invocation, error))
        return false;
    for (; parser.index < words->count; parser.index += parser.count) {
        const char *word = words->items[parser.index], *next = words->items[parser.index + 1];

        parser.count = 1;
        if (options_ended || word[0] != '-' || !word[1]) {
            take_input(&parser, word, invocation);
        } else if (text_equal(word, "--")) {
            options_ended = true;
        } else if (next && text_matches(word, take_value)) {
            parser.count = 2;
            take_valued(&parser, word, next, invocation);
        } else {
            take_option(&parser, word, invocation);
        }
    }
    return conclude(&parser, invocation, error);
}

bool invocation_parse_linker(Arena *arena, const char *const *arguments, const char *directory,
                             Invocation *invocation, Error *error)
{
    Parser parser = {.arena = arena, .directory = directory, .is_linker = true, .count = 1};
    const Words *words = &invocation->arguments;

    if (!begin(&parser, arguments, invocation, error))
        return false;
    for (; parser.index < words->count; parser.index++) {
        take_linker_word(&parser, words->items[parser.index], invocation);
        parser.query |= text_matches(words->items[parser.index], LIST("--version", "--help"));
    }
    invocation->omits_libc = invocation->omits_startup = true;
    for (size_t i = 0; i < parser.inputs.count; i++)
        if (text_matches(path_name(parser.inputs.items[i]), LIST("*crtbegin*.o")))
            invocation->omits_startup = false;
    return conclude(&parser, invocation, error);
}

const char *invocation_source_of(Arena *arena, const Invocation *invocation, const char *output)
{
    for (size_t i = 0; i < invocation->sources.count; i++)
        if (invocation->outputs.count == 1 ||
            text_equal(path_stem(arena, invocation->sources.items[i]), path_stem(arena, output)))
            return invocation->sources.items[i];
    return NULL;
}

Words invocation_compile_one(Arena *arena, const Invocation *invocation, const char *source,
                             const char *output)
{
    const Words *words = &invocation->arguments;
    Words kept = {0};

    for (size_t i = 0, count; i < words->count; i += count) {
        const char *word = words->items[i];

        count = i + 1 < words->count && text_matches(word, take_value) ? 2 : 1;
        if (text_matches(word, LIST("--", "-o*", "--output*", "-M*", "-Wp,-M*")) ||
            (*word != '-' && !text_equal(word, source)))
            continue;
        for (size_t j = 0; j < count; j++)
            words_add(arena, &kept, words->items[i + j]);
    }
    words_add_all(arena, &kept, LIST("-o", output));
    return kept;
}

/* What one command line asks of rustc. */
#include "toolchain/rust.h"

#include "base/file.h"
#include "base/path.h"

static const char *const take_value[] = {"-[ACDFLWZlo]",
                                         "--allow",
                                         "--cap-lints",
                                         "--cfg",
                                         "--check-cfg",
                                         "--codegen",
                                         "--color",
                                         "--crate-name",
                                         "--crate-type",
                                         "--deny",
                                         "--diagnostic-width",
                                         "--edition",
                                         "--emit",
                                         "--error-format",
                                         "--explain",
                                         "--extern",
                                         "--forbid",
                                         "--force-warn",
                                         "--json",
                                         "--out-dir",
                                         "--print",
                                         "--remap-path-prefix",
                                         "--remap-path-scope",
                                         "--sysroot",
                                         "--target",
                                         "--warn",
                                         NULL};

typedef struct {
    Arena *arena;
    const char *directory, *name, *suffix, *output, *folder;
    Words types, emitted;
    bool query, dynamic;
    Invocation *invocation;
    Crate *crate;
} Parser;

/* A file of arguments has one on each line. */
static bool expand(Arena *arena, const char *argument, Words *words, Error *error)
{
    Bytes text;

    if (*argument != '@' || !file_exists(argument + 1)) {
        words_add(arena, words, argument);
        return true;
    }
    if (!file_read(arena, argument + 1, &text, error))
        return false;
    for (const char *at = (const char *)text.data; *at;) {
        size_t length = strcspn(at, "\n");

        words_add(arena, words,
                  arena_text_n(arena, at, length - (length && at[length - 1] == '\r')));
        at += length + (at[length] == '\n');
    }
    return true;
}

/* Returns whether the setting may stay beside Hone's. */
static bool take_codegen(Parser *parser, const char *setting)
{
    Invocation *invocation = parser->invocation;
    const char *value = strchr(setting, '=') ? strchr(setting, '=') + 1 : "yes";
    const char *flag = arena_format(parser->arena, "-C%s", setting);
    bool on = !text_matches(value, LIST("n", "no", "off", "false"));

    if (text_matches(setting, LIST("profile?generate*", "profile?use=*", "instrument?coverage*"))) {
        words_add(parser->arena, &invocation->profile_flags, flag);
        return false;
    }
    if (text_matches(setting, LIST("opt?level=*"))) {
        invocation->optimization = arena_format(parser->arena, "-O%s", value);
    } else if (text_matches(setting, LIST("lto", "lto=*", "linker?plugin?lto*"))) {
        invocation->lto = on;
        parser->crate->chooses_lto = true;
    } else if (text_matches(setting, LIST("extra?filename=*"))) {
        parser->suffix = value;
    } else if (text_matches(setting, LIST("prefer?dynamic*"))) {
        parser->dynamic = on;
    } else if (text_equal(setting, "strip=symbols")) {
        invocation->strips = true;
    }
    if (!text_matches(setting, LIST("extra?filename=*", "metadata=*", "*/*")))
        words_add(parser->arena, &invocation->flags, flag);
    return true;
}

/* Such an option takes a list with commas, and adds to it when it is repeated. */
static void take_list(Arena *arena, const char *list, Words *words)
{
    while (*list) {
        size_t length = strcspn(list, ",");

        words_add(arena, words, arena_text_n(arena, list, length));
        list += length + (list[length] == ',');
    }
}

/* The path in `--emit KIND=PATH`, "" if the kind has none, or NULL if it is not emitted. */
static const char *find_emitted(const Parser *parser, const char *kind)
{
    const char *path = NULL;

    for (size_t i = 0; i < parser->emitted.count; i++) {
        const char *item = parser->emitted.items[i];
        size_t length = strcspn(item, "=");

        if (length == strlen(kind) && text_starts_with(item, kind))
            path = item + length + (item[length] == '=');
    }
    return path;
}

static bool take_valued(Parser *parser, const char *option, const char *value)
{
    Arena *arena = parser->arena;

    if (text_matches(option, LIST("-C", "--codegen")))
        return take_codegen(parser, value);
    if (text_equal(option, "--crate-name"))
        parser->name = value;
    else if (text_equal(option, "--crate-type"))
        take_list(arena, value, &parser->types);
    else if (text_equal(option, "--emit"))
        take_list(arena, value, &parser->emitted);
    else if (text_equal(option, "--out-dir"))
        parser->folder = value;
    else if (text_equal(option, "-o"))
        parser->output = value;
    else if (text_equal(option, "--target"))
        parser->invocation->target = value;
    else if (text_equal(option, "--extern") && text_matches(value, LIST("*=*.rlib")))
        words_add(arena, &parser->invocation->link_inputs,
                  path_absolute(arena, parser->directory, strchr(value, '=') + 1));
    parser->query |= text_matches(option, LIST("--print", "--explain"));
    return true;
}

/* Takes the word at `at`, and its value. Returns how many words that was. */
static size_t take(Parser *parser, const char *const *at)
{
    Arena *arena = parser->arena;
    const char *word = *at;
    size_t name_size = text_starts_with(word, "--") ? strcspn(word, "=") : strnlen(word, 2);
    const char *name = arena_text_n(arena, word, name_size);
    size_t taken = 1;
    bool stays = true;

    if (word[0] != '-' || !word[1]) {
        words_add(arena, &parser->invocation->sources, word);
    } else if (text_matches(name, take_value) && word[name_size]) {
        stays = take_valued(parser, name, word + name_size + (word[1] == '-'));
    } else if (text_matches(name, take_value) && at[1]) {
        stays = take_valued(parser, name, at[taken++]);
    } else if (text_equal(word, "-O")) {
        parser->invocation->optimization = "-O3";
    } else if (text_equal(word, "--test")) {
        words_add(arena, &parser->types, "bin");
    }
    for (size_t i = 0; stays && i < taken; i++)
        words_add(arena, &parser->invocation->arguments, at[i]);
    return taken;
}

static void find_outputs(Parser *parser, const char *stem)
{
    Arena *arena = parser->arena;
    Invocation *invocation = parser->invocation;
    const char *folder = path_absolute(arena, parser->directory, parser->folder);
    const char *linked = find_emitted(parser, "link"), *listed = find_emitted(parser, "dep-info");
    const char *output = *linked ? linked : NULL;
    const char *file_stem = stem;
    size_t unnamed = 0;
    bool only_final = true;

    for (size_t i = 0; i < parser->emitted.count; i++)
        unnamed += !strchr(parser->emitted.items[i], '=');
    /* If -o has to name several files, it gives them only their folder and stem. */
    if (parser->output && unnamed > 1) {
        folder = path_folder(arena, path_absolute(arena, parser->directory, parser->output));
        file_stem = arena_format(arena, "%s%s", path_stem(arena, parser->output), parser->suffix);
    } else if (parser->output && !output) {
        output = parser->output;
    } else if (parser->output && listed && !*listed) {
        listed = parser->output;
    }
    for (size_t i = 0; i < parser->types.count; i++) {
        const char *type = parser->types.items[i];
        const char *extension = text_equal(type, "bin")                   ? NULL
                                : text_matches(type, LIST("lib", "rlib")) ? "rlib"
                                : text_equal(type, "staticlib")           ? "a"
                                                                          : "so";

        words_add_once(arena, &invocation->outputs,
                       output      ? path_absolute(arena, parser->directory, output)
                       : extension ? arena_format(arena, "%s/lib%s.%s", folder, stem, extension)
                                   : path_join(arena, folder, file_stem));
        if (!extension || text_equal(extension, "so"))
            invocation->action = ACTION_LINK;
        only_final &= text_matches(type, LIST("bin", "cdylib", "staticlib"));
    }
    parser->crate->can_lto = only_final && !parser->dynamic;
    parser->crate->runs_in_build =
        words_contain(&parser->types, "proc-macro") || text_starts_with(stem, "build_script_");
    if (listed)
        parser->crate->dependencies =
            *listed ? listed : arena_format(arena, "%s/%s.d", folder, file_stem);
}

bool rust_invocation_parse(Arena *arena, const char *const *arguments, const char *directory,
                           Invocation *invocation, Crate *crate, Error *error)
{
    Parser parser = {.arena = arena,
                     .directory = directory,
                     .suffix = "",
                     .folder = ".",
                     .invocation = invocation,
                     .crate = crate};
    Words words = {0};

    *invocation = (Invocation){.optimization = "-O0"};
    *crate = (Crate){0};
    for (; *arguments; arguments++)
        if (!expand(arena, *arguments, &words, error))
            return false;
    for (size_t i = 0; i < words.count;)
        i += take(&parser, words.items + i);
    if (!parser.emitted.count)
        words_add(arena, &parser.emitted, "link");
    if (parser.query || invocation->sources.count != 1 || !find_emitted(&parser, "link") ||
        text_equal(invocation->sources.items[0], "-"))
        return arena_check(arena, error);
    if (!parser.types.count)
        words_add(arena, &parser.types, "bin");
    invocation->action = ACTION_COMPILE;
    find_outputs(&parser, arena_format(arena, "%s%s",
                                       parser.name ? parser.name
                                                   : path_stem(arena, invocation->sources.items[0]),
                                       parser.suffix));
    return arena_check(arena, error);
}

/* Which source file owns each function of a map. See profile/namesakes.h. */
#include "graph.h"
#include "passes.h"

#include "base/path.h"

/* The option's only path, or the one most like the compiler's own. NULL without the option. */
static const char *find_source(Arena *arena, const char *spelled)
{
    const char *best = NULL;

    for (const char *at = option_sources(); *at;) {
        size_t length = strcspn(at, "\n");
        const char *path = arena_text_n(arena, at, length);

        if (!best || path_shared_tail(path, spelled) > path_shared_tail(best, spelled))
            best = path;
        at += length + (at[length] == '\n');
    }
    return best;
}

/* A static function's name has a semicolon. Any other is owned if the source itself defines it. */
void owners_read(LLVMModuleRef module, bool has_lines, ProgramMap *map)
{
    size_t length;
    const char *text = LLVMGetSourceFileName(module, &length);
    const char *spelled = path_clean(&map->arena, arena_text_n(&map->arena, text, length));
    const char *source = find_source(&map->arena, spelled);

    for (size_t i = 0; i < map->functions.count; i++) {
        MappedFunction *mapped = &map->functions.items[i];

        if (!has_lines || strchr(mapped->name, ';') ||
            (mapped->line && text_equal(path_name(mapped->file), path_name(spelled))))
            mapped->owner = source;
    }
}

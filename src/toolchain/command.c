#include "toolchain/command.h"

#include "base/path.h"
#include "toolchain/names.h"
#include "toolchain/response_file.h"

bool command_split(Arena *arena, const char *const *arguments, Command *command)
{
    *command = (Command){.original = {.program = arguments[0], .argv = arguments + 1},
                         .tool_argv = arguments + 1,
                         .tool_path = arguments[0]};
    while (command->tool_path && is_launcher_name(path_name(command->tool_path))) {
        const char *next = *++command->tool_argv;

        command->tool_path = next && *next != '-' ? path_search(arena, next) : NULL;
    }
    if (command->tool_argv == arguments + 2 && text_equal(path_name(arguments[0]), "ccache"))
        command->ccache = arguments[0];
    return command->tool_path;
}

/* A linker reads its inputs in order, and those that close a program's sections come last. */
static bool precedes_flags(const Job *job, const char *argument)
{
    return job->is_linker ? !text_matches(path_name(argument), LIST("*crtend*.o", "crtn.o"))
                          : !text_equal(argument, "--");
}

static bool has_response_file(const char *const *arguments)
{
    for (; *arguments; arguments++)
        if (**arguments == '@')
            return true;
    return false;
}

/* The arguments of a response file may be more than a command line can hold. */
static bool move_to_response_file(Job *job, Words *arguments, Error *error)
{
    const char *path = path_join(job->arena, job->folder, "arguments");
    bool ok = response_file_write(path, arguments, job->compiler.family != COMPILER_RUST, error);

    *arguments = (Words){0};
    words_add(job->arena, arguments, arena_format(job->arena, "@%s", path));
    return ok;
}

bool command_rewrite(Job *job, const Command *command, Child *child, Error *error)
{
    Arena *arena = job->arena;
    const char *const *given = command->tool_argv + 1, *const *rest = job->edited
                                                                          ? job_arguments(job).items
                                                                          : given;
    Words arguments = {0}, argv = {0};

    *child = command->original;
    if (!job->flags.count && !job->leading.count && !job->edited)
        return true;
    if (!rest)
        return FAIL_MEMORY(error);
    /* After a -x of the user's, the driver would take Hone's objects for sources. */
    words_add_all(arena, &arguments, job->leading.items);
    for (; *rest && precedes_flags(job, *rest); rest++)
        words_add(arena, &arguments, *rest);
    words_add_all(arena, &arguments, job->flags.items);
    words_add_all(arena, &arguments, rest);
    if (job->edited && has_response_file(given) && !move_to_response_file(job, &arguments, error))
        return false;

    /* The other launchers compile in a server, which cannot reach the profile. */
    if (command->ccache)
        words_add(arena, &argv, child->argv[0]);
    else
        child->program = command->tool_path;
    words_add(arena, &argv, command->tool_argv[0]);
    words_add_all(arena, &argv, arguments.items);
    child->argv = argv.items;
    child->environment = job->environment.items;
    child->err_path = job->err_path;
    return arena_check(arena, error);
}

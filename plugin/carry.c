/* Carrying counts to edited functions, just before LLVM reads the profile. See abi/carry.h. */
#include "graph.h"
#include "passes.h"

#include "abi/carry.h"
#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "format/llvm_map.h"
#include "format/shapes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char *job_path(Arena *arena, const char *name)
{
    return path_join(arena, getenv(JOB_VARIABLE), name);
}

bool carry_knows(Bytes shapes, Value function)
{
    Arena arena = {0};
    MappedFunction mapped;
    Graph graph;
    char *name = allocated(shim_profile_name(function));

    graph_read_uncounted(&arena, function, &graph, &mapped);
    mapped.name = name;

    bool known = shapes_have(&arena, shapes, &mapped, NULL);
    if (arena.exhausted)
        shim_out_of_memory();
    free(name);
    arena_free(&arena);
    return known;
}

Bytes carry_read_shapes(Arena *arena, LLVMModuleRef module)
{
    Bytes shapes;
    Error error;

    if (getenv(JOB_VARIABLE)
            ? file_read(arena, job_path(arena, CARRY_SHAPES), &shapes, &error)
            : FAIL(&error, "the compiler dropped " JOB_VARIABLE " from the environment"))
        return shapes;
    shim_report_error(module, error.message);
    return (Bytes){0};
}

bool carry_is_needed(LLVMModuleRef module)
{
    Arena arena = {0};
    Bytes shapes = carry_read_shapes(&arena, module);
    bool needed = false;

    EACH_FUNCTION (function, module)
        needed = shapes.size &&
                 (needed || (is_counted_by_llvm(function) && !carry_knows(shapes, function)));
    arena_free(&arena);
    return needed;
}

static bool ask_wrapper(Arena *arena, const ProgramMap *map, Error *error)
{
    Buffer piece = {0};
    ChildResult result;

    llvm_map_write(map, &piece);

    Bytes bytes = buffer_into_bytes(&piece, arena);
    const char *const *argv = LIST(job_path(arena, CARRY_WRAPPER), CARRY_OPTION);
    return arena_check(arena, error) && file_write(job_path(arena, CARRY_MAP), bytes, error) &&
           child_run(&(Child){.argv = argv}, &result, error) &&
           (!result.status ||
            FAIL(error, "carrying the profile %s", child_describe(arena, &result)));
}

/* The file is removed, as one command may compile several sources. */
static bool adopt_profile(const char *path, Error *error)
{
    if (!file_exists(path))
        return true;

    int descriptor = open(path, O_RDONLY);
    bool ok = (descriptor >= 0 && dup2(descriptor, STEADY_DESCRIPTOR) >= 0 && unlink(path) == 0) ||
              FAIL_ERRNO(error, "cannot use %s", path);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

void carry_onto(LLVMModuleRef counted)
{
    ProgramMap map = {0};
    Error error;

    map_read(counted, &map);
    owners_read(counted, false, &map);
    if (!ask_wrapper(&map.arena, &map, &error) ||
        !adopt_profile(job_path(&map.arena, CARRY_PROFILE), &error))
        shim_report_error(counted, error.message);
    arena_free(&map.arena);
}

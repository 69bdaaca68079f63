/* Which linker a command runs, and for which processor. */
#include "toolchain/link_inputs.h"

#include <string.h>

Linker linker_identify(const Job *job)
{
    Words argv = {0};

    words_add(job->arena, &argv, job->compiler.program);
    words_add_all(job->arena, &argv, job->invocation.setup.items);
    words_add(job->arena, &argv, job->is_linker ? "--version" : "-Wl,--version");

    const char *answer = compiler_ask(job->arena, &argv, job->exchange.folder);
    return !answer                                ? LINKER_OTHER
           : text_starts_with(answer, "GNU ld")   ? LINKER_GNU
           : text_starts_with(answer, "GNU gold") ? LINKER_GOLD
           : strstr(answer, "LLD ")               ? LINKER_LLD
                                                  : LINKER_OTHER;
}

static bool note_target(Job *job, LinkFile *file, void *context, Error *error)
{
    (void)context, (void)error;
    job->compiler.targets_x86_64 = file->objects.items[0].elf.is_x86_64;
    return true;
}

bool linker_find_target(Job *job, Error *error)
{
    return link_visit_inputs(job, note_target, NULL, error);
}

/* The objects that a link takes, and giving it others in their place. */
#ifndef HONE_TOOLCHAIN_LINK_INPUTS_H
#define HONE_TOOLCHAIN_LINK_INPUTS_H

#include "format/elf.h"
#include "toolchain/job.h"

typedef struct {
    const char *name; /* of the file, or in its archive */
    Bytes bytes;      /* within its input's, and writable */
    ElfFile elf;
} LinkObject;

/* One input: an object or an archive. A thin archive is read as if it held its members. */
typedef struct {
    Arena arena;
    const LinkInput *input;
    Bytes bytes;
    bool is_archive;
    ARRAY(LinkObject) objects;
} LinkFile;

typedef bool LinkVisitor(Job *job, LinkFile *file, void *context, Error *error);

/* Calls `visit` for each input that holds ELF objects. Others are the linker's to judge. */
bool link_visit_inputs(Job *job, LinkVisitor *visit, void *context, Error *error);
/* The major release of the compiler of that family that made an object; 0 if it does not say. */
int link_object_release(Arena *arena, const ElfFile *elf, CompilerFamily family);
/* Writes `bytes` as a private file of the same name, and has the link take that. */
bool link_replace_input(Job *job, const LinkInput *input, Bytes bytes, const char **path,
                        Error *error);
/* After the link. The copies will be gone, so its list of dependencies must name the originals. */
bool link_mend_dependencies(Job *job, Error *error);
/* Runs one of binutils' programs for the link. */
bool link_run_tool(Job *job, const char *const *argv, const char **printed, Error *error);

#endif

/* The same file under another path: finding it, and renaming its functions as the compiler will.
 * Both compilers work the path, as it is spelled, into the identity of a static function. */
#ifndef HONE_ANALYSIS_RESPELL_H
#define HONE_ANALYSIS_RESPELL_H

#include "base/progress.h"
#include "base/text.h"
#include "profile/profile.h"

/* How well a path in a profile stands for the absolute path of a file being compiled: 0 if not at
 * all, higher for more shared trailing components, and then for fewer left over. */
uint32_t path_affinity(const char *known, const char *absolute);

/* A change of prefix, learnt from one file and assumed for its neighbours. */
typedef struct {
    const char *from, *to;
} Respelling;

Respelling respelling_between(Arena *arena, const char *old_path, const char *new_path);
/* The path itself when it lacks the prefix. */
const char *respelling_apply(Arena *arena, Respelling respelling, const char *path);

typedef uint64_t IdMapping(const void *context, uint64_t id);
/* Gives a shallow copy of a function call targets and vtables of its own, with their ids mapped. */
void function_retarget(Arena *arena, Function *function, IdMapping *mapping, const void *context);

/* The source path in an LLVM name such as "src/a.c;work", or NULL for a global's name. */
const char *llvm_name_path(Arena *arena, const char *name);

typedef struct {
    Words old_paths, new_paths; /* the files being compiled */
    Respelling others;          /* for call targets elsewhere */
    char separator;             /* ':' up to LLVM 17, then ';' */
} LlvmRenaming;

/* Fills the empty `renamed`, call targets included. */
bool llvm_rename(const Profile *profile, const LlvmRenaming *renaming, Profile *renamed,
                 Error *error);

/* Whether a compiler that puts `separator` after the path would miss some of an IR profile. */
bool llvm_needs_separator(const Profile *profile, char separator);
bool llvm_change_separator(const Profile *profile, char separator, const Progress *progress,
                           Profile *renamed, Error *error);

uint64_t gcc_public_id(const char *name);
uint64_t gcc_static_id(const char *file, const char *name, const char *stem);
/* The spelling of the file that went into a static function's id; NULL for any other function,
 * and when that cannot be told. */
const char *gcc_static_file(const Unit *unit, const Function *function);

#endif

/* One wrapped command of a compiler or a linker, and the ways to apply a profile to it. */
#ifndef HONE_TOOLCHAIN_JOB_H
#define HONE_TOOLCHAIN_JOB_H

#include "abi/carry.h"

#include "base/buffer.h"
#include "base/child.h"
#include "format/profile_files.h"
#include "toolchain/bolt.h"
#include "toolchain/compiler.h"
#include "toolchain/exchange.h"
#include "toolchain/layout_outcomes.h"
#include "toolchain/rust.h"

/* The first argument when GCC's driver runs one of its programs through the wrapper. */
#define GCC_STAGE_OPTION "--gcc-stage"

typedef struct {
    Arena *arena;
    Exchange exchange;
    Compiler compiler;
    Invocation invocation;
    Crate crate; /* rustc */
    const char *directory;
    const char *folder;      /* its own, in the exchange */
    Words flags;             /* to add to the command */
    Words leading;           /* objects to put before all of the command's own arguments */
    const char **edited;     /* for each argument, itself, another or NULL; NULL if none changes */
    Words copies, originals; /* inputs that the link takes, and those that they stand for */
    bool is_linker;          /* then `compiler` has only the program and its target */
    bool links_only;      /* it has no sources for Hone, and takes no flags that choose a runtime */
    bool hides_lto_code;  /* after the compile */
    Words environment;    /* changes for the compiler */
    const char *err_path; /* set when the compiler's stderr has to be read */
    json_t *sightings;    /* an array; GCC adds the places of its notes */
    json_t *calls, *pruned; /* arrays of what the plugin reported */
    json_t *layouts;        /* an array of LayoutOutcomes */
    json_t *captures;       /* an array: what link_capture() kept */
    const char *ccache;     /* the program, if the command starts the compiler through it */
    Words named_sources;    /* Clang: each source's path, as in the names of its static functions */
    Words owners;           /* Clang: each source's path from the build's folder */
    bool wants_bolt;
    const char *layout, *layout_code; /* a file of BOLT's counts, and the digest of their code */
    Words trained_paths,
        trained_as;          /* Clang: paths in the profile, and the source each stands for */
    const char *simple_stem; /* GCC: set when the command needs no wrapper below the driver */
    bool has_remarks;        /* GCC */
    bool unsampled;          /* in a sampled build: this compiler cannot sample */
    bool refused;            /* and so the command is not to be run */
} Job;

/* Whether the command makes code for Linux on x86-64, as Hone's own objects are. */
bool job_targets_x86_64(const Job *job);
bool job_changes_profiling(const Job *job);
bool job_has_argument(const Job *job, const char *const *patterns);
/* Sets `refused`, and leaves the reason for `hone build` to tell. */
bool job_refuse(Job *job, const char *reason, Error *error);
/* Has the compiler load the library of that name in the exchange. */
void job_preload(Job *job, const char *library);
/* NULL takes the argument out. */
void job_replace_argument(Job *job, size_t index, const char *replacement);
/* With those replacements. */
Words job_arguments(const Job *job);
/* Adds it to `flags` or `leading`, in the form that the job's program wants. */
void job_add_linker_option(Job *job, Words *list, const char *option);

/* Why Hone leaves the whole command alone, or only the sources in it; NULL if it does not. */
const char *scope_of_command(const Job *job);
const char *scope_of_sources(const Job *job);
bool scope_links_freestanding(const Invocation *invocation);
/* Gives such a link the objects that it would have had without Hone. */
bool freestanding_replace_inputs(Job *job, Error *error);

typedef enum { LINKER_OTHER, LINKER_GNU, LINKER_GOLD, LINKER_LLD } Linker;

Linker linker_identify(const Job *job);
/* For a job that is a linker, whose inputs alone tell. */
bool linker_find_target(Job *job, Error *error);

/* Turns the job's own `exchange.lto` off where LTO is not added. */
bool lto_add_flags(Job *job, Error *error);
/* After the command succeeded. */
bool lto_finish(Job *job, Error *error);

/* For each compile that adds counters. */
bool counting_note_compiler(const Job *job, Error *error);
/* The compiler whose runtime a link needs. Its family is COMPILER_OTHER if there is none, and the
 * job is refused if there are two. */
bool counting_find_compiler(Job *job, Compiler *counting, Error *error);

/* Sets `unsampled` and `refused`, and leaves the reason for `hone build` to tell. */
bool plugin_admit_sampling(Job *job, Error *error);
/* These add nothing where the plugin does not work, and the first then returns false. `options` say
 * what it is to do. */
bool plugin_add_compile_flags(Job *job, const char *const *options);
bool plugin_add_link_flags(Job *job);
/* Has the front end say what the plugin needs to know of calls, and adds the options that go with
 * that. */
void plugin_ask_for_sends(Job *job, Words *options);
/* Like plugin_admit_sampling(), for --coverage. */
bool coverage_admit(Job *job, Error *error);

/* For each final link of a sampled or instrumented build. Sets `links_only` if it has added
 * the runtime of another compiler than the job's. */
bool runtime_add_flags(Job *job, Error *error);
/* For each final link of any build but a plain one. */
bool stamp_add_flags(Job *job, Error *error);
/* After such a link. Adds to `captures`, for each ELF file that it made, its "path" and either the
 * files that hold its "id" and "map", or a "fault". */
bool link_capture(Job *job, Error *error);

/* `hone build` prepares the profile once; each wrapper then adds its flags, runs the compiler,
 * and collects what that made of the profile. */
/* `extras` have more records; the list ends in NULL, or is NULL. */
bool clang_prepare_profile(const Exchange *exchange, const Profile *profile,
                           const Profile *const *extras, Error *error);
bool clang_add_flags(Job *job, Error *error);
/* Makes clang_collect() read the command's stderr. */
bool clang_open_listing(Job *job, Error *error);
/* `diagnostics` receives what the compiler had to say to the user. */
bool clang_collect(Job *job, Buffer *diagnostics, Error *error);

bool rust_add_flags(Job *job, Error *error);
bool rust_mark_dependencies(Job *job, Error *error);

bool bolt_prepare_layouts(const Exchange *exchange, const Recipe *recipe, Error *error);
bool bolt_add_flags(Job *job, Error *error);
/* If that set `wants_bolt`, and the link succeeded. */
bool bolt_finish_link(Job *job, Error *error);

bool gcc_prepare_profile(const Exchange *exchange, const Profile *profile,
                         const ProfileFiles *files, const Bundle *maps, Error *error);
bool gcc_add_flags(Job *job, Error *error);
bool gcc_ask_for_remarks(Job *job, Error *error);
bool gcc_read_remarks(Job *job, Error *error);
bool gcc_collect(Job *job, Error *error);
bool gcc_run_simple(Job *job, const Child *driver, int *status, Error *error);
/* Runs one of the driver's programs, with the profile if it is the compiler proper. */
bool gcc_run_stage(Arena *arena, const char *const *argv, int *status, Error *error);

#endif

/* Running a user's build with every compile wrapped. */
#ifndef HONE_TOOLCHAIN_BUILD_H
#define HONE_TOOLCHAIN_BUILD_H

#include "analysis/applied.h"
#include "analysis/code_versions.h"
#include "base/child.h"
#include "format/bundle.h"
#include "store/builds.h"
#include "toolchain/bolt.h"
#include "toolchain/call_outcomes.h"
#include "toolchain/compiler.h"
#include "toolchain/exchange.h"
#include "toolchain/layout_outcomes.h"
#include "toolchain/unknown_code.h"

typedef struct {
    Child command; /* its environment is Hone's to set */
    BuildMode mode;
    bool sample;          /* with MODE_USE or MODE_PLAIN */
    bool coverage, prune; /* with MODE_INSTRUMENT */
    Recipe recipe;
    Bolt bolt;               /* for its layouts, or to count with */
    const char *bolt_counts; /* a folder: instruments the linked files with BOLT; may be NULL */
    bool bolt_watches;       /* they may never exit */
    PredictionRequest prediction;
    bool from_scratch;           /* remake even the files that were compiled this very way */
    Profile *profile;            /* for MODE_USE; gets sorted */
    const char *profile_name;    /* as the user gave it; may be NULL */
    const Bundle *maps;          /* of the profile's build; NULL takes the store's */
    const VersionPlan *versions; /* may be NULL */
    bool may_be_stale;           /* warn of what was lost */
    bool differences_intended;   /* say nothing of how the training build differed */
    const Progress *progress;
} BuildRequest;

typedef struct {
    const char *name;
    LeftReason reason;
    double earlier_weight;
} LeftFunction;

/* The functions in a sampled build's binaries. Weights are counts of the profile it applied. */
typedef struct {
    size_t sampled;
    ARRAY(LeftFunction) left; /* hottest first */
    double earlier_weight, left_weight;
} SampledCode;

/* Of `incq counter(%rip)`. */
enum { BYTES_PER_UPDATE = 7 };

typedef struct {
    size_t before, after; /* updates in the code */
    size_t table_bytes;
} PrunedUpdates;

/* A zeroed Build is empty. */
typedef struct {
    Arena arena;
    int64_t id;
    ChildResult ended;
    const char *directory;
    size_t compiled, linked; /* source files compiled and links made by this command */
    size_t files;            /* those, and the ones that were up to date */
    size_t unprofiled;       /* of `files`, those that took no counts */
    size_t versions;         /* copies of functions that took counts of their own */
    bool probed;             /* a build system tried the compiler out */
    ARRAY(Compiler) compilers;
    Provenance provenance;
    Words flags, profile_flags;
    Words sources;        /* the absolute paths of those that this command compiled */
    Outputs outputs;      /* including those that were up to date */
    Words foreign;        /* objects that were linked in but not compiled this way */
    Words compiled_twice; /* GCC objects whose versions share one file of counts */
    Applied applied;
    UnknownCode unknown;
    const char *profile_digest; /* or NULL */
    SampledCode sampling;
    CallOutcomes calls;
    PrunedUpdates pruning;
    LayoutOutcomes layouts;
    bool is_rust, has_other_language;
    const char
        *cargo_setting;     /* of the environment, with which Cargo finds this build up to date */
    const char *unpruned;   /* a compiler that could not prune, or NULL */
    const char *refusal;    /* why a compile or link was not run, or NULL */
    const char *left_alone; /* why a compile was not changed, or NULL */
    const char *unsampled;  /* why one was run as usual, or NULL */
    bool has_map;           /* of the profile's build */
    const char *uncarried;  /* a compiler that could not use it, or NULL */
} Build;

/* True when the command ran and was recorded, whatever its status. */
bool build_run(Store *store, const BuildRequest *request, Build *build, Error *error);
/* Records again that the build's outputs are in place, after they were put back. */
bool build_reinstate(Store *store, Build *build, Error *error);
void build_free(Build *build);

#endif

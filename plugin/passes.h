/* The plugin's passes, in the order in which a compile meets them. */
#ifndef HONE_PLUGIN_PASSES_H
#define HONE_PLUGIN_PASSES_H

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What Hone had the front end add, and is to go again. */
typedef struct {
    bool type_tests, lines;
} Borrowed;

/* The value of -hone-sources: a line for each source of the command. */
const char *option_sources(void);

/* Before any other pass. */
void sends_label(LLVMModuleRef module, Borrowed borrowed);

/* With -fprofile-generate: after LLVM has placed its counters. */
void map_module(LLVMModuleRef module);
/* After it has turned them into code. */
bool vtables_tidy(LLVMModuleRef module);
void prune_prepare(LLVMModuleRef module);

/* With -fprofile-use, before LLVM reads the profile. If the module has functions that the profile's
 * build did not, the second gets a copy of it with counters, and has the profile replaced. */
bool carry_is_needed(LLVMModuleRef module);
void carry_onto(LLVMModuleRef counted);

/* With -fprofile-use, the first comes before carrying, and the second after LLVM has applied the
 * profile. `names` has a line for each workload. */
typedef struct Versioner Versioner;
Versioner *versions_copy(LLVMModuleRef module, const char *names, const char *profile_path);
void versions_connect(Versioner *versioner);

/* Likewise; the second frees the state. `settings` are as abi/calls.h has them. */
typedef struct Predictor Predictor;
Predictor *predictor_open(LLVMModuleRef module, const char *settings, const char *profile_path,
                          bool has_shapes);
void predictor_apply(Predictor *predictor);
/* After each time that LLVM has turned indirect calls into tests and direct ones. */
void outcomes_after_promotion(LLVMModuleRef module, bool in_link);

/* With -fprofile-use, these three stand around LLVM's own passes:
 *
 *     sampler_copy     then LLVM places counters, in the copies alone
 *     sampler_read     then LLVM applies the profile, to originals that are still as it expects
 *     sampler_connect
 *
 * The first gives NULL for a module that is sampled already, and the last frees the state. */
typedef struct Sampler Sampler;
Sampler *sampler_copy(LLVMModuleRef module, bool has_vector_library);
void sampler_read(Sampler *sampler);
void sampler_connect(Sampler *sampler, const char *profile_path);

/* The rest say whether they changed anything, and leave modules alone that they have no work in. */

/* When a link optimizes again, these undo checks_settle() and targets_list(). */
bool checks_reopen(LLVMModuleRef module);
bool targets_unlist(LLVMModuleRef module);
/* Then, before it inlines. */
bool stack_link(LLVMModuleRef module);
/* After each round of inlining. */
bool checks_drop_inlined(LLVMValueRef function);
/* After the last. */
bool checks_settle(LLVMModuleRef module);
bool copies_bind(LLVMModuleRef module);
/* After all optimization. */
bool prune_module(LLVMModuleRef module, bool reports);
bool updates_lower(LLVMModuleRef module);
bool outcomes_finish(LLVMModuleRef module);
bool layout_place(LLVMModuleRef module);
bool targets_list(LLVMModuleRef module);
bool jumps_order(LLVMModuleRef module);
bool stand_ins_define(LLVMModuleRef module);

#ifdef __cplusplus
}
#endif

#endif

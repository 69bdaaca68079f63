/* What the passes need of LLVM and LLVM-C lacks. */
#ifndef HONE_PLUGIN_SHIM_H
#define HONE_PLUGIN_SHIM_H

#include <hone/hone.h>
#include <llvm-c/Core.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fails the compile with a diagnostic, and returns. */
void shim_report_error(LLVMModuleRef module, const char *message);
__attribute__((noreturn)) void shim_out_of_memory(void);

/* The function's name in a profile. Free it with free(). */
char *shim_profile_name(LLVMValueRef function);

/* An indexed profile; NULL if it cannot be read. */
typedef struct ShimProfile ShimProfile;
ShimProfile *shim_profile_open(const char *path);
uint64_t shim_profile_weight(ShimProfile *profile);
/* False unless it has exactly that many counters for the function. */
bool shim_profile_counters(ShimProfile *profile, const char *name, uint64_t hash,
                           uint64_t *counters, size_t count);
bool shim_profile_has(ShimProfile *profile, const char *name);
/* The commonest targets at the first site of a record with the hash 0. Returns how many. */
size_t shim_profile_targets(ShimProfile *profile, const char *name, hone_value *targets,
                            size_t most, uint64_t *total);
void shim_profile_close(ShimProfile *profile);

/* Text that an instruction or a global carries through the passes; NULL if it has none. */
const char *shim_tag(LLVMValueRef value, const char *kind);
void shim_set_tag(LLVMValueRef value, const char *kind, const char *text);

/* What LLVM takes for the vtable of an indirect call, or NULL. */
LLVMValueRef shim_vtable_of(LLVMValueRef call);
/* With type tests, the front end keeps the vtables that it has only copies of. */
void shim_release_foreign_vtables(LLVMModuleRef module);
/* The least count that LLVM thinks hot. */
uint64_t shim_hot_count(LLVMModuleRef module);
/* A block's count is 0 in a function without counts. */
typedef void ShimCountVisitor(void *context, LLVMBasicBlockRef block, uint64_t count, bool in_loop);
void shim_visit_counts(LLVMValueRef function, ShimCountVisitor *visit, void *context);
/* The blocks that can be reached, in reverse postorder. */
void shim_visit_in_order(LLVMValueRef function,
                         void (*visit)(void *context, LLVMBasicBlockRef block), void *context);
bool shim_has_one_live_use(LLVMValueRef function);
void shim_move_before(LLVMValueRef instruction, LLVMValueRef other);

/* The copy has the same blocks and instructions in the same order. */
LLVMValueRef shim_clone(LLVMValueRef function);
/* Moves all blocks to the end of another function. */
void shim_move_body(LLVMValueRef from, LLVMValueRef to);
void shim_strip_debug_info(LLVMValueRef function);
/* Whether none of its debug information is to reach the object. */
bool shim_only_tracks_places(LLVMModuleRef module);
/* Its section is then named .text.PREFIX. */
void shim_set_section_prefix(LLVMValueRef function, const char *prefix);
/* Whether LLVM has given it a count from the profile. */
bool shim_has_counts(LLVMValueRef function);
/* Has ThinLTO import the second wherever it imports the first, if that has a count. */
void shim_import_together(LLVMValueRef function, LLVMValueRef other);
/* It runs before those that have no priority. */
void shim_add_constructor(LLVMValueRef function);
bool shim_is_address_taken(LLVMValueRef function);
/* Whether LLVM takes this definition, and no other of the link, for what the name means. */
bool shim_may_inline(LLVMValueRef function);
/* Whether calls by this name are sure to reach this definition. */
bool shim_binds_locally(LLVMValueRef function);

/* Tells of each block in a loop: its innermost loop, and the one around that or NULL. */
typedef void ShimLoopVisitor(void *context, LLVMBasicBlockRef block, LLVMBasicBlockRef header,
                             LLVMBasicBlockRef outer_header);
void shim_visit_loops(LLVMValueRef function, ShimLoopVisitor *visit, void *context);

/* Whether the block ends a loop that has a pragma to that effect. */
bool shim_asks_for_vectors(LLVMBasicBlockRef latch);
/* Tells of each block of such a loop. */
void shim_visit_vector_loops(LLVMValueRef function,
                             void (*visit)(void *context, LLVMBasicBlockRef block,
                                           LLVMBasicBlockRef header),
                             void *context);
/* Gives LLVM's guesses as weights to the branches of a loop that has a very large phi. Many passes
 * would guess again, each in time that grows with the cube of the phi's size. */
void shim_fix_costly_odds(LLVMValueRef function);
/* Whether the value is, or is chosen from, an address within the function's own frame. */
bool shim_may_point_to_variable(LLVMValueRef value);

/* Returns the new block, which starts with the instruction. */
LLVMBasicBlockRef shim_split_block(LLVMValueRef instruction);
/* Returns a new block that lies on every edge between the two. */
LLVMBasicBlockRef shim_split_edge(LLVMBasicBlockRef from, LLVMBasicBlockRef to);
void shim_redirect_phis(LLVMBasicBlockRef block, LLVMBasicBlockRef from, LLVMBasicBlockRef to);
void shim_move_to_end(LLVMValueRef instruction, LLVMBasicBlockRef block);
/* Makes each use of either value see the one that was computed last. */
void shim_join_values(LLVMValueRef one, LLVMValueRef other);
/* Follows branches on constants, and removes what that leaves unreachable. */
void shim_fold_branches(LLVMValueRef function);

/* The constant for a label's address, or NULL if it is not taken. */
LLVMValueRef shim_label_address(LLVMBasicBlockRef block);
/* Makes all that took one label's address take the other's. */
void shim_replace_label(LLVMBasicBlockRef label, LLVMBasicBlockRef by);

/* Keeps globals from the optimizer, and if asked from the linker's garbage collection too. */
void shim_keep(LLVMModuleRef module, LLVMValueRef *globals, size_t count, bool from_linker);
/* Deletes the globals of a section that nothing but shim_keep() refers to. */
void shim_delete_section(LLVMModuleRef module, const char *section);

#ifdef __cplusplus
}
#endif

#endif

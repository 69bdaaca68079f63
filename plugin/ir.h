/* Conveniences over LLVM-C. As in LLVM itself, running out of memory ends the compile. */
#ifndef HONE_PLUGIN_IR_H
#define HONE_PLUGIN_IR_H

#include "base/buffer.h"
#include "base/table.h"
#include "base/text.h"
#include "shim.h"

typedef LLVMValueRef Value;
typedef LLVMBasicBlockRef Block;
typedef ARRAY(Value) Values;
typedef ARRAY(Block) Blocks;

#define EACH_FUNCTION(function, module)                                                            \
    for (Value function = LLVMGetFirstFunction(module); function;                                  \
         (function) = LLVMGetNextFunction(function))
#define EACH_BLOCK(block, function)                                                                \
    for (Block block = LLVMGetFirstBasicBlock(function); block;                                    \
         (block) = LLVMGetNextBasicBlock(block))
#define EACH_INSTRUCTION(instruction, block)                                                       \
    for (Value instruction = LLVMGetFirstInstruction(block); instruction;                          \
         (instruction) = LLVMGetNextInstruction(instruction))
#define EACH_USE(use, value)                                                                       \
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; (use) = LLVMGetNextUse(use))

static inline void *allocated(void *memory)
{
    if (!memory)
        shim_out_of_memory();
    return memory;
}

#define NEW(arena, type, count) ((type *)allocated(arena_alloc(arena, count, sizeof(type))))
#define APPEND(arena, array) (*(__typeof__((array)->items))allocated(ARRAY_ADD(arena, array)))

/* Tables keyed by LLVM's objects. */
void index_add(Arena *arena, Table *table, const void *object, size_t index);
bool index_find(const Table *table, const void *object, size_t *index);

bool targets_x86_64_linux(LLVMModuleRef module);
bool is_for_lto(LLVMModuleRef module);
const char *name_of(Value value);
LLVMContextRef context_of(Value value);
Value function_of(Value instruction);
bool has_local_linkage(Value global);
/* Whether the linker may choose another file's definition, which means the same. */
bool is_shared_definition(Value function);
/* Whether the body is only for inlining, and the definition that is linked lies elsewhere. */
bool is_defined_elsewhere(Value function);
/* Whether no other file's definition can take its place in a link. */
bool is_sole_definition(Value function);
/* False unless the value is a constant integer of at most 64 bits. */
bool read_integer(Value value, uint64_t *number);

bool has_one_use(Value value);

bool is_call(Value instruction);
/* NULL unless it is a direct call. */
Value callee_of(Value instruction);
bool calls_any(Value instruction, const char *const *patterns);
/* Not of an intrinsic, nor of assembly. */
bool is_real_call(Value instruction);
bool is_assembly(Value instruction);
void set_callee(Value call, Value function);
bool is_static_alloca(Value instruction);
Value first_after_phis(Block block);
/* Each only once. */
Blocks predecessors_of(Arena *arena, Block block);

/* Roughly what LLVM's inliner charges for the function, in instructions. */
size_t inlining_cost(Value function);
/* A little over what it pays at cold calls, at most, at hot ones, and at the only call of a local
 * function. */
enum { COLD_COST = 18, SHORT_COST = 75, HOT_COST = 650, SOLE_CALL_COST = 3100 };
/* What it surely pays for this function at most calls. */
size_t sure_cost(Value function);
bool has_loop(Value function);
/* `except` may be NULL. */
bool makes_calls(Value function, Value except);
/* Whether it costs at most SHORT_COST, and has no loop. */
bool is_short(Value function);

/* These take a function or a call. */
bool has_attribute(Value holder, const char *name);
void add_attribute(Value holder, const char *name);
void remove_attribute(Value holder, const char *name);
/* NULL if the function lacks it. */
const char *text_attribute(Arena *arena, Value function, const char *name);
void add_text_attribute(Value function, const char *name, const char *text);

unsigned metadata_kind(LLVMContextRef context, const char *name);
/* NULL unless it is a string. */
const char *text_of_metadata(Arena *arena, Value metadata);
void set_metadata(Value instruction, const char *kind, LLVMMetadataRef node);
void set_branch_weights(Value terminator, const uint64_t *weights);

/* New instructions get the place in the source of the one they precede, or of the function. */
LLVMBuilderRef build_before(Value instruction);
LLVMBuilderRef build_at_end(Block block);

Value constant_64(LLVMContextRef context, uint64_t number);
LLVMTypeRef pointer_type(LLVMContextRef context);
/* A private variable. `section` may be NULL. */
Value add_variable(LLVMModuleRef module, const char *name, Value contents, const char *section);
/* Makes the definitions of this name in all files of a link one. */
void share_between_files(Value global, LLVMComdatRef group);
/* Lets the linker drop the variable together with the function. */
void tie_to_function(Value variable, Value function);
/* Declares a variable of the runtime. */
Value runtime_variable(LLVMModuleRef module, const char *name, LLVMTypeRef type);
/* Declares a function of the runtime, which returns nothing and does not throw. */
Value runtime_function(LLVMModuleRef module, const char *name, LLVMTypeRef *parameters,
                       unsigned count);
Value build_call(LLVMBuilderRef builder, Value function, Value *arguments);

/* Released compilers do not verify, and would turn a mistake here into wrong code. */
void verify_module(Arena *arena, LLVMModuleRef module);

#endif

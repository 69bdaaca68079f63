/* Indirect calls, and the classes that receive them. */
#ifndef HONE_PLUGIN_SENDS_H
#define HONE_PLUGIN_SENDS_H

#include "graph.h"

/* sends.c */
bool is_indirect_call(Value instruction);
/* As abi/calls.h has them. The first may be "". */
const char *selector_of(Value call);
const char *signature_of(Arena *arena, Value call);
/* Of an instruction or a function; 0 if it is not known. */
unsigned source_line_of(Value value, Bytes *file);

/* vtables.c */
typedef struct {
    Value type;      /* metadata */
    uint64_t offset; /* to which an object of it points */
} VtableType;

typedef ARRAY(VtableType) VtableTypes;

/* Its class and the bases. None unless it is a vtable. */
VtableTypes vtable_types(Arena *arena, Value global);
void vtables_read(LLVMModuleRef module, ProgramMap *map);
/* Moves LLVM's marks for vtables to their calls, and links the sites. */
void vtables_link_sites(Arena *arena, const Graph *graph, MappedFunction *mapped);
/* In a sampled build: lists their names, and keeps them for vtables_add_entries(). */
void vtables_name(Arena *arena, LLVMModuleRef module, Symbols *symbols);
void vtables_add_entries(Arena *arena, LLVMModuleRef module, Values *entries);

/* outcomes.c */
/* Tells the first of what becomes of a call, and follows it from there. `function` may be "". */
void outcomes_follow(Value call, int fate, const uint64_t keys[2], const char *function);

#endif

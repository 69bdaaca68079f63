/* The program map, read off functions in which LLVM has just placed its counters. */
#ifndef HONE_PLUGIN_GRAPH_H
#define HONE_PLUGIN_GRAPH_H

#include "ir.h"
#include "profile/program_map.h"

/* The arguments of LLVM's calls, of which the last two depend on the kind. */
enum { MARK_NAME, MARK_HASH, MARK_COUNTERS, MARK_INDEX, MARK_STEP };
enum { MARK_VALUE = 2, MARK_VALUE_KIND, MARK_SITE };

typedef enum { MARK_NONE, MARK_EDGE, MARK_SELECT, MARK_VALUES } MarkKind;

MarkKind mark_kind(Value instruction);
uint64_t mark_argument(Value mark, unsigned index);

/* Whether it is the same with and without counters and debug information, and becomes code. */
bool does_work(Value instruction);
/* Takes an instruction or a function. `usual_file` spares most copies. */
MappedLine place_of(Arena *arena, Value value, uint32_t block, const char *usual_file);

/* What the numbers in a MappedFunction stand for. */
typedef struct {
    Block *blocks;
    Table block_numbers;
    Values marks;
} Graph;

bool is_counted_by_llvm(Value function);
/* Just the blocks and edges, of a function that has no counters yet. */
void graph_read_uncounted(Arena *arena, Value function, Graph *graph, MappedFunction *mapped);
/* False if the function has no counters. */
bool graph_read(Arena *arena, Value function, Graph *graph, MappedFunction *mapped);
uint32_t graph_number(const Graph *graph, Block block);
/* A value site's place among those of all kinds. */
size_t graph_site(const MappedFunction *mapped, Value mark);

/* Objects for other systems get no map, since they spell sections differently. */
bool map_suits(LLVMModuleRef module);
/* Adds the functions that have counters. */
void map_read(LLVMModuleRef module, ProgramMap *map);
/* Gives the map's functions their owners. A compile that tracks no lines cannot tell a header's
 * functions, and gives an owner to all. */
void owners_read(LLVMModuleRef module, bool has_lines, ProgramMap *map);
/* Puts the map into the object. */
void map_emit(LLVMModuleRef module, ProgramMap *map);
/* Likewise any piece of its section. Frees the buffer. */
void map_emit_piece(LLVMModuleRef module, Buffer *piece);

/* What abi/carry.h calls the shapes. They are empty after an error, which is reported. */
Bytes carry_read_shapes(Arena *arena, LLVMModuleRef module);
/* Whether the profile's build had the function as it is. */
bool carry_knows(Bytes shapes, Value function);

#endif

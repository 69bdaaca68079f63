/* Follows the source's blocks through the passes that LLVM runs before it places counters.
 * witnesses.h gives the idea. */
#ifndef HONE_PLUGIN_SOURCE_WATCH_H
#define HONE_PLUGIN_SOURCE_WATCH_H

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SourceWatch SourceWatch;

/* Before any pass. NULL for a module that gets no map. */
SourceWatch *source_watch_begin(LLVMModuleRef module);
/* These two stand around each run of the passes that can change what a tag stands for: InstCombine,
 * which `combines`, and SimplifyCFG. */
void source_watch_before(SourceWatch *watch, LLVMValueRef function, bool combines);
void source_watch_after(SourceWatch *watch, LLVMValueRef function, bool combines);
/* Just before LLVM places counters: chooses the witnesses, puts the source's graphs into the
 * object, and frees the state. */
void source_watch_end(SourceWatch *watch);

#ifdef __cplusplus
}
#endif

#endif

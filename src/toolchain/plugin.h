/* Hone's plugin for Clang: where it is, and whether a given compiler or linker can load it. */
#ifndef HONE_TOOLCHAIN_PLUGIN_H
#define HONE_TOOLCHAIN_PLUGIN_H

#include "toolchain/compiler.h"

#define PLUGIN_RELEASES "19 or 22"
#define SAMPLED_RUNTIME_NAME "runtime-sampled.o"
/* Starts the names of the plugin's copies of functions. */
#define PLUGIN_COPY_PREFIX "__hone_slow."

typedef enum {
    PLUGIN_WORKS,
    PLUGIN_WRONG_COMPILER,
    PLUGIN_WRONG_TARGET,
    PLUGIN_MISSING,
    PLUGIN_DOES_NOT_LOAD,
} PluginState;

/* `helpers` is the folder libexec/hone. */
const char *plugin_path(Arena *arena, const char *helpers, const Compiler *compiler);
/* Tries the plugin out, once for each compiler and `scratch` folder. */
PluginState plugin_examine(Arena *arena, const char *helpers, const Compiler *compiler,
                           const char *scratch);
/* Whether the linker that `link_flags` choose is an lld that can run it. Tried once, likewise. */
bool plugin_suits_linker(Arena *arena, const char *helpers, const Compiler *compiler,
                         const Words *link_flags, const char *scratch);
/* `option` is the plugin's own, such as -hone-map. */
void plugin_add_load_flags(Arena *arena, const char *plugin, const char *const *options,
                           Words *flags);

/* Why that compiler cannot sample, and the way forward. */
const char *plugin_explain(Arena *arena, PluginState state, const Compiler *compiler);
/* The Debian package that building the plugin needs. */
const char *plugin_package(Arena *arena, const Compiler *compiler);

#endif

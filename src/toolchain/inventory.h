/* The compilers, runtimes and linkers on this machine. */
#ifndef HONE_TOOLCHAIN_INVENTORY_H
#define HONE_TOOLCHAIN_INVENTORY_H

#include "toolchain/bolt.h"
#include "toolchain/plugin.h"

typedef struct {
    Compiler compiler;
    bool supported, has_runtime;
    LtoRoute lto;
    PluginState plugin;
    Words missing; /* Debian packages */
} InstalledCompiler;

/* A zeroed Inventory is empty. */
typedef struct {
    Arena arena;
    ARRAY(InstalledCompiler) compilers;
    Words linkers;
    Bolt bolt;
    Words missing;       /* Debian packages, for all compilers */
    const char *helpers; /* the folder of Hone's own files */
    const char *problem; /* with Hone's own installation, or NULL */
    bool ready;          /* some compiler can instrument */
} Inventory;

/* Looks at CC, CXX and PATH, and tries each compiler. */
bool inventory_take(Inventory *inventory, Error *error);

#endif

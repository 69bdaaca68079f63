/* Fitting one unit of a GCC profile to one compile. */
#ifndef HONE_TOOLCHAIN_GCC_FIT_H
#define HONE_TOOLCHAIN_GCC_FIT_H

#include "toolchain/carrying.h"
#include "toolchain/compiler.h"
#include "toolchain/exchange.h"

typedef struct {
    uint64_t trained, given;
} IdChange;

typedef struct {
    Profile profile; /* just that unit; its arena holds the rest */
    bool found;
    bool is_untrained; /* the training build had this source, and it never ran */
    size_t unit;       /* its index in the whole profile */
    uint32_t version;
    ARRAY(IdChange) ids; /* one for each function, then call targets in other units */
    Table id_index;
    const MappedFunction **matches; /* for each function; NULL if it was not compiled */
    ARRAY(Function) carried;        /* these take the place of any with the same id */
    Unit header;                    /* of the file that is written */
} GccFit;

/* Picks the unit, if any stands for this compile, and predicts its functions' ids. */
bool gcc_fit_open(GccFit *fit, const Exchange *exchange, const Compiler *compiler,
                  const UnitPaths *paths, Error *error);
bool gcc_fit_write(GccFit *fit, const char *path, Error *error);
/* Finds the unit's functions in the notes of the compile. */
bool gcc_fit_match(GccFit *fit, const ProgramMap *map, Error *error);
/* Adopts the ids in the notes. Returns whether any prediction was wrong. */
bool gcc_fit_correct(GccFit *fit, const ProgramMap *map);
/* Adopts the counts that were carried to the functions of the notes, and reports them. Returns
 * whether the compile lacked any. */
bool gcc_fit_adopt(GccFit *fit, const ProgramMap *map, const Carrying *carrying, json_t *sighting);
void gcc_fit_report(const GccFit *fit, const ProgramMap *map, json_t *sighting);
/* Lists the functions of the notes that neither the unit nor carrying had anything for. */
void gcc_fit_report_uncounted(GccFit *fit, const ProgramMap *map, json_t *sighting);
void gcc_fit_free(GccFit *fit);

#endif

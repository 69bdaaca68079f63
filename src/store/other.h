/* Opening a store that was made elsewhere, which is trusted no more than any other input. */
#ifndef HONE_STORE_OTHER_H
#define HONE_STORE_OTHER_H

#include "store/store.h"

/* Only to read. It is left as it is, whatever its version. Its tables and their values are checked
 * here, and the caller must check the profiles and maps that it takes from them. */
bool store_open_other(Store *store, const char *folder, Error *error);

#endif

/* Letting Cargo run an instrumented build, as `cargo bench`, `cargo test` and `cargo run` do. */
#ifndef HONE_TOOLCHAIN_RUST_TRAINING_H
#define HONE_TOOLCHAIN_RUST_TRAINING_H

#include "store/store.h"

/* Finds the change of the environment with which Cargo takes the newest instrumented crates to be
 * up to date. Without it, Cargo would make them plain again. NULL if there are no such crates. */
bool rust_training_setting(Store *store, Arena *arena, const char **setting, Error *error);

#endif

/* Files of arguments, which a command line names as @FILE. */
#ifndef HONE_TOOLCHAIN_RESPONSE_FILE_H
#define HONE_TOOLCHAIN_RESPONSE_FILE_H

#include "base/text.h"

/* Adds the arguments in the file that `argument` names, or else the argument itself. */
bool response_file_expand(Arena *arena, const char *argument, Words *words, Error *error);
/* `escapes` is false for rustc, which takes each line as it is. */
bool response_file_write(const char *path, const Words *arguments, bool escapes, Error *error);

#endif

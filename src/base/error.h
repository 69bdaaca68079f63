/* The one error convention: a function that can fail returns false and fills an Error. */
#ifndef HONE_BASE_ERROR_H
#define HONE_BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_INTERRUPTED,
    ERROR_MEMORY,
    ERROR_MISMATCH, /* sound inputs that do not go together */
} ErrorCode;

/* The message is held inline, so that reporting exhausted memory allocates nothing. */
typedef struct {
    ErrorCode code;
    char message[4096];
} Error;

PRINTF_LIKE(3, 4) void error_set(Error *error, ErrorCode code, const char *format, ...);
/* Appends the text of errno. */
PRINTF_LIKE(2, 3) void error_set_errno(Error *error, const char *format, ...);
/* Puts "context: " in front of the message. */
PRINTF_LIKE(2, 3) void error_prefix(Error *error, const char *format, ...);
PRINTF_LIKE(2, 3) void error_append(Error *error, const char *format, ...);

/* Macros, so that static analysis sees the false. Use as `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_set(error, ERROR_FAILED, __VA_ARGS__), false)
#define FAIL_USAGE(error, ...) (error_set(error, ERROR_USAGE, __VA_ARGS__), false)
#define FAIL_ERRNO(error, ...) (error_set_errno(error, __VA_ARGS__), false)
#define FAIL_IN(error, ...) (error_prefix(error, __VA_ARGS__), false)
#define FAIL_MEMORY(error) (error_set(error, ERROR_MEMORY, "out of memory"), false)

#endif

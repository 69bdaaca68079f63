/* `hone show` of a binary. */
#ifndef HONE_REPORT_BINARY_VIEWS_H
#define HONE_REPORT_BINARY_VIEWS_H

#include "base/json.h"
#include "toolchain/binary.h"

void text_of_binary(Buffer *out, const Binary *binary);
json_t *json_of_binary(const Binary *binary);

#endif

#ifndef EXAMPLES_TWICE_BODY_H
#define EXAMPLES_TWICE_BODY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Both double int32 values in place. They work on the unsigned form, which wraps. */

/* With the widest vectors that this processor has. */
void twice_vectorised(uint32_t *values, size_t length);

/* The loop as anyone would write and compile it. */
void twice_plain(uint32_t *values, size_t length);

#ifdef __cplusplus
}
#endif

#endif

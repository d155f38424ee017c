/* Copying option structs of any size, and reading settings from the environment. See options.h. */
#include "base/options.h"

#include "base/compiler.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

int gears_options_copy(void *ours, size_t our_size, const void *given, size_t given_size) {
    memset(ours, 0, our_size);
    if (!given) {
        return GEARS_OK;
    }
    memcpy(ours, given, lesser(our_size, given_size));
    for (size_t index = our_size; index < given_size; index++) {
        if (((const char *)given)[index] != 0) {
            return REFUSE(GEARS_ERROR_INVALID, "an option is set that Gears %s does not know",
                          GEARS_VERSION);
        }
    }
    return GEARS_OK;
}

const char *gears_environment_text(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

bool gears_environment_flag(const char *name) {
    const char *text = gears_environment_text(name);
    return text && strcmp(text, "0") != 0;
}

const char *gears_read_count(const char *text, size_t *count) {
    const char *white_space = " \t\r\n";
    text += strspn(text, white_space);
    if (*text < '0' || *text > '9') {
        return NULL;
    }
    char *end = NULL;
    *count = strtoul(text, &end, 10);
    return end + strspn(end, white_space);
}

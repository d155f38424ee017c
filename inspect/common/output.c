/* Opens and finishes the tools' output files, escapes names, and reads and formats numbers. */
#include "inspect/common/output.h"

#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Files. */

static bool is_special(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

/* Fills in "%p", and puts `number` before the extension. Truncation does no harm: a path that is
 * too long for the buffer is too long to open. */
static void expand(char *result, size_t size, const char *path, unsigned number) {
    char named[PATH_MAX + 1];
    const char *pid_field = strstr(path, "%p");
    if (pid_field) {
        snprintf(named, sizeof named, "%.*s%d%s", (int)(pid_field - path), path, (int)getpid(),
                 pid_field + 2);
        path = named;
    }
    const char *extension = strrchr(path, '.');
    if (!extension || strchr(extension, '/')) {
        extension = path + strlen(path);
    }
    char suffix[16] = "";
    if (number > 1 && !is_special(path)) {
        snprintf(suffix, sizeof suffix, ".%u", number);
    }
    snprintf(result, size, "%.*s%s%s", (int)(extension - path), path, suffix, extension);
}

static int refuse_path(const char *variable, const char *path) {
    return REFUSE(GEARS_ERROR_SYSTEM, "%s%scannot write '%s': %s", variable ? variable : "",
                  variable ? ": " : "", path, strerror(errno));
}

int gears_output_open(output_file *output, output_config config, atomic_uint *users) {
    unsigned number = config.variable ? atomic_fetch_add(users, 1) + 1 : 1;
    expand(output->path, sizeof output->path, config.path, number);
    output->file = fopen(output->path, "ae");
    return output->file ? GEARS_OK : refuse_path(config.variable, output->path);
}

bool gears_output_is_same_file(const output_file *first, const output_file *second) {
    struct stat one;
    struct stat other;
    return first->file && second->file && fstat(fileno(first->file), &one) == 0 &&
           fstat(fileno(second->file), &other) == 0 && S_ISREG(one.st_mode) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* The file lock makes processes that share a path write in turn, so the last to end leaves a whole
 * file. */
int gears_output_begin(output_file *output) {
    if (!is_special(output->path)) {
        flock(fileno(output->file), LOCK_EX);
    }
    /* A pipe or a device has nothing to empty. */
    bool is_empty = ftruncate(fileno(output->file), 0) == 0 || errno == EINVAL;
    return is_empty ? GEARS_OK : refuse_path(NULL, output->path);
}

int gears_output_finish(output_file *output) {
    bool is_whole = fflush(output->file) == 0 && !ferror(output->file);
    int status = is_whole ? GEARS_OK : refuse_path(NULL, output->path);
    flock(fileno(output->file), LOCK_UN);
    return status;
}

void gears_output_close(output_file *output) {
    if (output->file) {
        fclose(output->file);
    }
}

/* ---- Text. */

/* The bytes of the character at `text`, or 0 if it is not well formed: see table 3-7 of the Unicode
 * Standard. The C library's decoders follow the locale, which is the program's. */
static size_t character_length(const unsigned char *text) {
    unsigned lead = text[0];
    if (lead < 0xc2 || lead > 0xf4) {
        return lead < 0x80;
    }
    size_t length = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    bool is_too_low = (lead == 0xe0 && text[1] < 0xa0) || (lead == 0xf0 && text[1] < 0x90);
    bool is_too_high = (lead == 0xed && text[1] > 0x9f) || (lead == 0xf4 && text[1] > 0x8f);
    for (size_t index = 1; index < length; index++) {
        if ((text[index] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return is_too_low || is_too_high ? 0 : length;
}

/* Graphviz reads a backslash as an escape, and an ampersand as the start of an entity. */
static void write_character(FILE *file, const unsigned char *text, size_t length,
                            text_style style) {
    bool is_control = *text < ' ' || *text == 0x7f;
    if (is_control && style == AS_JSON) {
        fprintf(file, "\\u%04x", *text);
    } else if (is_control || length == 0) {
        fputs("\xef\xbf\xbd", file);
    } else if (style != AS_PLAIN && (*text == '"' || *text == '\\')) {
        fprintf(file, "\\%c", *text);
    } else if (style == AS_DOT && *text == '&') {
        fputs("&amp;", file);
    } else {
        fwrite(text, 1, length, file);
    }
}

size_t gears_text_write(FILE *file, const char *text, text_style style, size_t most) {
    const unsigned char *next = (const unsigned char *)text;
    size_t count = 0;
    for (; *next; count++) {
        size_t length = character_length(next);
        size_t taken = length ? length : 1;
        if (count + 1 == most && next[taken]) {
            fputs("\xe2\x80\xa6", file); /* an ellipsis */
            return most;
        }
        write_character(file, next, length, style);
        next += taken;
    }
    return count;
}

bool gears_text_number(const char **text, uint64_t most, uint64_t *number) {
    const char *first = *text;
    *number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number)) {
            return false;
        }
    }
    return *text != first && *number <= most;
}

decimal gears_text_thousandths(int64_t thousandths) {
    decimal result;
    int64_t value = thousandths > 0 ? thousandths : 0;
    snprintf(result.text, sizeof result.text, "%" PRId64 ".%03" PRId64, value / 1000, value % 1000);
    return result;
}

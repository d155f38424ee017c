#include "inspect/common/output.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_special(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}

/* A path that is too long for the buffer is too long to open. */
static void expand(char *result, size_t size, const char *path, unsigned number) {
    char named[PATH_MAX + 1];
    const char *mark = strstr(path, "%p");
    if (mark) {
        snprintf(named, sizeof named, "%.*s%d%s", (int)(mark - path), path, (int)getpid(),
                 mark + 2);
        path = named;
    }
    const char *ending = strrchr(path, '.');
    if (!ending || strchr(ending, '/')) {
        ending = path + strlen(path);
    }
    char suffix[16] = "";
    if (number > 1 && !is_special(path)) {
        snprintf(suffix, sizeof suffix, ".%u", number);
    }
    snprintf(result, size, "%.*s%s%s", (int)(ending - path), path, suffix, ending);
}

static int refuse_path(const char *variable, const char *path) {
    return REFUSE(GEARS_ERROR_SYSTEM, "%s%scannot write '%s': %s", variable ? variable : "",
                  variable ? ": " : "", path, strerror(errno));
}

int gears_output_open(output_file *output, output_request request, atomic_uint *users) {
    unsigned number = request.variable ? atomic_fetch_add(users, 1) + 1 : 1;
    expand(output->path, sizeof output->path, request.path, number);
    output->file = fopen(output->path, "ae");
    return output->file ? GEARS_OK : refuse_path(request.variable, output->path);
}

bool gears_outputs_are_one(const output_file *first, const output_file *second) {
    struct stat one;
    struct stat other;
    return first->file && second->file && fstat(fileno(first->file), &one) == 0 &&
           fstat(fileno(second->file), &other) == 0 && S_ISREG(one.st_mode) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* Of processes that share a path, the last to end leaves its whole file. */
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

#include "common/files.h"

#include "common/program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

FILE *input_open(const char *path, uint64_t *size) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK); /* or a pipe with no writer would hang */
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        program_fail(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        program_fail(EXIT_BAD_INPUT, "cannot read %s: it is %s", path,
                     S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    }
    FILE *stream = fdopen(descriptor, "rb");
    if (!stream) {
        program_fail(EXIT_RUN_FAILED, "cannot read %s: %s", path, strerror(errno));
    }
    *size = (uint64_t)status.st_size;
    return stream;
}

static char final_path[PATH_MAX];
static char temporary_path[PATH_MAX + 8]; /* empty if there is none */

static void remove_temporary(void) {
    unlink(temporary_path);
}

static void remove_and_die(int signal_number) {
    unlink(temporary_path);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static mode_t mode_for_new_file(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_temporary(mode_t mode) {
    snprintf(temporary_path, sizeof temporary_path, "%s.XXXXXX", final_path);
    int descriptor = mkstemp(temporary_path);
    if (descriptor < 0) {
        return NULL;
    }
    atexit(remove_temporary);
    signal(SIGHUP, remove_and_die);
    signal(SIGINT, remove_and_die);
    signal(SIGTERM, remove_and_die);
    signal(SIGXFSZ, SIG_IGN); /* the write then fails with a cause that we can print */
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w+b");
}

static bool is_standard_output(const struct stat *file) {
    struct stat output;
    return !S_ISCHR(file->st_mode) && fstat(STDOUT_FILENO, &output) == 0 &&
           output.st_dev == file->st_dev && output.st_ino == file->st_ino;
}

FILE *output_open(const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && is_standard_output(&status)) {
        program_fail(EXIT_BAD_INPUT, "cannot write %s: the report goes there too", path);
    }
    if (!exists || !realpath(path, final_path)) {
        snprintf(final_path, sizeof final_path, "%s", path);
    }
    FILE *stream = (exists && !S_ISREG(status.st_mode)) || *path == '\0'
                       ? fopen(path, "wb")
                       : open_temporary(exists ? status.st_mode & 0777 : mode_for_new_file());
    if (!stream) {
        program_fail(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    }
    return stream;
}

void output_commit(FILE *stream) {
    if (ferror(stream) || fclose(stream) != 0 ||
        (*temporary_path && rename(temporary_path, final_path) != 0)) {
        program_fail(EXIT_RUN_FAILED, "cannot write %s: %s", final_path, strerror(errno));
    }
    *temporary_path = '\0';
}

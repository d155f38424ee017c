#include "common/files.h"

#include "common/program.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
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

typedef struct {
    FILE *stream;
    char final_path[PATH_MAX];
    char temporary_path[PATH_MAX + 8]; /* empty if there is none */
} output_file;

static output_file outputs[MAX_OUTPUTS];

static void remove_temporaries(void) {
    for (size_t index = 0; index < MAX_OUTPUTS; index++) {
        unlink(outputs[index].temporary_path);
    }
}

static void remove_and_die(int signal_number) {
    remove_temporaries();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* One that is ignored, as under nohup, stays so. */
static void clean_up_on(int signal_number) {
    if (signal(signal_number, SIG_IGN) != SIG_IGN) {
        signal(signal_number, remove_and_die);
    }
}

/* With NULL, one that is unused. */
static output_file *output_of(const FILE *stream) {
    for (size_t index = 0; index < MAX_OUTPUTS; index++) {
        if (outputs[index].stream == stream) {
            return &outputs[index];
        }
    }
    program_fail(EXIT_RUN_FAILED, "too many output files");
}

static mode_t mode_for_new_file(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_temporary(output_file *output, mode_t mode) {
    snprintf(output->temporary_path, sizeof output->temporary_path, "%s.XXXXXX",
             output->final_path);
    int descriptor = mkstemp(output->temporary_path);
    if (descriptor < 0) {
        return NULL;
    }
    atexit(remove_temporaries);
    clean_up_on(SIGHUP);
    clean_up_on(SIGINT);
    clean_up_on(SIGTERM);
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
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&status))) {
        program_fail(EXIT_BAD_INPUT, "cannot write %s: the report goes there too", path);
    }
    output_file *output = output_of(NULL);
    if (!exists || !realpath(path, output->final_path)) {
        snprintf(output->final_path, sizeof output->final_path, "%s", path);
    }
    output->stream =
        (exists && !S_ISREG(status.st_mode)) || *path == '\0'
            ? fopen(path, "wb")
            : open_temporary(output, exists ? status.st_mode & 0777 : mode_for_new_file());
    if (!output->stream) {
        program_fail(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    }
    return output->stream;
}

void output_commit(FILE *stream) {
    output_file *output = output_of(stream);
    if (ferror(stream) || fclose(stream) != 0 ||
        (*output->temporary_path && rename(output->temporary_path, output->final_path) != 0)) {
        program_fail(EXIT_RUN_FAILED, "cannot write %s: %s", output->final_path, strerror(errno));
    }
    *output->temporary_path = '\0';
    output->stream = NULL;
}

static bool are_one_file(const char *one, const char *other, mode_t kind) {
    struct stat first;
    struct stat second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 &&
           (first.st_mode & S_IFMT) == kind && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Whether two paths have one name in one folder, be there such a file or not. */
static bool are_one_place(const char *one, const char *other) {
    char *copies[] = {program_copy_text(one), program_copy_text(other)};
    bool are_one = strcmp(basename(copies[0]), basename(copies[1])) == 0 &&
                   are_one_file(dirname(copies[0]), dirname(copies[1]), S_IFDIR);
    free(copies[0]);
    free(copies[1]);
    return are_one;
}

void output_keep_apart(const char *output, const char *other) {
    if (output && other && (are_one_file(output, other, S_IFREG) || are_one_place(output, other))) {
        program_fail(EXIT_BAD_INPUT, "cannot write %s: it is an input or another output", output);
    }
}

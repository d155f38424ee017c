/* CTest starts the tests of larger COST first. Our folder reads the build folder's tests and then
 * sets their costs, so nothing of the user's changes. CTest takes its settings from the folder in
 * which it starts, so ours hands on those of the build. */
#include "prioritize/output/output.h"

#include "common/files.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char first_line[] = "# Written by gears-prioritize.\n";

#define TESTS_FILE "CTestTestfile.cmake"
#define CUSTOM_FILE "CTestCustom.cmake"
#define SETTINGS_FILE "DartConfiguration.tcl"

/* CTest would run the build's commands in our folder, and it cuts a command up as a shell does. */
static const char custom_script[] =
    "include(\"${gears_build}/CTestCustom.cmake\" OPTIONAL RESULT_VARIABLE gears_found)\n"
    "if(NOT gears_found)\n"
    "    include(\"${gears_build}/CTestCustom.ctest\" OPTIONAL)\n"
    "endif()\n"
    "string(REGEX REPLACE [=[[\\\" ]]=] [=[\\\\\\0]=] gears_word \"${gears_build}\")\n"
    "foreach(step PRE_TEST POST_TEST PRE_MEMCHECK POST_MEMCHECK)\n"
    "    list(TRANSFORM CTEST_CUSTOM_${step} PREPEND \"env -C ${gears_word} \")\n"
    "endforeach()\n";

/* Returns `path`, which has room for PATH_MAX bytes. */
static const char *path_in(const char *folder, const char *file, char *path) {
    if (!*folder || snprintf(path, PATH_MAX, "%s/%s", folder, file) >= PATH_MAX) {
        program_fail(EXIT_BAD_INPUT, "'%.200s' cannot be the name of a folder", folder);
    }
    return path;
}

static bool is_ours(const char *path) {
    char line[sizeof first_line] = "";
    FILE *file = fopen(path, "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        fclose(file);
    }
    return strcmp(line, first_line) == 0;
}

void ctest_prepare(const char *folder, const char *build) {
    char path[PATH_MAX];
    if (access(path_in(build, TESTS_FILE, path), R_OK) != 0) {
        program_fail(EXIT_BAD_INPUT, "--build: cannot read %s: %s", path, strerror(errno));
    }
    if (is_ours(path)) {
        program_fail(EXIT_BAD_INPUT, "--build: %s holds an order; give the folder that CMake made",
                     build);
    }
    const char *files[] = {TESTS_FILE, CUSTOM_FILE, SETTINGS_FILE};
    for (size_t index = 0; index < sizeof files / sizeof *files; index++) {
        if (access(path_in(folder, files[index], path), F_OK) == 0 && !is_ours(path)) {
            program_fail(EXIT_BAD_INPUT, "--ctest: %s is not ours to replace; give a new folder",
                         path);
        }
    }
    if ((mkdir(folder, 0777) != 0 && errno != EEXIST) ||
        access(path_in(folder, ".", path), W_OK) != 0) {
        program_fail(EXIT_BAD_INPUT, "--ctest: cannot write in %s: %s", folder, strerror(errno));
    }
}

static FILE *start_file(const char *folder, const char *file) {
    char path[PATH_MAX];
    FILE *stream = output_open(path_in(folder, file, path));
    fputs(first_line, stream);
    return stream;
}

/* `text` is one argument, in which CMake expands nothing. The caller ends the command. */
static void start_command(FILE *stream, const char *before, const char *text) {
    fprintf(stream, "%s\"", before);
    for (; *text; text++) {
        fprintf(stream, "%s%c", strchr("\\\"$@", *text) ? "\\" : "", *text);
    }
    fputc('"', stream);
}

/* Returns CTest's description of a folder's tests, or NULL if it gives none. */
static json_t *ask_ctest(const char *folder) {
    FILE *answer = tmpfile();
    if (!answer) {
        return NULL;
    }
    char *arguments[] = {"ctest", "--show-only=json-v1", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(answer), STDOUT_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    pid_t child = 0;
    if (posix_spawnp(&child, *arguments, &actions, NULL, arguments, environ) == 0) {
        waitpid(child, NULL, 0);
    }
    posix_spawn_file_actions_destroy(&actions);
    rewind(answer);
    json_t *description = json_loadf(answer, 0, NULL);
    fclose(answer);
    return description;
}

static void check_names(const char *folder, const char *build, const outcome *result,
                        json_t *listed) {
    json_t *known = json_object();
    for (size_t index = 0; index < json_array_size(listed); index++) {
        json_t *name = json_object_get(json_array_get(listed, index), "name");
        json_object_set(known, json_string_value(name), json_true());
    }
    const char *example = NULL;
    size_t unknown = 0;
    for (size_t position = result->job->coverage.tests; position-- > 0;) {
        if (!json_object_get(known, name_at(result, position))) {
            example = name_at(result, position);
            unknown++;
        }
    }
    json_decref(known);
    if (unknown > 0) {
        program_note(
            "--ctest: %s lacks %zu of the %zu tests, such as '%.200s'; --times with CTest's JUnit "
            "report brings back the names that lcov has changed",
            build, unknown, result->job->coverage.tests, example);
    }
    if (unknown == result->job->coverage.tests) {
        program_fail(EXIT_BAD_INPUT, "--ctest: so %s changes no test's place", folder);
    }
}

/* The default timeout is among them. BuildDirectory would send CTest back to the build. */
static void copy_settings(const char *folder, const char *build) {
    char path[PATH_MAX];
    FILE *stream = start_file(folder, SETTINGS_FILE);
    if (access(path_in(build, "CTestConfiguration.ini", path), F_OK) == 0 ||
        access(path_in(build, SETTINGS_FILE, path), F_OK) == 0) {
        line_reader lines = lines_open(path, MAX_LINE_BYTES);
        while (lines_next(&lines)) {
            if (strncmp(trim(lines.text), "BuildDirectory:", strlen("BuildDirectory:")) != 0) {
                fprintf(stream, "%s\n", lines.text);
            }
        }
        lines_close(&lines);
    }
    output_commit(stream);
}

void ctest_write(const char *folder, const char *build, const outcome *result) {
    char absolute[PATH_MAX];
    if (!realpath(build, absolute)) {
        program_fail(EXIT_BAD_INPUT, "--build: cannot find %s: %s", build, strerror(errno));
    }
    size_t tests = result->job->coverage.tests;
    FILE *stream = start_file(folder, TESTS_FILE);
    start_command(stream, "subdirs(", absolute);
    fputs(")\n", stream);
    for (size_t position = 0; position < tests; position++) {
        if (strcmp(name_at(result, position), "PROPERTIES") == 0) {
            program_fail(EXIT_BAD_INPUT, "--ctest: CTest cannot order a test named PROPERTIES");
        }
        start_command(stream, "set_tests_properties(", name_at(result, position));
        fprintf(stream, " PROPERTIES COST %zu)\n", tests - position);
    }
    output_commit(stream);
    copy_settings(folder, build);

    /* Even to list the tests, CTest would run the custom commands. So they come after that. */
    output_commit(start_file(folder, CUSTOM_FILE));
    json_t *description = ask_ctest(folder);
    stream = start_file(folder, CUSTOM_FILE);
    start_command(stream, "set(gears_build ", absolute);
    fprintf(stream, ")\n%s", custom_script);
    output_commit(stream);
    if (description) {
        check_names(folder, build, result, json_object_get(description, "tests"));
    } else {
        program_note("--ctest: the names are not checked, since ctest could not list the tests");
    }
    json_decref(description);
}

/* What the example programs have in common: options, errors, and output. */
#ifndef EXAMPLES_COMMON_PROGRAM_H
#define EXAMPLES_COMMON_PROGRAM_H

#include <gears/gears.h>

#include <jansson.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    EXIT_RUN_FAILED = 1,
    EXIT_BAD_INPUT = 2
};

typedef enum {
    NOT_ANSWERED,
    YES,
    NO
} program_answer;

/* It takes a whole number from `least` to `most`, text, yes or no, or nothing and sets `flag`. */
typedef struct {
    const char *name;
    const char *help;
    uint64_t *number;
    uint64_t least;
    uint64_t most;
    const char **text;
    const char *value; /* what the help calls the text; default: FILE */
    bool *flag;
    program_answer *answer;
} program_option;

typedef struct {
    const char *name;
    const char *summary;
    const program_option *options; /* may be NULL; the last has no name */
    bool has_gpu_path;
    bool takes_seed;
    const char *operands; /* what the help calls the arguments that are no options */
    size_t most_operands;
} program_description;

typedef enum {
    DEVICE_AUTO,
    DEVICE_CPU,
    DEVICE_CUDA
} device_choice;

typedef struct {
    device_choice device;
    uint64_t workers;    /* 0 for the runtime's default */
    uint64_t budget_mib; /* likewise */
    uint64_t seed;
    bool json;
    char **operands; /* they end in a NULL */
    size_t operand_count;
} program_settings;

/* Reads the command line. It exits after --help, --version or a mistake. */
program_settings program_start(const program_description *program, int argc, char **argv);

/* Prints "NAME: message" on standard error, and exits. */
__attribute__((noreturn, format(printf, 2, 3))) void program_fail(int exit_status,
                                                                  const char *format, ...);

/* The same, and goes on. */
__attribute__((format(printf, 1, 2))) void program_note(const char *format, ...);

/* Exits with the library's message unless `status` is GEARS_OK. */
void program_check(int status);

/* As strdup, calloc and realloc, but they exit if there is no memory. */
char *program_copy_text(const char *text);
void *program_allocate(size_t count, size_t size);
void *program_resize(void *memory, size_t count, size_t size);

/* Makes room for element `index` in an array that has room for `*capacity`. New ones are zero. */
void *program_grow(void *memory, size_t *capacity, size_t index, size_t size);

/* Appends to a JSON array, which takes the value over; or else exits. */
void program_append(json_t *array, json_t *value);

/* Acquires an array gear, and returns its elements; or else exits. */
void *program_acquire(gears_scope *scope, gears_access access);

gears_runtime *program_runtime(const program_settings *settings);

/* Submits a task, and waits for its scope; or else exits. */
void program_run(gears_scope *scope, const gears_task *task);

/* Prints a result as a line of JSON, with so many digits for a real number, and frees it. */
void program_print_json(json_t *result, int digits);

/* Prints a result, as JSON or as a line for each member, and frees it. Returns the exit status,
 * which is a failure if the result's "verified" is false. */
int program_finish(const program_settings *settings, json_t *result);

/* Exits if what was printed could not be written. */
void program_flush(void);

static inline double milliseconds(gears_time time) {
    return (double)time.elapsed_ns / 1e6;
}

/* The elements of the array, or the struct, in a slot. */
static inline void *slot_memory(gears_context *ctx, size_t slot) {
    const gears_data *data = gears_slot(ctx, slot);
    return data->kind == GEARS_ARRAY ? data->array.pointer : data->user.pointer;
}

static inline double *slot_doubles(gears_context *ctx, size_t slot) {
    return (double *)slot_memory(ctx, slot);
}

/* As gears_borrow, with a name and no callback; or else exits. */
gears_gear *program_borrow(gears_scope *scope, const char *name, gears_data *data);

/* Exits unless the process can have `bytes` more. Linux lets malloc promise memory that is not
 * there, and kills the program when it is touched. */
void program_need_memory(double bytes);

/* The same for so many JSON lists, and numbers in them. */
void program_need_json_memory(uint64_t lists, uint64_t numbers);

#ifdef __cplusplus
}
#endif

#endif

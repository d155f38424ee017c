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

extern const char *const yes_or_no[]; /* as choices */

/* It takes a whole number from `least` to `most`, text, a choice, or nothing and sets `flag`. */
typedef struct {
    const char *name;
    const char *help;
    uint64_t *number;
    uint64_t least;
    uint64_t most;
    const char **text;
    const char *value; /* what the help calls the text or the choice; default: FILE or NAME */
    bool *flag;
    unsigned *choice;           /* gets the index of the word among `choices` */
    const char *const *choices; /* the last is NULL; an empty first one means "not given" */
    const char *commands;       /* those that take it, as in "a|b"; default: all */
} program_option;

typedef struct {
    const char *name;
    const char *summary;
    const program_option *options; /* may be NULL; the last has no name */
    bool has_gpu_path;
    bool takes_seed;
    const char *operands; /* what the help calls the arguments that are no options */
    size_t most_operands;
    const char *const *commands; /* the choices for the first operand, or NULL */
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
    const char *command; /* one of the commands, or NULL */
} program_settings;

/* Reads the command line. It exits after --help, --version or a mistake. */
program_settings program_start(const program_description *program, int argc, char **argv);

/* Returns the index of `text` among `choices`, or exits. `option` is NULL for the command. */
unsigned program_choice(const char *option, const char *text, const char *const *choices);

/* Prints "NAME: message" on standard error, and exits. */
__attribute__((noreturn, format(printf, 2, 3))) void program_fail(int exit_status,
                                                                  const char *format, ...);

/* The same, and goes on. */
__attribute__((format(printf, 1, 2))) void program_note(const char *format, ...);

typedef struct {
    const char *path;
    size_t line; /* from 1; or 0 for the file as a whole */
} location;

static inline location line_of(location file, size_t line) {
    file.line = line;
    return file;
}

/* As those two, with "PATH:LINE: " before the message. The first exits as for bad input. */
__attribute__((noreturn, format(printf, 2, 3))) void refuse_at(location at, const char *format,
                                                               ...);
__attribute__((format(printf, 2, 3))) void note_at(location at, const char *format, ...);

/* Exits with the library's message unless `status` is GEARS_OK. */
void program_check(int status);

/* Exits unless a call that can only fail for lack of memory has succeeded. */
void require_memory(bool has_succeeded);

/* As strdup, calloc and realloc, but they exit if there is no memory. */
char *program_copy_text(const char *text);
void *program_allocate(size_t count, size_t size);
void *program_resize(void *memory, size_t count, size_t size);

/* Makes room for element `index` in an array that has room for `*capacity`. New room is not
 * cleared. It exits if the memory that is left is too little. */
void *program_grow(void *memory, size_t *capacity, size_t index, size_t size);

/* An array that grows. It starts as zero, and its owner frees `items`. */
#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Both name `list` several times. Adding may move the items: hold no pointer to one meanwhile. */
#define EACH_ITEM(type, item, list)                                                                \
    for (type *item = (list).items; item && item < (list).items + (list).count; item++)
#define LIST_ADD(list, ...)                                                                        \
    ((list).count < (list).capacity                                                                \
         ? 0                                                                                       \
         : ((list).items =                                                                         \
                program_grow((list).items, &(list).capacity, (list).count, sizeof *(list).items)), \
     (list).items[(list).count++] = (__VA_ARGS__))

/* Blocks of memory that are freed together. It starts as zero. After a copy, use only the copy. */
typedef LIST_OF(void *) arena;

void *arena_keep(arena *owner, void *memory);                  /* takes it over, and returns it */
void *arena_allocate(arena *owner, size_t count, size_t size); /* it is cleared */
void *arena_reserve(arena *owner, size_t count, size_t size);  /* it is not touched */
void arena_free(arena *owner);

/* Each takes a value over, or else exits: as an item of an array, or as more members of an object,
 * which is returned. */
void program_append(json_t *array, json_t *value);
json_t *program_extend(json_t *object, json_t *more);

/* Acquires an array gear, and returns its elements; or else exits. */
void *program_acquire(gears_scope *scope, gears_access access);

gears_runtime *program_runtime(const program_settings *settings);

/* Submits a task, or a loop with no gears, and waits for its scope; or else exits. */
void program_run(gears_scope *scope, const gears_task *task);
void program_loop(gears_scope *scope, gears_code *code, const void *frame);

/* Prints a result as a line of JSON, with so many digits for a real number, and frees it. */
void program_print_json(json_t *result, int digits);

/* Prints a result, as JSON or as a line for each member, and frees it. Returns the exit status,
 * which is a failure if the result's "verified" is false. */
int program_finish(const program_settings *settings, json_t *result);

/* Exits if what was printed could not be written. */
void program_flush(void);

/* Below 0, 0 or above 0, as qsort and bsearch want it. */
#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static inline int compare_uint32(const void *one, const void *other) {
    return COMPARE(*(const uint32_t *)one, *(const uint32_t *)other);
}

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

/* As gears_create and gears_borrow, with a name and no callback; or else they exit. */
gears_gear *program_create(gears_scope *scope, const char *name, gears_data *data);
gears_gear *program_borrow(gears_scope *scope, const char *name, gears_data *data);

/* Exits unless the process can have `bytes` more. Linux lets malloc promise memory that is not
 * there, and kills the program when it is touched. */
void program_need_memory(double bytes);

#ifdef __cplusplus
}
#endif

#endif

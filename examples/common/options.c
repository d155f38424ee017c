/* Reading the command line. */
#include "common/lines.h"

#include <errno.h>
#include <getopt.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTIONS = 24,
    MAX_MESSAGE = 16384,
    FIRST_OPTION_CODE = 256
};

typedef struct {
    program_option items[MAX_OPTIONS];
    const char *given[MAX_OPTIONS]; /* the last value, which is empty for a flag; or NULL */
    int count;
} option_table;

const char *const yes_or_no[] = {[NOT_ANSWERED] = "", [YES] = "yes", [NO] = "no", NULL};
static const char *const devices[] = {
    [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_CUDA] = "cuda", NULL};
static const char *program_name = "gears";

/* A message may quote a file's text, cut inside a character. Each broken byte becomes a '?'. */
__attribute__((format(printf, 2, 0))) static void say(location at, const char *format,
                                                      va_list arguments) {
    char message[MAX_MESSAGE];
    char unused[MAX_MESSAGE];
    int length = at.path ? snprintf(message, sizeof message,
                                    at.line ? "%.4000s:%zu: " : "%.4000s: ", at.path, at.line)
                         : 0;
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    iconv_t checker = iconv_open("UTF-8", "UTF-8");
    char *next = message;
    size_t left = strlen(message);
    while (iconv(checker, &next, &left, &(char *){unused}, &(size_t){sizeof unused}) != 0 &&
           (errno == EILSEQ || errno == EINVAL)) {
        *next = '?';
    }
    iconv_close(checker);
    fprintf(stderr, "%s: %s\n", program_name, message);
}

void program_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say((location){0}, format, arguments);
    va_end(arguments);
}

void program_fail(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say((location){0}, format, arguments);
    va_end(arguments);
    exit(exit_status);
}

void note_at(location at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(at, format, arguments);
    va_end(arguments);
}

void refuse_at(location at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(at, format, arguments);
    va_end(arguments);
    exit(EXIT_BAD_INPUT);
}

static option_table list_options(const program_description *program, program_settings *settings) {
    const program_option common[] = {
        {program->takes_seed ? "seed" : NULL, "seed for the random numbers (default 1)",
         &settings->seed, .most = UINT64_MAX},
        {"device", "auto, cpu or cuda (default auto)", .choice = &settings->device,
         .choices = devices},
        {program->has_gpu_path ? "budget" : NULL,
         "MiB of the GPU's memory to use (default: 90% of what is free)", &settings->budget_mib, 1,
         .most = UINT32_MAX},
        {"workers", "worker threads (default: one for each core)", &settings->workers, 1,
         .most = GEARS_MAX_WORKERS},
        {"json", "print the result as JSON", .flag = &settings->json},
        {"help", .help = "print this help"},
        {"version", .help = "print the version"}};
    option_table table = {0};
    for (const program_option *own = program->options; own && own->name; own++) {
        table.items[table.count++] = *own;
    }
    for (size_t index = 0; index < sizeof common / sizeof *common; index++) {
        table.items[table.count] = common[index];
        table.count += common[index].name != NULL;
    }
    return table;
}

static const char *value_of(const program_option *option) {
    if (option->choices == yes_or_no) {
        return "yes|no";
    }
    if (option->text || option->choice) {
        const char *usual = option->text ? "FILE" : "NAME";
        return option->value ? option->value : usual;
    }
    return option->number ? "N" : "";
}

static void print_help(const program_description *program, const option_table *table) {
    printf("Usage: %s%s%s [OPTION]...\n%s\n\n", program->name, program->operands ? " " : "",
           program->operands ? program->operands : "", program->summary);
    int width = 0;
    for (int index = 0; index < table->count; index++) {
        int length =
            (int)(strlen(table->items[index].name) + strlen(value_of(&table->items[index])));
        width = length > width ? length : width;
    }
    for (int index = 0; index < table->count; index++) {
        const program_option *option = &table->items[index];
        printf("  --%s %-*s  %s%s%s\n", option->name, width - (int)strlen(option->name),
               value_of(option), option->commands ? option->commands : "",
               option->commands ? ": " : "", option->help);
    }
    printf("\nExit status: 0 done, 1 the run failed, 2 bad usage or bad input.\n");
}

static void read_number(const program_option *option, const char *text) {
    if (*text == '\0' || text[strspn(text, "0123456789")] != '\0') {
        program_fail(EXIT_BAD_INPUT, "--%s: '%s' is %s", option->name, text,
                     strtod(text, NULL) < 0 ? "negative" : "not a whole number");
    }
    errno = 0;
    *option->number = strtoull(text, NULL, 10);
    if (errno == ERANGE || *option->number < option->least || *option->number > option->most) {
        program_fail(EXIT_BAD_INPUT, "--%s: %s is too %s: it goes from %" PRIu64 " to %" PRIu64,
                     option->name, text, *option->number < option->least ? "small" : "large",
                     option->least, option->most);
    }
}

/* A later choice overrides an earlier one, but a second file would silently replace the first. */
static void read_text(const program_option *option, const char *text) {
    if (!option->value && *option->text) {
        program_fail(EXIT_BAD_INPUT, "--%s is given twice, and takes one file", option->name);
    }
    *option->text = text;
}

unsigned program_choice(const char *option, const char *text, const char *const *choices) {
    char all[256] = "";
    for (unsigned index = 0; choices[index]; index++) {
        if (text && strcasecmp(text, choices[index]) == 0) {
            return index;
        }
        const char *gap = choices[index + 1] ? ", " : " or ";
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s%s", *all ? gap : "",
                 choices[index]);
    }
    if (option) {
        program_fail(EXIT_BAD_INPUT, "--%s: '%s' is not %s", option, text, all);
    }
    program_fail(EXIT_BAD_INPUT, "the command is %s; try --help", all);
}

/* This comes last, since a choice that a later one overrides need not be valid. */
static void settle_options(const option_table *table, const char *command) {
    for (int index = 0; index < table->count; index++) {
        const program_option *option = &table->items[index];
        if (table->given[index] && option->commands && !is_one_of(command, option->commands)) {
            program_fail(EXIT_BAD_INPUT, "%s does not take --%s; try --help", command,
                         option->name);
        }
        if (table->given[index] && option->choice) {
            *option->choice = program_choice(option->name, table->given[index], option->choices);
        }
    }
}

/* Returns NULL after the last. */
static const program_option *next_option(const option_table *table, int argc, char **argv) {
    struct option known[MAX_OPTIONS + 1] = {0};
    for (int index = 0; index < table->count; index++) {
        const program_option *option = &table->items[index];
        known[index] = (struct option){option->name, *value_of(option) != '\0', NULL,
                                       FIRST_OPTION_CODE + index};
    }
    int code = getopt_long(argc, argv, ":", known, NULL);
    if (code == ':') {
        program_fail(EXIT_BAD_INPUT, "%s needs a value", argv[optind - 1]);
    }
    if (code == '?' && optopt > 0 && optopt < FIRST_OPTION_CODE) {
        program_fail(EXIT_BAD_INPUT, "unknown option '-%c'; try --help", optopt);
    }
    if (code == '?') {
        program_fail(EXIT_BAD_INPUT, "unknown option '%s'; try --help", argv[optind - 1]);
    }
    return code < 0 ? NULL : &table->items[code - FIRST_OPTION_CODE];
}

program_settings program_start(const program_description *program, int argc, char **argv) {
    program_name = program->name;
    program_settings settings = {.seed = 1};
    option_table table = list_options(program, &settings);
    for (const program_option *option = next_option(&table, argc, argv); option;
         option = next_option(&table, argc, argv)) {
        const char *value = optarg ? optarg : "";
        table.given[option - table.items] = value;
        if (option->number) {
            read_number(option, value);
        } else if (option->text) {
            read_text(option, value);
        } else if (option->flag) {
            *option->flag = true;
        } else if (strcmp(option->name, "help") == 0) {
            print_help(program, &table);
            exit(EXIT_SUCCESS);
        } else if (strcmp(option->name, "version") == 0) {
            printf("%s %s\n", program->name, gears_version());
            exit(EXIT_SUCCESS);
        }
    }
    settings.operands = argv + optind; /* getopt has moved what is no option to the end */
    settings.operand_count = (size_t)(argc - optind);
    if (settings.operand_count > program->most_operands) {
        program_fail(EXIT_BAD_INPUT, "unexpected argument '%s'; try --help",
                     settings.operands[program->most_operands]);
    }
    if (program->commands) {
        unsigned index = program_choice(NULL, *settings.operands, program->commands);
        settings.command = program->commands[index];
    }
    settle_options(&table, settings.command);
    if (settings.device == DEVICE_CUDA && !program->has_gpu_path) {
        program_fail(EXIT_BAD_INPUT, "--device cuda: this program runs on the CPU alone");
    }
    return settings;
}

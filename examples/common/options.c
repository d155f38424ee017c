/* Reading the command line. */
#include "common/program.h"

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
    bool is_given[MAX_OPTIONS];
    int count;
} option_table;

static const char *program_name = "gears";

/* A message may quote a file's text, cut inside a character. Each broken byte becomes a '?'. */
__attribute__((format(printf, 2, 0))) static void say(location at, const char *format,
                                                      va_list arguments) {
    char message[MAX_MESSAGE];
    char unused[MAX_MESSAGE];
    vsnprintf(message, sizeof message, format, arguments);
    iconv_t checker = iconv_open("UTF-8", "UTF-8");
    char *next = message;
    size_t left = strlen(message);
    while (iconv(checker, &next, &left, &(char *){unused}, &(size_t){sizeof unused}) != 0 &&
           (errno == EILSEQ || errno == EINVAL)) {
        *next = '?';
    }
    iconv_close(checker);
    char line[24];
    snprintf(line, sizeof line, at.line ? ":%zu: " : ": ", at.line);
    fprintf(stderr, "%s: %s%s%s\n", program_name, at.path ? at.path : "", at.path ? line : "",
            message);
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

static option_table list_options(const program_description *program, program_settings *settings,
                                 unsigned *device) {
    const program_option common[] = {
        {program->takes_seed ? "seed" : NULL, "seed for the random numbers (default 1)",
         &settings->seed, .most = UINT64_MAX},
        {"device", "auto, cpu or cuda (default auto)", .choice = device,
         .choices = "auto, cpu or cuda"},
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

/* Returns the place of a word among `choices`, from 1; or else 0. */
static unsigned find_choice(const char *word, const char *choices) {
    for (unsigned place = 1; *choices; place++) {
        size_t length = strcspn(choices, ", ");
        if (strncasecmp(word, choices, length) == 0 && word[length] == '\0') {
            return place;
        }
        choices += length;
        choices += strncmp(choices, " or ", 4) == 0 ? 4 : strspn(choices, ", ");
    }
    return 0;
}

static void read_choice(const program_option *option, const char *text) {
    *option->choice = find_choice(text, option->choices);
    if (!*option->choice) {
        program_fail(EXIT_BAD_INPUT, "--%s: '%s' is not %s", option->name, text, option->choices);
    }
}

/* A number that is 0 asks for nothing, so any command takes it. */
static unsigned read_command(const char *commands, const option_table *table, const char *name) {
    if (!name || !find_choice(name, commands)) {
        program_fail(EXIT_BAD_INPUT, "the command is %s; try --help", commands);
    }
    for (int index = 0; index < table->count; index++) {
        const program_option *option = &table->items[index];
        if (table->is_given[index] && option->commands && !find_choice(name, option->commands) &&
            (!option->number || *option->number)) {
            program_fail(EXIT_BAD_INPUT, "%s does not take --%s; try --help", name, option->name);
        }
    }
    return find_choice(name, commands);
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
    unsigned device = 1;
    option_table table = list_options(program, &settings, &device);
    for (const program_option *option = next_option(&table, argc, argv); option;
         option = next_option(&table, argc, argv)) {
        table.is_given[option - table.items] = true;
        if (option->number) {
            read_number(option, optarg);
        } else if (option->text) {
            read_text(option, optarg);
        } else if (option->choice) {
            read_choice(option, optarg);
        } else if (option->flag) {
            *option->flag = true;
        } else if (strcmp(option->name, "help") == 0) {
            print_help(program, &table);
            exit(EXIT_SUCCESS);
        } else {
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
    settings.command =
        program->commands ? read_command(program->commands, &table, *settings.operands) : 0;
    settings.device = (device_choice)(device - 1);
    if (settings.device == DEVICE_CUDA && !program->has_gpu_path) {
        program_fail(EXIT_BAD_INPUT, "--device cuda: this program runs on the CPU alone");
    }
    return settings;
}

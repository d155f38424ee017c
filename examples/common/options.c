/* Reading the command line. */
#include "common/program.h"

#include <errno.h>
#include <getopt.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTIONS = 24,
    MAX_MESSAGE = 16384,
    FIRST_OPTION_CODE = 256
};

typedef struct {
    program_option items[MAX_OPTIONS];
    int count;
} option_table;

static const char *program_name = "gears";

/* A message may quote a file's text, cut inside a character. Each broken byte becomes a '?'. */
__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments) {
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
    fprintf(stderr, "%s: %s\n", program_name, message);
}

void program_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void program_fail(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    exit(exit_status);
}

static void add_option(option_table *table, program_option option) {
    table->items[table->count++] = option;
}

static option_table list_options(const program_description *program, program_settings *settings,
                                 const char **device) {
    option_table table = {0};
    for (const program_option *own = program->options; own && own->name; own++) {
        add_option(&table, *own);
    }
    if (program->takes_seed) {
        add_option(&table, (program_option){"seed", "seed for the random numbers (default 1)",
                                            &settings->seed, .most = UINT64_MAX});
    }
    add_option(&table, (program_option){"device", "auto, cpu or cuda (default auto)",
                                        .text = device, .value = "NAME"});
    if (program->has_gpu_path) {
        add_option(&table,
                   (program_option){"budget",
                                    "MiB of the GPU's memory to use (default: 90% of what is free)",
                                    &settings->budget_mib, 1, .most = UINT32_MAX});
    }
    add_option(&table, (program_option){"workers", "worker threads (default: one for each core)",
                                        &settings->workers, 1, .most = GEARS_MAX_WORKERS});
    add_option(&table,
               (program_option){"json", "print the result as JSON", .flag = &settings->json});
    add_option(&table, (program_option){"help", .help = "print this help"});
    add_option(&table, (program_option){"version", .help = "print the version"});
    return table;
}

static const char *value_of(const program_option *option) {
    if (option->text) {
        return option->value ? option->value : "FILE";
    }
    if (option->answer) {
        return "yes|no";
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
        printf("  --%s %-*s  %s\n", option->name, width - (int)strlen(option->name),
               value_of(option), option->help);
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

static void read_answer(const program_option *option, const char *text) {
    *option->answer = strcasecmp(text, "yes") == 0 ? YES : NO;
    if (*option->answer == NO && strcasecmp(text, "no") != 0) {
        program_fail(EXIT_BAD_INPUT, "--%s: '%s' is not yes or no", option->name, text);
    }
}

static device_choice read_device(const program_description *program, const char *name) {
    if (strcasecmp(name, "auto") == 0) {
        return DEVICE_AUTO;
    }
    if (strcasecmp(name, "cpu") == 0) {
        return DEVICE_CPU;
    }
    if (strcasecmp(name, "cuda") != 0) {
        program_fail(EXIT_BAD_INPUT, "--device: '%s' is not auto, cpu or cuda", name);
    }
    if (!program->has_gpu_path) {
        program_fail(EXIT_BAD_INPUT, "--device cuda: this program runs on the CPU alone");
    }
    return DEVICE_CUDA;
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
    const char *device = "auto";
    option_table table = list_options(program, &settings, &device);
    for (const program_option *option = next_option(&table, argc, argv); option;
         option = next_option(&table, argc, argv)) {
        if (option->number) {
            read_number(option, optarg);
        } else if (option->text) {
            read_text(option, optarg);
        } else if (option->answer) {
            read_answer(option, optarg);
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
    settings.device = read_device(program, device);
    return settings;
}

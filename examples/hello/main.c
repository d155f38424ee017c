/* The smallest chain: three segments that share a frame, run with no runtime and no threads. */
#include "common/program.h"

#include <stdio.h>

typedef struct {
    char *greeting;
    size_t size;
    const char *word;
    const char *name;
} hello_frame;

GEARS_CODE(compose, hello_frame, f) {
    snprintf(f->greeting, f->size, "%s, %s!", f->word, f->name);
    return gears_exit(ctx);
}

GEARS_CODE(choose_name, hello_frame, f) {
    f->name = "Gears";
    return gears_goto(ctx, &compose);
}

GEARS_CODE(choose_word, hello_frame, f) {
    f->word = "Hello";
    return gears_goto(ctx, &choose_name);
}

int main(int argc, char **argv) {
    const program_description program = {.name = "gears-hello",
                                         .summary = "Runs a chain of segments with no threads."};
    program_settings settings = program_start(&program, argc, argv);
    char greeting[32];
    program_check(
        gears_run(&choose_word, &(hello_frame){.greeting = greeting, .size = sizeof greeting}));
    return program_finish(&settings, json_pack("{ss ss}", "device", "cpu", "greeting", greeting));
}

/* coverage.py's JSON report, in which each line of a source lists the contexts that ran it. */
#include "prioritize/input/input.h"

enum {
    CHECK_EVERY = 1 << 20 /* lines, and at a line of more bytes than that */
};

typedef struct {
    line_reader *lines;
    const char *next; /* what Jansson has not had of the last line, */
    size_t left;      /* and its length */
} json_feed;

static size_t feed_json(void *buffer, size_t size, void *state) {
    json_feed *feed = state;
    if (feed->left == 0 && lines_next(feed->lines)) {
        if (feed->lines->length > CHECK_EVERY || feed->lines->at.line % CHECK_EVERY == 0) {
            /* Jansson takes some five times the text; this is for all up to the next check. */
            program_need_memory(6.0 * (double)feed->lines->length + 512.0 * CHECK_EVERY);
        }
        feed->lines->text[feed->lines->length] = '\n'; /* in place of its NUL */
        *feed = (json_feed){feed->lines, feed->lines->text, feed->lines->length + 1};
    }
    size = size < feed->left ? size : feed->left;
    memcpy(buffer, feed->next, size);
    feed->next += size;
    feed->left -= size;
    return size;
}

/* pytest-cov calls a context "node id|phase". The empty context is what ran outside any test.
 * Returns how many tests there are. */
static size_t read_contexts(coverage *suite, json_t *contexts, uint64_t key, location at) {
    size_t tests = 0;
    for (size_t index = 0; index < json_array_size(contexts); index++) {
        const char *context = json_string_value(json_array_get(contexts, index));
        if (!context) {
            refuse_at(at, "a context is not a string");
        }
        char *name = program_copy_text(context);
        char *phase = strrchr(name, '|');
        if (phase && is_one_of(phase + 1, "setup|run|teardown")) {
            *phase = '\0';
        }
        if (*name) {
            coverage_mark(suite, coverage_find_test(suite, name, at), key, at);
            tests++;
        }
        free(name);
    }
    return tests;
}

void read_json(coverage *suite, line_reader *lines) {
    json_error_t error;
    json_t *report = json_load_callback(feed_json, &(json_feed){lines, "", 0}, 0, &error);
    if (!report) {
        refuse_at(lines->at, "this is not well-formed JSON: %s", error.text);
    }
    size_t marks = 0;
    const char *path = NULL;
    json_t *source = NULL;
    json_object_foreach(json_object_get(report, "files"), path, source) {
        uint64_t label = coverage_label(suite, path, lines->at);
        const char *line = NULL;
        json_t *contexts = NULL;
        json_object_foreach(json_object_get(source, "contexts"), line, contexts) {
            marks += read_contexts(suite, contexts, label << 32 | (uint32_t)strtoul(line, NULL, 10),
                                   lines->at);
        }
    }
    json_decref(report);
    if (marks == 0) {
        refuse_at(lines->at,
                  "this JSON names no test; it must be coverage.py's, from 'pytest --cov "
                  "--cov-context=test' and then 'coverage json --show-contexts'");
    }
}

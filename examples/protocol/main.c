/* A parser of netstrings ("5:hello,") with no threads, which reads as if it had the whole stream.
 * When the bytes run out it suspends, and an outside loop resumes it with the next packet. */
#include "common/program.h"
#include "common/random.h"

#include <ctype.h>
#include <gears/resumable.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_MESSAGE = 999,
    MAX_PACKET = 200
};

typedef struct {
    const char *bytes;
    size_t size; /* 0 ends the stream */
} packet;

typedef struct {
    uint64_t messages;
    uint64_t checksum;
} summary;

typedef struct {
    gears_token **wanted; /* where the outside loop finds the token */
    packet input;
    int byte; /* the last that was read, or EOF */
} reader;

static void add_to_checksum(summary *result, char byte) {
    result->checksum = 31 * result->checksum + (unsigned char)byte;
}

GEARS_CODE(take_byte, reader *, frame) {
    packet *input = &(*frame)->input;
    (*frame)->byte = EOF;
    if (input->size > 0) {
        (*frame)->byte = (unsigned char)*input->bytes++;
        input->size--;
    }
    return gears_exit(ctx);
}

GEARS_CODE(read_byte, reader *, frame) {
    reader *from = *frame;
    if (from->input.size > 0) {
        return gears_goto(ctx, &take_byte);
    }
    int status = gears_token_create(ctx, &from->input, sizeof from->input, from->wanted);
    return status == GEARS_OK ? gears_suspend(ctx, &take_byte) : status;
}

typedef struct {
    summary *result;
    reader from;
    gears_resume_point point;
    size_t length;
} parser_frame;

GEARS_CODE(parse, parser_frame, f) {
    reader *from = &f->from;
    GEARS_RESUMABLE(f->point) {
        GEARS_WAIT(gears_call, &read_byte, &from);
        while (from->byte != EOF) {
            do {
                if (!isdigit(from->byte) || f->length > MAX_MESSAGE / 10) {
                    return gears_fail(ctx, "a length is not a number up to %d", MAX_MESSAGE);
                }
                f->length = 10 * f->length + (size_t)(from->byte - '0');
                GEARS_WAIT(gears_call, &read_byte, &from);
            } while (from->byte != ':');
            GEARS_WAIT(gears_call, &read_byte, &from);
            for (; f->length > 0 && from->byte != EOF; f->length--) {
                add_to_checksum(f->result, (char)from->byte);
                GEARS_WAIT(gears_call, &read_byte, &from);
            }
            if (from->byte != ',') {
                return gears_fail(ctx, "a message does not end in a comma");
            }
            f->result->messages++;
            GEARS_WAIT(gears_call, &read_byte, &from);
        }
    }
}

/* The outside loop. In a server it would be the one around epoll. */
static summary parse_in_packets(packet stream, uint64_t seed) {
    summary result = {0};
    gears_token *token = NULL;
    parser_frame start = {.result = &result, .from = {.wanted = &token}};
    gears_context *parser = NULL;
    program_check(gears_context_create(
        &(gears_context_options){.code = &parse, .arguments = &start}, &parser));
    int status = gears_context_run(parser);
    while (status == GEARS_SUSPENDED) {
        size_t size = random_next(&seed) % MAX_PACKET + 1;
        packet next = {stream.bytes, size < stream.size ? size : stream.size};
        stream = (packet){stream.bytes + next.size, stream.size - next.size};
        program_check(gears_resume(token, &next));
        status = gears_context_run(parser);
    }
    program_check(status);
    gears_context_destroy(parser);
    return result;
}

static summary parse_plainly(char *text, size_t size) {
    summary result = {0};
    for (char *cursor = text; cursor < text + size; cursor += 2) {
        for (size_t left = strtoul(cursor, &cursor, 10); left > 0; left--) {
            add_to_checksum(&result, *++cursor);
        }
        result.messages++;
    }
    return result;
}

static char *make_stream(uint64_t messages, uint64_t seed, size_t *size) {
    char *text = NULL;
    FILE *stream = open_memstream(&text, size);
    for (uint64_t message = 0; stream && message < messages; message++) {
        size_t length = random_next(&seed) % (MAX_MESSAGE + 1);
        fprintf(stream, "%zu:", length);
        for (size_t index = 0; index < length; index++) {
            putc_unlocked((int)(random_next(&seed) % 256), stream);
        }
        putc_unlocked(',', stream);
    }
    if (!stream || ferror(stream) || fclose(stream) != 0) {
        program_fail(EXIT_RUN_FAILED, "no memory for the stream");
    }
    return text;
}

int main(int argc, char **argv) {
    uint64_t messages = 10000;
    const program_option options[] = {
        {"messages", "how many (default 10000)", &messages, .most = UINT32_MAX}, {0}};
    const program_description program = {
        "gears-protocol", "Parses netstrings that arrive in packets.", options, .takes_seed = true};
    program_settings settings = program_start(&program, argc, argv);
    program_need_memory((double)messages * 2 * MAX_MESSAGE);

    size_t size = 0;
    char *text = make_stream(messages, settings.seed, &size);
    summary result = parse_in_packets((packet){text, size}, settings.seed);
    summary expected = parse_plainly(text, size);
    free(text);
    bool verified = result.messages == expected.messages && result.checksum == expected.checksum;
    return program_finish(&settings, json_pack("{ss sI sI sb}", "device", "cpu", "messages",
                                               (json_int_t)result.messages, "bytes",
                                               (json_int_t)size, "verified", verified));
}

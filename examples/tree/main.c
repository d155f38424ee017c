/* The tree as segments: put keys 0 to N - 1, delete the odd ones, then look for each, in one chain.
 * Found and not found are two continuations, so the chain has no `if` for them. */
#include "common/program.h"

#include <gears/segments.h>

typedef struct {
    uint64_t found;
    uint64_t missing;
} tally;

typedef struct {
    gears_tree *tree;
    uint64_t count;
    tally *result;
    uint64_t key;
} walk_frame;

GEARS_DECLARE(find_next, walk_frame);

GEARS_CODE(found, walk_frame, f) {
    f->result->found++;
    return gears_goto(ctx, &find_next);
}

GEARS_CODE(not_found, walk_frame, f) {
    f->result->missing++;
    return gears_goto(ctx, &find_next);
}

GEARS_DEFINE(find_next, walk_frame, f) {
    if (f->key == f->count) {
        return gears_exit(ctx);
    }
    gears_tree_frame get = {.tree = f->tree, .key = f->key++, .not_found = &not_found};
    return gears_call(ctx, &gears_tree_get_code, &get, &found);
}

GEARS_CODE(delete_next, walk_frame, f) {
    if (f->key + 1 >= f->count) {
        f->key = 0;
        return gears_goto(ctx, &find_next);
    }
    gears_tree_frame removal = {.tree = f->tree, .key = f->key + 1};
    f->key += 2;
    return gears_call(ctx, &gears_tree_delete_code, &removal, &delete_next);
}

GEARS_CODE(put_next, walk_frame, f) {
    if (f->key == f->count) {
        f->key = 0;
        return gears_goto(ctx, &delete_next);
    }
    gears_tree_frame put = {.tree = f->tree, .key = f->key++};
    return gears_call(ctx, &gears_tree_put_code, &put, &put_next);
}

int main(int argc, char **argv) {
    uint64_t count = 1000;
    const program_option options[] = {
        {"keys", "how many keys (default 1000)", &count, .most = UINT32_MAX}, {0}};
    const program_description program = {"gears-tree", "Puts, deletes and finds keys in one chain.",
                                         .options = options};
    program_settings settings = program_start(&program, argc, argv);
    program_need_memory(48.0 * (double)count);

    tally result = {0};
    walk_frame walk = {.count = count, .result = &result};
    program_check(gears_tree_create(&walk.tree));
    program_check(gears_run(&put_next, &walk));
    gears_tree_destroy(walk.tree);

    bool verified = result.missing == count / 2 && result.found == count - count / 2;
    return program_finish(&settings,
                          json_pack("{ss sI sI sI sb}", "device", "cpu", "keys", (json_int_t)count,
                                    "found", (json_int_t)result.found, "not_found",
                                    (json_int_t)result.missing, "verified", verified));
}

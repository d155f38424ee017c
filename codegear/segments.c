/* The library's segments: thin wrappers of the functions that have the same names. */
#include <gears/segments.h>

#include <gears/context.h>

#include "base/error.h"
#include "context/table.h"

static int exit_or_fail(gears_context *context, int status, gears_code *instead) {
    return status == GEARS_OK ? gears_exit_to(context, instead) : status;
}

static int allocate(gears_context *context, void *memory) {
    gears_allocate_frame *frame = memory;
    int status = gears_allocate(context, frame->count, frame->size, frame->result);
    return exit_or_fail(context, status, NULL);
}

static bool look_up(const gears_tree_frame *frame) {
    gears_node node = {.key = frame->key};
    bool found = gears_tree_get(frame->tree, frame->key, &node.value);
    if (found && frame->result) {
        *frame->result = node;
    }
    return found;
}

static int tree_put(gears_context *context, void *memory) {
    gears_tree_frame *frame = memory;
    bool is_asked = frame->result || frame->not_found;
    gears_code *instead = is_asked && !look_up(frame) ? frame->not_found : NULL;
    return exit_or_fail(context, gears_tree_put(frame->tree, frame->key, frame->value), instead);
}

static int tree_get(gears_context *context, void *memory) {
    gears_tree_frame *frame = memory;
    return gears_exit_to(context, look_up(frame) ? NULL : frame->not_found);
}

static int tree_delete(gears_context *context, void *memory) {
    gears_tree_frame *frame = memory;
    if (!look_up(frame)) {
        return gears_exit_to(context, frame->not_found);
    }
    return exit_or_fail(context, gears_tree_delete(frame->tree, frame->key), NULL);
}

static int queue_put(gears_context *context, void *memory) {
    gears_queue_frame *frame = memory;
    return exit_or_fail(context, gears_queue_put(frame->queue, frame->item), NULL);
}

static int queue_get(gears_context *context, void *memory) {
    gears_queue_frame *frame = memory;
    bool found = gears_queue_get(frame->queue, frame->result ? frame->result : &frame->item);
    return gears_exit_to(context, found ? NULL : frame->empty);
}

/* Defines gears_FUNCTION_code, which runs `function` if its frame has the pointer that it needs. */
#define LIBRARY_CODE(function, type, needed)                                                       \
    static int checked_##function(gears_context *context, void *frame) {                           \
        return ((type *)frame)->needed ? function(context, frame)                                  \
                                       : refuse_null("the frame's " #needed);                      \
    }                                                                                              \
    gears_code gears_##function##_code = {LIBRARY_SEGMENT(gears_##function##_code),                \
                                          .name = "gears_" #function, .run = checked_##function,   \
                                          .frame_size = sizeof(type)}

LIBRARY_CODE(allocate, gears_allocate_frame, result);
LIBRARY_CODE(tree_put, gears_tree_frame, tree);
LIBRARY_CODE(tree_get, gears_tree_frame, tree);
LIBRARY_CODE(tree_delete, gears_tree_frame, tree);
LIBRARY_CODE(queue_put, gears_queue_frame, queue);
LIBRARY_CODE(queue_get, gears_queue_frame, queue);

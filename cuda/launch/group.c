/* The steps in which a kernel group's launch differs from a kernel's: see group.h. */
#include "cuda/launch/group.h"

#include "codegear/dispatch.h"
#include "cuda/launch/launch.h"
#include "cuda/launch/reserve.h"
#include "cuda/memory/directory.h"
#include "task/wait/waiter.h"

#include <stdlib.h>

enum {
    LOOP_WEIGHT = 2 * STREAM_LAUNCHES
};

static device_buffer *held_buffer(const device_group *group, size_t index) {
    return group->roots[index].root->on_device->buffers[group->gpu->index].whole;
}

void gears_group_hold(task_record *replay, device_group *group) {
    launch_of(replay)->group = group;
    for (size_t index = 0; index < group->root_count; index++) {
        gears_buffer_hold(held_buffer(group, index));
    }
}

static void let_go(const device_group *group) {
    for (size_t index = 0; index < group->root_count; index++) {
        gears_buffer_let_go(held_buffer(group, index));
    }
}

unsigned gears_group_length(task_record *replay) {
    return frame_of_replay(replay)->dag->node_count;
}

/* The cap lets a stream take the next CUDA graph while one runs, and no more after two long ones. A
 * loop may run for any time, so it outweighs all that another stream can have. */
unsigned gears_group_weight(task_record *replay) {
    const replay_loop *loop = frame_of_replay(replay)->loop;
    return loop && loop->words ? LOOP_WEIGHT
                               : (unsigned)lesser(gears_group_length(replay), STREAM_LAUNCHES / 2);
}

static int follow_other_libraries(const device_group *group, device_stream *stream) {
    uint64_t last = group->last_with_libraries ? *group->last_with_libraries : 0;
    return last ? gears_stream_follow(stream, &group->gpu->streams[stream_of(last)], last)
                : GEARS_OK;
}

/* One stream is always left to other work. A loop that comes too late goes round by round, until
 * another has ended. */
static bool has_stream_for_loop(const device *gpu) {
    size_t loops = 0;
    for (size_t index = 0; index < COMPUTE_STREAMS; index++) {
        loops += stream_runs_loop(&gpu->streams[index]);
    }
    return loops + 1 < COMPUTE_STREAMS;
}

int gears_group_compile(device_group *group) {
    if (group->compiled) {
        return GEARS_OK;
    }
    CUgraphExec compiled = NULL;
    int status = DEVICE_CALL(group->gpu, graph_instantiate(&compiled, group->graph, 0),
                             "instantiating a CUDA graph");
    group->compiled = status == GEARS_OK ? compiled : NULL;
    return status;
}

void gears_group_drop_starts(device_group *group) {
    free(group->starts);
    group->starts = NULL;
    group->start_count = 0;
}

static int send_starts(const device_group *group, device_stream *stream) {
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < group->start_count; index++) {
        status = gears_accumulator_send_start(&group->starts[index], stream);
    }
    return status;
}

/* Once the graph is sent, its gears order each later replay after the starts. If it was refused,
 * nothing would, so the starts are waited for, and are sent again with the next replay. */
static void settle_starts(device_group *group, device_stream *stream, bool is_graph_sent) {
    if (is_graph_sent) {
        gears_group_drop_starts(group);
    } else {
        gears_stream_drain(stream, NULL);
    }
}

static int launch_one_round(device_group *group, device_stream *stream) {
    int status = gears_group_compile(group);
    if (status != GEARS_OK) {
        return status;
    }
    return DEVICE_CALL(stream->gpu, graph_launch(group->compiled, stream->handle),
                       "launching a CUDA graph");
}

/* The counter starts as a copy of `rounds`. Relaxed: the calls to the driver publish the words. */
static int launch_loop(task_record *replay, const group_loop *built, device_stream *stream) {
    replay_loop *loop = frame_of_replay(replay)->loop;
    atomic_store_explicit(&built->words->most, loop->left, memory_order_relaxed);
    atomic_store_explicit(&built->words->rounds, 0, memory_order_relaxed);
    CUdeviceptr counter = only_buffer_of(built->counter, stream->gpu)->address;
    int status = DEVICE_CALL(
        stream->gpu,
        upload(counter, (void *)&built->words->rounds, sizeof(uint64_t), stream->handle),
        "starting a loop");
    if (status == GEARS_OK) {
        status = DEVICE_CALL(stream->gpu, graph_launch(built->compiled, stream->handle),
                             "launching a loop as a CUDA graph");
    }
    if (status == GEARS_OK) {
        stream->last_loop = gears_stream_batch(stream)->id;
        gears_loop_begin_on_device(loop, replay, built->words);
    }
    return status;
}

/* The replay has no claims on the temporaries, so nothing else keeps them from being freed while
 * the batch is in flight. */
static void note_batch(const device_group *group, uint64_t batch_id) {
    for (size_t index = group->user_root_count; index < group->root_count; index++) {
        directory_entry *entry = group->roots[index].root->gear.copies.entry;
        gears_replica_note_use(&entry->replicas[group->gpu->index], batch_id, true);
    }
    if (group->last_with_libraries) {
        *group->last_with_libraries = batch_id;
    }
}

/* Once the CUDA graph is sent, the replay is an ordinary launch, which poisons what it writes if it
 * fails. */
int gears_group_send(task_record *replay, device_stream *stream) {
    device_group *group = launch_of(replay)->group;
    bool loops =
        frame_of_replay(replay)->loop && group->loop.compiled && has_stream_for_loop(group->gpu);
    int status = follow_other_libraries(group, stream);
    status = status == GEARS_OK ? send_starts(group, stream) : status;
    if (status == GEARS_OK) {
        status =
            loops ? launch_loop(replay, &group->loop, stream) : launch_one_round(group, stream);
    }
    note_batch(group, gears_stream_batch(stream)->id); /* even a loop that failed may have work */
    if (group->starts) {
        settle_starts(group, stream, status == GEARS_OK);
    }
    if (status == GEARS_OK) {
        let_go(group);
        replay_allow_poison(replay);
    }
    return status;
}

void gears_group_explain(task_record *replay, int status) {
    const gears_code *first = frame_of_replay(replay)->dag->nodes->prototype->code;
    const char *kernel = first->cuda->kernel;
    gears_error_format(status, "%u recorded kernels, from '%s' of task '%s' on, failed: %s",
                       gears_group_length(replay), kernel ? kernel : "the host function",
                       code_name(first), gears_last_error());
}

/* The replay's failure is forgotten: the tasks that it concerns will meet its cause themselves. */
void gears_group_fall_back(task_record *replay) {
    gears_runtime *runtime = task_runtime(replay);
    if (launch_of(replay)->group) {
        let_go(launch_of(replay)->group);
        gears_reserve_end(replay); /* it wakes whoever waits for the buffers */
    }
    task_forget_failure(replay);
    gears_launch_frame_end(replay);
    gears_replay_start(replay);
    gears_off_worker_end(runtime);
}

#include "cuda/launch/reserve.h"

#include "base/error.h"
#include "cuda/copy/coherence.h"
#include "cuda/launch/frame.h"
#include "cuda/memory/mirror.h"

enum {
    TRY_AGAIN = RESERVE_WAITS + 1
};

typedef struct {
    errand *step;
    launch_frame *frame;
    device *gpu;
    size_t room;
    bool takes_larger; /* a buffer that covers more than the view will do */
    size_t missing;    /* the bytes of the views that have no buffer */
    int status;
} reservation;

static mirror_buffers *buffers_of(const reservation *plan, const gears_gear *gear) {
    return &gear->root->on_device->on[plan->gpu->index];
}

static replica *replica_of(const reservation *plan, const gears_gear *leaf) {
    return leaf->copies.entry ? &leaf->copies.entry->on[plan->gpu->index] : NULL;
}

/* ---- Choosing among the buffers that there are. */

static void offer(const reservation *plan, launch_view *view, device_buffer *buffer) {
    if (buffer && !view->buffer && gears_buffer_covers(buffer, view->gear) &&
        (plan->takes_larger || buffer_bytes(buffer) <= gear_bytes(view->gear))) {
        view->buffer = buffer;
    }
}

static void offer_buffer_of_leaf(gears_gear *leaf, unsigned mode, void *user) {
    (void)mode;
    const reservation *plan = user;
    launch_view *view = view_of(plan->frame, leaf);
    if (view && leaf->copies.entry) {
        offer(plan, view, replica_of(plan, leaf)->buffer);
    }
}

/* Returns the bytes that the launch would hold. */
static size_t choose_buffers(reservation *plan) {
    launch_view *views = plan->frame->views;
    size_t count = plan->frame->view_count;
    for (size_t index = 0; index < count; index++) {
        views[index].buffer = NULL;
        offer(plan, &views[index], buffers_of(plan, views[index].gear)->whole);
    }
    if (views_have(views, count, NULL)) {
        launch_visit_leaves(plan->step->task, offer_buffer_of_leaf, plan);
    }
    size_t chosen = 0;
    plan->missing = 0;
    for (size_t index = 0; index < count; index++) {
        if (!views[index].buffer) {
            plan->missing += gear_bytes(views[index].gear);
        } else if (!views_have(views, index, views[index].buffer)) {
            chosen += buffer_bytes(views[index].buffer);
        }
    }
    return chosen + plan->missing;
}

/* A leaf has one replica on a GPU, so one in another buffer must go. */
static void vacate_stray(gears_gear *leaf, unsigned mode, void *user) {
    (void)mode;
    const reservation *plan = user;
    const launch_view *view = view_of(plan->frame, leaf);
    replica *copy = view ? replica_of(plan, leaf) : NULL;
    if (!copy || !copy->buffer || copy->buffer == view->buffer) {
        return;
    }
    if (copy->buffer->holders > 0) {
        gears_errand_await(plan->step, &plan->gpu->release_waiters);
    } else {
        gears_replica_vacate(plan->step, copy);
    }
}

static size_t bytes_in_use(const reservation *plan) {
    return counter_read(&plan->gpu->counters.in_use);
}

/* ---- Evicting. */

static bool is_busy(const device_buffer *buffer) {
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        if (buffer->last_use[index] > buffer->gpu->streams[index].confirmed) {
            return true;
        }
    }
    return false;
}

/* Frees the buffer, or else starts what will let a later step do so. */
static void evict(errand *step, device_buffer *victim) {
    victim->holders++; /* so that it outlives its last replica */
    LIST_EACH (link, &victim->replicas) {
        gears_replica_vacate(step, CONTAINER_OF(link, replica, link));
    }
    victim->holders--;
    if (list_is_empty(&victim->replicas)) {
        counter_add(&victim->gpu->counters.evictions, 1);
        gears_buffer_free(victim);
    }
}

/* Evicts the busy buffers or the others, least recently used first. Returns what is still lacking.
 */
static size_t evict_some(errand *step, size_t lacking, bool busy_ones) {
    const launch_frame *frame = launch_of(step->task);
    LIST_EACH (link, &frame->gpu->buffers) {
        device_buffer *buffer = CONTAINER_OF(link, device_buffer, link);
        if (lacking == 0) {
            break;
        }
        if (is_busy(buffer) == busy_ones && !views_have(frame->views, frame->view_count, buffer)) {
            lacking -= lesser(buffer_bytes(buffer), lacking);
            evict(step, buffer);
        }
    }
    return lacking;
}

/* Frees so many bytes of buffers that nobody holds, and that the launch has not chosen. */
static void make_room(errand *step, size_t bytes) {
    size_t lacking = evict_some(step, bytes, false);
    if (evict_some(step, lacking, true) > 0) {
        gears_errand_await(step, &launch_of(step->task)->gpu->release_waiters);
    }
}

/* ---- Taking the buffers. */

/* A held buffer leaves the GPU's list, or each eviction would pass over those of all the launches
 * that wait. */
static void hold(device_buffer *buffer) {
    buffer->holders++;
    list_remove(&buffer->link);
}

static void stop_holding(device_buffer *buffer) {
    if (--buffer->holders == 0 && !buffer->is_borrowed) {
        list_append(&buffer->gpu->buffers, &buffer->link);
    }
}

/* While there is room to spare, a part gets a buffer for its whole root. Then the parts and the
 * whole share their copies, and there is one allocation. */
static int make_buffer(reservation *plan, launch_view *view) {
    const gears_gear *root = &view->gear->root->gear;
    const mirror_buffers *siblings = buffers_of(plan, root);
    plan->missing -= gear_bytes(view->gear);
    view->buffer = siblings->whole;
    if (view->buffer) {
        return GEARS_OK;
    }
    bool has_room = bytes_in_use(plan) + plan->missing + gear_bytes(root) <= plan->room;
    const gears_gear *gear = siblings->count == 0 && has_room ? root : view->gear;
    int status = gears_buffer_make(plan->gpu, gear, &view->buffer);
    size_t asked = bytes_in_use(plan) + gear_bytes(gear);
    if (status != GEARS_ERROR_MEMORY || asked == 0) {
        return status;
    }
    /* Other programs have the rest. With room for less than was asked, the next try evicts more. */
    plan->frame->shortfall = plan->gpu->budget - (asked - 1);
    return TRY_AGAIN;
}

static void place_leaf(gears_gear *leaf, unsigned mode, void *user) {
    (void)mode;
    reservation *plan = user;
    const launch_view *view = view_of(plan->frame, leaf);
    if (!view || plan->status != GEARS_OK) {
        return;
    }
    if (!leaf->copies.entry && !gears_record_make(plan->step->engine, leaf)) {
        plan->status = no_memory_for("the record of a gear's copies");
    } else if (!replica_of(plan, leaf)->buffer) {
        gears_replica_place(replica_of(plan, leaf), view->buffer);
    }
}

static void release_buffers(launch_frame *frame) {
    for (launch_view *view = frame->views; view < frame->views + frame->view_count; view++) {
        if (view->buffer) {
            stop_holding(view->buffer);
            gears_buffer_tidy(view->buffer);
            view->buffer = NULL;
        }
    }
}

static int take_buffers(reservation *plan) {
    launch_frame *frame = plan->frame;
    for (launch_view *view = frame->views; view < frame->views + frame->view_count; view++) {
        if (!view->buffer && plan->status == GEARS_OK) {
            plan->status = make_buffer(plan, view);
        }
        if (view->buffer) {
            hold(view->buffer);
        }
    }
    launch_visit_leaves(plan->step->task, place_leaf, plan);
    if (plan->status != GEARS_OK) {
        release_buffers(frame);
    }
    return plan->status;
}

/* ---- The whole. */

static size_t bytes_needed(const launch_frame *frame) {
    size_t needed = 0;
    for (size_t index = 0; index < frame->view_count; index++) {
        const gear_root *root = frame->views[index].gear->root;
        bool is_borrowed_here =
            root->is_borrowed_on_device && root->lending_device == frame->gpu->index;
        needed += is_borrowed_here ? 0 : gear_bytes(frame->views[index].gear);
    }
    return needed;
}

static int check_size(const launch_frame *frame) {
    const device *gpu = frame->gpu;
    for (size_t index = 0; index < frame->view_count; index++) {
        int status = gears_mirror_make(gpu->engine, frame->views[index].gear->root);
        if (status != GEARS_OK) {
            return status;
        }
    }
    size_t needed = bytes_needed(frame);
    if (needed > gpu->budget) {
        return REFUSE(GEARS_ERROR_LIMIT,
                      "its gears have %zu bytes, and the budget of GPU %zu is %zu: split them",
                      needed, gpu->index, gpu->budget);
    }
    return GEARS_OK;
}

/* Returns GEARS_OK when the buffers that are missing can be made. */
static int clear_the_way(reservation *plan) {
    size_t needed = choose_buffers(plan);
    if (needed > plan->room) {
        plan->takes_larger = false;
        needed = choose_buffers(plan);
    }
    if (needed > plan->room) {
        return REFUSE(GEARS_ERROR_MEMORY,
                      "its gears have %zu bytes, and GPU %zu has no memory for them", needed,
                      plan->gpu->index);
    }
    launch_visit_leaves(plan->step->task, vacate_stray, plan);
    if (gears_errand_waits(plan->step)) {
        return RESERVE_WAITS;
    }
    size_t wanted = bytes_in_use(plan) + plan->missing;
    if (wanted > plan->room) {
        make_room(plan->step, wanted - plan->room);
    }
    return gears_errand_waits(plan->step) ? RESERVE_WAITS : GEARS_OK;
}

static int try_to_reserve(errand *step, launch_frame *frame) {
    reservation plan = {.step = step,
                        .frame = frame,
                        .gpu = frame->gpu,
                        .room = frame->gpu->budget - frame->shortfall,
                        .takes_larger = true};
    int status = clear_the_way(&plan);
    if (status == GEARS_OK) {
        return take_buffers(&plan);
    }
    for (size_t index = 0; index < frame->view_count; index++) {
        frame->views[index].buffer = NULL; /* it was chosen, and is not held */
    }
    return status;
}

/* The usual case: each root has one buffer on the GPU, which covers it. Then nothing is in the way.
 */
static bool choose_whole_buffers(launch_frame *frame) {
    for (size_t index = 0; index < frame->view_count; index++) {
        const device_root *on_device = frame->views[index].gear->root->on_device;
        if (!on_device || on_device->on[frame->gpu->index].count != 1 ||
            !on_device->on[frame->gpu->index].whole) {
            return false;
        }
    }
    for (launch_view *view = frame->views; view < frame->views + frame->view_count; view++) {
        view->buffer = view->gear->root->on_device->on[frame->gpu->index].whole;
    }
    return true;
}

static void pass_turn(device *gpu, const task_record *task) {
    if (gpu->claimant == task) {
        gpu->claimant = task_list_take(&gpu->next_claimants);
        if (gpu->claimant) {
            task_list_append(&gpu->engine->ready, gpu->claimant);
        }
    }
}

bool gears_reserve_peek(task_record *task) {
    launch_frame *frame = launch_of(task);
    const task_record *claimant = frame->gpu->claimant;
    bool may_pass = !claimant || (claimant != task && bytes_needed(frame) == 0);
    return may_pass && choose_whole_buffers(frame);
}

int gears_reserve(errand *step) {
    launch_frame *frame = launch_of(step->task);
    device *gpu = frame->gpu;
    if (gears_reserve_peek(step->task)) {
        return take_buffers(&(reservation){.step = step, .frame = frame, .gpu = gpu});
    }
    int status = check_size(frame);
    if (status != GEARS_OK) {
        return status;
    }
    if (gpu->claimant && gpu->claimant != step->task) {
        task_list_append(&gpu->next_claimants, step->task);
        return RESERVE_WAITS;
    }
    gpu->claimant = step->task;
    do {
        status = try_to_reserve(step, frame);
    } while (status == TRY_AGAIN);
    if (status != RESERVE_WAITS) {
        pass_turn(gpu, step->task);
    }
    return status;
}

void gears_reserve_end(task_record *task) {
    launch_frame *frame = launch_of(task);
    release_buffers(frame);
    gears_hub_wake(frame->gpu->engine, &frame->gpu->release_waiters);
    pass_turn(frame->gpu, task);
}

/* Reserving a launch's buffers, and evicting others to make room for them. */
#include "cuda/launch/reserve.h"

#include "base/error.h"
#include "cuda/copy/coherence.h"
#include "cuda/copy/evict.h"
#include "cuda/memory/root.h"
#include "cuda/memory/victims.h"

enum {
    TRY_AGAIN = RESERVE_WAITS + 1,
    LAUNCHES_AHEAD = 64, /* that a survey looks at */
    /* Victims are chosen ahead for those launches, but for no more than keeps the bus busy, and no
     * more than this share of the budget. */
    MOST_BYTES_AHEAD = 256 << 20,
    BUDGET_PER_BYTE_AHEAD = 4
};

typedef struct {
    engine_attempt *attempt;
    launch_frame *frame;
    device *gpu;
    size_t room;
    bool takes_larger; /* a buffer that covers more than the operand will do */
    size_t missing;    /* the bytes of the operands that have no buffer */
    bool is_misplaced; /* some replica is in another buffer than its operand's */
    int status;
} reservation;

static root_buffers *buffers_of(const reservation *request, const gears_gear *gear) {
    return &gear->root->on_device->buffers[request->gpu->index];
}

static leaf_replica *replica_of(const reservation *request, directory_entry *entry) {
    return &entry->replicas[request->gpu->index];
}

/* ---- Choosing among the buffers that there are. */

static void offer(const reservation *request, launch_operand *operand, device_buffer *buffer) {
    if (buffer && !operand->buffer && region_contains(&buffer->region, &operand->region) &&
        (request->takes_larger || buffer_bytes(buffer) <= operand_bytes(operand))) {
        operand->buffer = buffer;
    }
}

static void offer_buffer_of_leaf(gears_gear *leaf, const gears_region *area, unsigned mode,
                                 void *user) {
    (void)mode;
    const reservation *request = user;
    launch_operand *operand = operand_of(request->frame, leaf, area);
    if (operand) {
        ENTRY_EACH (entry, leaf, area) {
            offer(request, operand, replica_of(request, entry)->buffer);
        }
    }
}

/* Returns the bytes that the launch would hold. */
static size_t choose_buffers(reservation *request) {
    launch_operand *operands = request->frame->operands;
    size_t count = request->frame->operand_count;
    for (size_t index = 0; index < count; index++) {
        operands[index].buffer = NULL;
        offer(request, &operands[index], buffers_of(request, operands[index].gear)->whole);
    }
    if (operands_have(operands, count, NULL)) {
        launch_visit_leaves(request->attempt->task, offer_buffer_of_leaf, request);
    }
    size_t chosen = 0;
    request->missing = 0;
    for (size_t index = 0; index < count; index++) {
        if (!operands[index].buffer) {
            request->missing += operand_bytes(&operands[index]);
        } else if (!operands_have(operands, index, operands[index].buffer)) {
            chosen += buffer_bytes(operands[index].buffer);
        }
    }
    return chosen + request->missing;
}

static bool is_misplaced(const leaf_replica *replica, const launch_operand *operand) {
    return operand && replica->buffer && replica->buffer != operand->buffer;
}

/* An entry has one replica on a GPU, so one in another buffer must go. */
static void evict_misplaced_replica(gears_gear *leaf, const gears_region *area, unsigned mode,
                                    void *user) {
    (void)mode;
    const reservation *request = user;
    const launch_operand *operand = operand_of(request->frame, leaf, area);
    ENTRY_EACH (entry, leaf, area) {
        leaf_replica *replica = replica_of(request, entry);
        if (!is_misplaced(replica, operand)) {
            continue;
        }
        replica->buffer->is_leaving = true;
        if (replica->buffer->holders > 0) {
            gears_attempt_await(request->attempt, &request->gpu->release_waiters);
        } else {
            gears_replica_evict(request->attempt, replica);
        }
    }
}

static size_t bytes_in_use(const reservation *request) {
    return counter_read(&request->gpu->counters.in_use);
}

/* ---- Making room. */

typedef struct {
    victim_survey survey;
    launch_frame *frame; /* of a launch that waits for its turn */
    size_t missing;      /* the bytes that such launches have no buffers for */
} look_ahead;

static void want_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    (void)mode;
    look_ahead *ahead = user;
    if (!operand_of(ahead->frame, leaf, area)) {
        return;
    }
    size_t gpu = ahead->survey.gpu->index;
    device_buffer *buffer = leaf->root->on_device->buffers[gpu].whole;
    ENTRY_EACH (entry, leaf, area) {
        if (entry->replicas[gpu].buffer) {
            buffer = entry->replicas[gpu].buffer;
            gears_survey_want(&ahead->survey, buffer);
        }
    }
    if (buffer) {
        gears_survey_want(&ahead->survey, buffer);
    } else {
        ahead->missing += area ? root_bytes(leaf->root, area) : gear_bytes(leaf);
    }
}

/* Chooses victims for the reserver, which lacks so many bytes, and for the launches behind it. */
static void choose_victims(look_ahead *ahead, size_t lacking) {
    device *gpu = ahead->survey.gpu;
    task_record *task = gpu->next_reservers.first;
    for (size_t count = 0; task && count < LAUNCHES_AHEAD; count++, task = task->link) {
        ahead->frame = launch_of(task);
        launch_visit_leaves(task, want_leaf, ahead);
    }
    size_t most = lesser(MOST_BYTES_AHEAD, gpu->budget / BUDGET_PER_BYTE_AHEAD);
    gears_survey_choose(&ahead->survey, lacking, lacking + lesser(ahead->missing, most));
}

/* Evicts so many bytes of buffers that no launch holds, and that this launch has not chosen. */
static void make_room(const reservation *request, size_t bytes) {
    device *gpu = request->gpu;
    GEARS_ASSERT(gpu->reserver == request->attempt->task);
    look_ahead ahead = {.survey = gears_survey_begin(gpu)};
    for (size_t index = 0; index < request->frame->operand_count; index++) {
        if (request->frame->operands[index].buffer) {
            gears_survey_protect(&ahead.survey, request->frame->operands[index].buffer);
        }
    }
    choose_victims(&ahead, bytes);
    gpu->lacks_victims = !gears_victims_evict(request->attempt, gpu, bytes);
    if (gpu->lacks_victims) {
        gears_attempt_await(request->attempt, &gpu->release_waiters);
    }
}

/* ---- Taking the buffers. */

/* While there is room to spare, a part gets a buffer for its whole root. Then the parts and the
 * whole share their copies, and there is one allocation. */
static int make_buffer(reservation *request, launch_operand *operand) {
    const gears_gear *root = &operand->gear->root->gear;
    const root_buffers *siblings = buffers_of(request, root);
    request->missing -= operand_bytes(operand);
    operand->buffer = siblings->whole;
    if (operand->buffer) {
        return GEARS_OK;
    }
    bool has_room = bytes_in_use(request) + request->missing + gear_bytes(root) <= request->room;
    gears_region region = siblings->count == 0 && has_room ? gear_region(root) : operand->region;
    int status = gears_buffer_make(request->gpu, root->root, &region, &operand->buffer);
    size_t asked = bytes_in_use(request) + root_bytes(root->root, &region);
    if (status != GEARS_ERROR_MEMORY || asked == 0) {
        return status;
    }
    /* Other programs have the rest of the GPU's memory. With room for less than was asked, the next
     * try evicts more. */
    request->frame->shortfall = request->gpu->budget - (asked - 1);
    return TRY_AGAIN;
}

static void place_leaf(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    (void)mode;
    reservation *request = user;
    const launch_operand *operand = operand_of(request->frame, leaf, area);
    if (!operand || request->status != GEARS_OK) {
        return;
    }
    if (!gears_entries_cover(request->attempt->engine, leaf, area)) {
        request->status = no_memory_for("the record of a gear's copies");
        return;
    }
    ENTRY_EACH (entry, leaf, area) {
        if (!replica_of(request, entry)->buffer) {
            gears_replica_place(replica_of(request, entry), operand->buffer);
        }
    }
}

static void release_buffers(launch_frame *frame) {
    for (launch_operand *operand = frame->operands;
         operand < frame->operands + frame->operand_count; operand++) {
        if (operand->buffer) {
            gears_buffer_let_go(operand->buffer);
            gears_buffer_free_if_unused(operand->buffer);
            operand->buffer = NULL;
        }
    }
}

static int take_buffers(reservation *request) {
    launch_frame *frame = request->frame;
    for (launch_operand *operand = frame->operands;
         operand < frame->operands + frame->operand_count; operand++) {
        if (!operand->buffer && request->status == GEARS_OK) {
            request->status = make_buffer(request, operand);
        }
        if (operand->buffer) {
            gears_buffer_hold(operand->buffer);
            buffer_note_user(operand->buffer, request->attempt->task);
        }
    }
    launch_visit_leaves(request->attempt->task, place_leaf, request);
    if (request->status != GEARS_OK) {
        release_buffers(frame);
    }
    return request->status;
}

/* ---- Reserving. */

static size_t bytes_needed(const launch_frame *frame) {
    size_t needed = 0;
    for (size_t index = 0; index < frame->operand_count; index++) {
        const gear_root *root = frame->operands[index].gear->root;
        bool is_borrowed_here =
            root->is_borrowed_on_device && root->lending_device == frame->gpu->index;
        needed += is_borrowed_here ? 0 : operand_bytes(&frame->operands[index]);
    }
    return needed;
}

int gears_reserve_check(const launch_frame *frame) {
    const device *gpu = frame->gpu;
    for (size_t index = 0; index < frame->operand_count; index++) {
        int status = gears_device_root_make(gpu->engine, frame->operands[index].gear->root);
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
static int prepare_room(reservation *request) {
    size_t needed = choose_buffers(request);
    if (needed > request->room) {
        request->takes_larger = false;
        needed = choose_buffers(request);
    }
    if (needed > request->room) {
        return REFUSE(GEARS_ERROR_MEMORY,
                      "its gears have %zu bytes, and GPU %zu has no memory for them", needed,
                      request->gpu->index);
    }
    launch_visit_leaves(request->attempt->task, evict_misplaced_replica, request);
    if (gears_attempt_wait_if_blocked(request->attempt)) {
        return RESERVE_WAITS;
    }
    size_t wanted = bytes_in_use(request) + request->missing;
    if (wanted > request->room) {
        make_room(request, wanted - request->room);
    }
    return gears_attempt_wait_if_blocked(request->attempt) ? RESERVE_WAITS : GEARS_OK;
}

/* For buffers that were chosen, and are not held. */
static void forget_choices(launch_frame *frame) {
    for (size_t index = 0; index < frame->operand_count; index++) {
        frame->operands[index].buffer = NULL;
    }
}

static int try_to_reserve(engine_attempt *attempt, launch_frame *frame) {
    reservation request = {.attempt = attempt,
                           .frame = frame,
                           .gpu = frame->gpu,
                           .room = frame->gpu->budget - frame->shortfall,
                           .takes_larger = true};
    int status = prepare_room(&request);
    if (status == GEARS_OK) {
        return take_buffers(&request);
    }
    forget_choices(frame);
    return status;
}

static void pass_turn(device *gpu, const task_record *task) {
    if (gpu->reserver == task) {
        gpu->lacks_victims = false;
        gpu->reserver = task_list_take(&gpu->next_reservers);
        if (gpu->reserver) {
            task_list_append(&gpu->engine->ready, gpu->reserver);
        }
    }
}

static void note_misplaced(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    (void)mode;
    reservation *request = user;
    const launch_operand *operand = operand_of(request->frame, leaf, area);
    ENTRY_EACH (entry, leaf, area) {
        request->is_misplaced |= is_misplaced(replica_of(request, entry), operand);
    }
}

/* Whether the launch has all its buffers, and may take them out of turn. If so, they are chosen. */
static bool may_pass_reserver(reservation *request) {
    if (request->gpu->lacks_victims) {
        return false;
    }
    choose_buffers(request);
    bool may_pass = true;
    for (size_t index = 0; may_pass && index < request->frame->operand_count; index++) {
        const device_buffer *buffer = request->frame->operands[index].buffer;
        may_pass = buffer && !buffer->is_leaving;
    }
    if (may_pass) {
        launch_visit_leaves(request->attempt->task, note_misplaced, request);
    }
    if (!may_pass || request->is_misplaced) {
        forget_choices(request->frame);
        return false;
    }
    return true;
}

static int pass_or_queue(engine_attempt *attempt, launch_frame *frame) {
    reservation request = {
        .attempt = attempt, .frame = frame, .gpu = frame->gpu, .takes_larger = true};
    if (may_pass_reserver(&request)) {
        return take_buffers(&request);
    }
    task_list_append(&frame->gpu->next_reservers, attempt->task);
    return RESERVE_WAITS;
}

/* A new reserver that may have to evict first lets the other ready launches pass or queue, so that
 * its choice of victims can take them into account. */
static int take_turn(engine_attempt *attempt, launch_frame *frame) {
    device *gpu = frame->gpu;
    bool is_new = gpu->reserver != attempt->task;
    gpu->reserver = attempt->task;
    if (is_new && gpu->engine->ready.first &&
        counter_read(&gpu->counters.in_use) + bytes_needed(frame) > gpu->budget) {
        task_list_append(&gpu->engine->ready, attempt->task);
        return RESERVE_WAITS;
    }
    int status = TRY_AGAIN;
    while (status == TRY_AGAIN) {
        status = try_to_reserve(attempt, frame);
    }
    if (status != RESERVE_WAITS) {
        pass_turn(gpu, attempt->task);
    }
    gears_victims_write_back(gpu);
    return status;
}

bool gears_reserve_takes_wholes(const task_record *task) {
    const launch_frame *frame = launch_of(task);
    for (size_t index = 0; index < frame->operand_count; index++) {
        if (!only_buffer_of(frame->operands[index].gear->root, frame->gpu)) {
            return false;
        }
    }
    const task_record *reserver = frame->gpu->reserver;
    return !reserver || (reserver != task && bytes_needed(frame) == 0);
}

/* Fast path: nothing need be made or evicted. */
static int take_whole_buffers(engine_attempt *attempt, launch_frame *frame) {
    for (size_t index = 0; index < frame->operand_count; index++) {
        launch_operand *operand = &frame->operands[index];
        operand->buffer = only_buffer_of(operand->gear->root, frame->gpu);
    }
    return take_buffers(&(reservation){.attempt = attempt, .frame = frame, .gpu = frame->gpu});
}

int gears_reserve(engine_attempt *attempt) {
    launch_frame *frame = launch_of(attempt->task);
    device *gpu = frame->gpu;
    if (gears_reserve_takes_wholes(attempt->task)) {
        return take_whole_buffers(attempt, frame);
    }
    int status = gears_reserve_check(frame);
    if (status != GEARS_OK) {
        return status;
    }
    bool is_out_of_turn = gpu->reserver && gpu->reserver != attempt->task;
    return is_out_of_turn ? pass_or_queue(attempt, frame) : take_turn(attempt, frame);
}

void gears_reserve_end(task_record *task) {
    launch_frame *frame = launch_of(task);
    release_buffers(frame);
    gears_engine_wake(frame->gpu->engine, &frame->gpu->release_waiters);
    pass_turn(frame->gpu, task);
}

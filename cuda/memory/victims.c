/* Surveying a GPU's buffers for victims. See victims.h. */
#include "cuda/memory/victims.h"

#include "cuda/memory/directory.h"

/* So that a survey's cost does not grow with the buffers or their parts. */
enum {
    MOST_PASSED_OVER = 64,
    MOST_LEAVES_ASKED = 8
};

bool gears_buffer_is_busy(const device_buffer *buffer) {
    for (unsigned index = 0; index < STREAM_COUNT; index++) {
        if (buffer->last_use[index] > buffer->gpu->streams[index].confirmed) {
            return true;
        }
    }
    return false;
}

static bool waits_for_loop(const device_buffer *buffer) {
    for (unsigned index = 0; index < COMPUTE_STREAMS; index++) {
        const device_stream *stream = &buffer->gpu->streams[index];
        if (stream_runs_loop(stream) && buffer->last_use[index] > stream->confirmed) {
            return true;
        }
    }
    return false;
}

victim_survey gears_survey_begin(device *gpu) {
    gpu->surveys++;
    return (victim_survey){.gpu = gpu};
}

void gears_survey_protect(victim_survey *survey, device_buffer *buffer) {
    buffer->last_survey = survey->gpu->surveys;
    gears_buffer_spare(buffer);
}

void gears_survey_want(victim_survey *survey, device_buffer *buffer) {
    bool is_known = buffer->last_survey == survey->gpu->surveys;
    if (is_known || buffer->holders > 0 || buffer->is_borrowed ||
        (buffer->is_victim && buffer->is_leaving) || waits_for_loop(buffer)) {
        return;
    }
    gears_survey_protect(survey, buffer);
    buffer->next_wanted = survey->wanted;
    survey->wanted = buffer;
}

static bool has_claims(gears_gear *leaf) {
    spin_take(&leaf->queue.lock);
    bool is_idle = dep_is_idle(&leaf->queue);
    spin_give(&leaf->queue.lock);
    return !is_idle;
}

/* A parent claims all its gears for as long as it runs, which says nothing of their next use. So
 * does a replay, but a recorded graph comes back to all of them. */
static bool is_declared(const device_buffer *buffer) {
    size_t asked = 0;
    LIST_EACH (link, &buffer->replicas) {
        if (!buffer->serves_outer_tasks || asked++ == MOST_LEAVES_ASKED) {
            break;
        }
        if (has_claims(CONTAINER_OF(link, leaf_replica, link)->entry->leaf)) {
            return true;
        }
    }
    return false;
}

static void make_victim(device_buffer *buffer) {
    GEARS_ASSERT(!buffer->is_victim && buffer->holders == 0);
    list_remove(&buffer->link);
    list_append(&buffer->gpu->victims, &buffer->link);
    buffer->is_victim = true;
    buffer->gpu->victim_bytes += buffer_bytes(buffer);
}

/* One walk along the GPU's buffers. */
typedef struct {
    bool is_newest_first;
    bool takes_busy;
    bool takes_declared;
} survey_pass;

static void take_pass(device *gpu, survey_pass pass, size_t bytes) {
    size_t passed_over = 0;
    list_link *link = pass.is_newest_first ? gpu->buffers.previous : gpu->buffers.next;
    while (link != &gpu->buffers && gpu->victim_bytes < bytes && passed_over < MOST_PASSED_OVER) {
        device_buffer *buffer = CONTAINER_OF(link, device_buffer, link);
        link = pass.is_newest_first ? link->previous : link->next;
        if (buffer->last_survey == gpu->surveys || waits_for_loop(buffer)) {
            continue;
        }
        if ((pass.takes_busy || !gears_buffer_is_busy(buffer)) &&
            (pass.takes_declared || !is_declared(buffer))) {
            make_victim(buffer);
        } else {
            passed_over++;
        }
    }
}

/* The buffers that are on neither list are held. */
static bool any_is_held(const device *gpu) {
    size_t listed = gpu->victim_bytes;
    LIST_EACH (link, &gpu->buffers) {
        listed += buffer_bytes(CONTAINER_OF(link, device_buffer, link));
    }
    return listed < counter_read(&gpu->counters.in_use);
}

static void take_from_loops(device *gpu, size_t bytes) {
    LIST_EACH (link, &gpu->buffers) {
        device_buffer *buffer = CONTAINER_OF(link, device_buffer, link);
        if (gpu->victim_bytes < bytes && buffer->last_survey != gpu->surveys) {
            make_victim(buffer);
        }
    }
}

void gears_survey_choose(victim_survey *survey, size_t needed, size_t desired) {
    static const survey_pass passes[] = {
        {.is_newest_first = false},
        {.is_newest_first = false, .takes_busy = true},
        {.is_newest_first = true, .takes_busy = true},
        {.is_newest_first = true, .takes_busy = true, .takes_declared = true}};
    GEARS_ASSERT(needed <= desired);
    for (size_t index = 0; index < sizeof passes / sizeof *passes; index++) {
        take_pass(survey->gpu, passes[index], desired);
    }
    for (device_buffer *buffer = survey->wanted; buffer && survey->gpu->victim_bytes < needed;
         buffer = buffer->next_wanted) {
        make_victim(buffer);
    }
    if (survey->gpu->victim_bytes < needed && !any_is_held(survey->gpu)) {
        take_from_loops(survey->gpu, needed);
    }
}

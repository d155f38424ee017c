#include "cuda/launch/evict.h"

void gears_replica_vacate(errand *step, replica *copy) {
    directory_entry *record = copy->record;
    bool is_only_copy = copy->is_valid && !record->source;
    if (gears_record_is_still(step, record) &&
        (!is_only_copy || gears_record_is_home(step, record)) &&
        gears_replica_is_idle(step, copy)) {
        gears_replica_drop(copy);
        gears_record_publish(step->engine, record);
    }
}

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

void gears_evict(errand *step, size_t bytes) {
    size_t lacking = evict_some(step, bytes, false);
    if (evict_some(step, lacking, true) > 0) {
        gears_errand_await(step, &launch_of(step->task)->gpu->release_waiters);
    }
}

/* Freeing victims, and downloading them beforehand. */
#include "cuda/copy/evict.h"

#include "cuda/copy/coherence.h"
#include "cuda/copy/transfer.h"
#include "cuda/memory/victims.h"

enum {
    MOST_REPLICAS_AHEAD = 256 /* a buffer may have any number, and each launch looks at them */
};

void gears_buffer_evict(engine_attempt *attempt, device_buffer *buffer) {
    GEARS_ASSERT(buffer->holders == 0 && !buffer->is_borrowed);
    buffer->is_leaving = true;
    buffer->holders++; /* so that it outlives its last replica */
    LIST_EACH (link, &buffer->replicas) {
        gears_replica_evict(attempt, CONTAINER_OF(link, leaf_replica, link));
    }
    buffer->holders--;
    if (list_is_empty(&buffer->replicas)) {
        counter_add(&buffer->gpu->counters.evictions, 1);
        gears_buffer_free(buffer);
    }
}

/* Evicts either the busy victims or the idle ones. Returns the bytes that are still lacking. */
static size_t evict_some(engine_attempt *attempt, device *gpu, size_t lacking, bool busy_ones) {
    LIST_EACH (link, &gpu->victims) {
        device_buffer *victim = CONTAINER_OF(link, device_buffer, link);
        if (lacking == 0) {
            break;
        }
        if (gears_buffer_is_busy(victim) == busy_ones) {
            lacking -= lesser(buffer_bytes(victim), lacking);
            gears_buffer_evict(attempt, victim);
        }
    }
    return lacking;
}

bool gears_victims_evict(engine_attempt *attempt, device *gpu, size_t bytes) {
    return evict_some(attempt, gpu, evict_some(attempt, gpu, bytes, false), true) == 0;
}

static bool can_write_back(const leaf_replica *replica) {
    const directory_entry *entry = replica->entry;
    const device_stream *writer = &replica->buffer->gpu->streams[stream_of(replica->last_write)];
    return replica->is_valid && !entry->host_is_valid && !entry->source && !entry->transfer &&
           replica->last_write <= writer->confirmed;
}

void gears_victims_write_back(device *gpu) {
    engine_attempt of_no_task = {.engine = gpu->engine};
    size_t count = 0;
    LIST_EACH (victim_link, &gpu->victims) {
        LIST_EACH (link, &CONTAINER_OF(victim_link, device_buffer, link)->replicas) {
            leaf_replica *replica = CONTAINER_OF(link, leaf_replica, link);
            if (count++ >= MOST_REPLICAS_AHEAD || gpu->fault) {
                break;
            }
            if (can_write_back(replica)) {
                gears_transfer_add(&of_no_task, replica, &gpu->streams[DOWNLOAD_STREAM], TO_HOST);
            }
        }
    }
    gears_transfer_start(&of_no_task);
}

/* Making partitions, and their owners, references and ends: see partition.h. */
#include "task/data/partition.h"

#include "allocator/memory.h"
#include "task/data/domain.h"

#include <stdlib.h>

partition *gears_partition_make(size_t down, size_t across) {
    size_t parts_end = sizeof(partition) + down * across * sizeof(gears_gear);
    partition *made = gears_memory_zeroed(1, parts_end + (down + across + 2) * sizeof(size_t));
    if (made) {
        atomic_init(&made->references, 1);
        made->down = down;
        made->across = across;
        made->rows = (size_t *)(void *)((char *)made + parts_end);
        made->columns = made->rows + down + 1;
    }
    return made;
}

static gears_region region_of_part(const partition *split, size_t index) {
    const size_t *row = &split->rows[index / split->across];
    const size_t *column = &split->columns[index % split->across];
    return (gears_region){row[0], column[0], row[1] - row[0], column[1] - column[0]};
}

void gears_partition_shape(partition *made, gears_gear *whole, const void *domain) {
    for (size_t index = 0; index < partition_count(made); index++) {
        gears_gear *part = &made->parts[index];
        gears_region region = region_of_part(made, index);
        part->data = whole->data;
        part->data.array = root_array(whole->root, &region);
        part->row = region.row;
        part->column = region.column;
        part->whole = whole;
        part->root = whole->root;
        part->domain = domain;
        part->partition = made;
        part->queue.gear = part;
        part->queue.next_part = index + 1 < partition_count(made) ? &part[1].queue : NULL;
    }
}

void gears_partition_hand_over(partition *made, gears_scope *scope) {
    gear_root *root = made->parts->root;
    bool is_roots = root->gear.domain == made->parts->domain;
    spin_take(&root->partitions_lock);
    list_append(is_roots ? &root->partitions : &task_of_scope(scope)->domain->partitions,
                &made->link);
    spin_give(&root->partitions_lock);
}

void gears_partition_kill(partition *killed, list_link *ending) {
    gear_root *root = killed->parts->root;
    atomic_store_explicit(&killed->is_dead, true, memory_order_relaxed);
    root_retain(root);
    spin_take(&root->partitions_lock);
    list_remove(&killed->link);
    spin_give(&root->partitions_lock);
    list_append(ending, &killed->link);
}

/* The release puts this thread's use of the gears before the acquire of whoever frees them. */
static void release_partition(partition *released) {
    if (atomic_fetch_sub_explicit(&released->references, 1, memory_order_acq_rel) != 1) {
        return;
    }
    for (size_t index = 0; index < partition_count(released); index++) {
        gears_gear_clear(&released->parts[index]);
    }
    free(released);
}

void gears_partitions_release(list_link *owned) {
    LIST_EACH (link, owned) {
        release_partition(CONTAINER_OF(link, partition, link));
    }
}

/* Relaxed: the caller reached the gear through a reference. */
void gears_gear_retain(gears_gear *gear) {
    root_retain(gear->root);
    if (gear->partition) {
        atomic_fetch_add_explicit(&gear->partition->references, 1, memory_order_relaxed);
    }
}

void gears_gear_release(gears_gear *gear) {
    gear_root *root = gear->root;
    if (gear->partition) {
        release_partition(gear->partition);
    }
    gears_root_release(root);
}

void gears_partitions_sweep(gears_runtime *runtime) {
    pthread_mutex_lock(&runtime->gears.lock);
    if (atomic_fetch_add_explicit(&runtime->gears.partition_readers, 0, memory_order_acq_rel) ==
        0) {
        LIST_EACH (link, &runtime->gears.ended_partitions) {
            list_remove(link);
            gears_gear_release(CONTAINER_OF(link, partition, link)->parts);
        }
    }
    pthread_mutex_unlock(&runtime->gears.lock);
}

void gears_partitions_end(gears_runtime *runtime, list_link *ending) {
    pthread_mutex_lock(&runtime->gears.lock);
    LIST_EACH (link, ending) {
        list_remove(link);
        list_append(&runtime->gears.ended_partitions, link);
    }
    pthread_mutex_unlock(&runtime->gears.lock);
    gears_partitions_sweep(runtime);
}

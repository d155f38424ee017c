/* Keeping the hash tables of the registry of acquisitions. See wait/holders.h.
 *
 * `by_thread` has one acquisition for each holder, so its count is the number of holders. The
 * holder's other acquisitions are in a ring with that one, and the next takes its place when it is
 * released. */
#include "task/wait/holders.h"

acquisition *gears_registry_find(hash_table *table, const gears_gear *gear, uint64_t second_key) {
    hash_entry *entry = gears_hash_table_find_pair(table, (uintptr_t)gear, second_key);
    return entry ? CONTAINER_OF(entry, acquisition, by_gear) : NULL;
}

static void add_by_gear(hash_table *table, task_record *task, uint64_t second_key) {
    hash_entry *entry = &acquisition_of(task)->by_gear;
    *entry = (hash_entry){.key = (uintptr_t)acquired_gear(task), .second_key = second_key};
    gears_hash_table_add(table, entry);
}

static acquisition *find_by_thread(acquisition_registry *registry, pthread_t thread) {
    hash_entry *entry = gears_hash_table_find(&registry->by_thread, (uintptr_t)thread);
    return entry ? CONTAINER_OF(entry, acquisition, by_thread) : NULL;
}

static void add_by_thread(acquisition_registry *registry, acquisition *held) {
    held->by_thread = (hash_entry){.key = (uintptr_t)held->thread};
    gears_hash_table_add(&registry->by_thread, &held->by_thread);
}

bool gears_thread_holds_a_gear(gears_runtime *runtime) {
    return acquisition_holders(&runtime->wait.acquisitions) > 0 &&
           find_by_thread(&runtime->wait.acquisitions, pthread_self());
}

void gears_registry_add_held(task_record *task) {
    acquisition_registry *registry = &task_runtime(task)->wait.acquisitions;
    acquisition *held = acquisition_of(task);
    list_append(&registry->held, &held->link);
    add_by_gear(&registry->by_gear, task, (uintptr_t)held->thread);
    acquisition *other = find_by_thread(registry, held->thread);
    if (other) {
        list_append(&other->same_thread, &held->same_thread);
    } else {
        list_init(&held->same_thread);
        add_by_thread(registry, held);
    }
}

void gears_registry_remove_held(task_record *task) {
    acquisition_registry *registry = &task_runtime(task)->wait.acquisitions;
    acquisition *held = acquisition_of(task);
    list_remove(&held->link);
    gears_hash_table_remove(&registry->by_gear, &held->by_gear);
    if (find_by_thread(registry, held->thread) == held) {
        gears_hash_table_remove(&registry->by_thread, &held->by_thread);
        if (!list_is_empty(&held->same_thread)) {
            add_by_thread(registry, CONTAINER_OF(held->same_thread.next, acquisition, same_thread));
        }
    }
    list_remove(&held->same_thread);
}

void gears_registry_add_abandoned(task_record *task) {
    hash_table *abandoned = &task_runtime(task)->wait.acquisitions.abandoned;
    acquisition *earlier =
        gears_registry_find(abandoned, acquired_gear(task), acquisition_of(task)->mode);
    if (earlier) {
        gears_hash_table_remove(abandoned, &earlier->by_gear);
    }
    add_by_gear(abandoned, task, acquisition_of(task)->mode);
}

void gears_registry_remove_abandoned(task_record *task) {
    hash_table *abandoned = &task_runtime(task)->wait.acquisitions.abandoned;
    acquisition *held = acquisition_of(task);
    if (gears_registry_find(abandoned, acquired_gear(task), held->mode) == held) {
        gears_hash_table_remove(abandoned, &held->by_gear);
    }
}

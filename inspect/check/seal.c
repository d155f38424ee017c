/* The hashes of gears that must not change. */
#include "inspect/check/check.h"

#include "base/hash.h"

enum {
    COST_OF_A_SEAL = 256 /* bytes that take as long to hash as it does to reach a gear */
};

/* Of a tree or a queue, it is only the pointer. */
static uint64_t hash_of(const gears_gear *gear) {
    if (!data_has_memory(&gear->data)) {
        return gears_hash_bytes(0, &gear->data.array, sizeof gear->data.array);
    }
    gears_array shape = gears_data_shape(&gear->data);
    if (!array_has_gaps(&shape)) {
        return gears_hash_bytes(0, shape.pointer, array_bytes(&shape));
    }
    uint64_t hash = 0;
    for (size_t row = 0; row < shape.rows; row++) {
        const char *start = (const char *)shape.pointer + row * shape.stride * shape.element_size;
        hash = gears_hash_bytes(hash, start, shape.columns * shape.element_size);
    }
    return hash;
}

static bool is_sealed(const gear_note *note) {
    return !list_is_empty(&note->seal.link);
}

/* While it is on a device, a download may be writing the memory. When a runtime is destroyed, what
 * was left borrowed is often gone. */
static bool can_be_hashed(gear_note *note) {
    const gear_root *root = note->gear->root;
    return gear_residency(note->gear) != ON_DEVICE &&
           !(root->is_borrowed && scope_is_cancelled(&root->runtime->system_scope->scope));
}

static void renew(const checker *check, gear_seal *seal, uint64_t hash) {
    seal->hash = hash;
    seal->intact_at = check->clock;
    seal->reader = seal->readers > 0 ? seal->reader : NULL;
}

static void compare(checker *check, gear_note *note) {
    if (!can_be_hashed(note)) {
        return;
    }
    uint64_t hash = hash_of(note->gear);
    if (hash != note->seal.hash) {
        gears_finding_on_host(check, note);
    }
    renew(check, &note->seal, hash);
}

void gears_seal_lift(checker *check, gear_note *note) {
    if (!is_sealed(note)) {
        return;
    }
    compare(check, note);
    list_remove(&note->seal.link);
    check->sweep_cost -= gear_bytes(note->gear) + COST_OF_A_SEAL;
}

void gears_seal_settle(checker *check, gear_note *note) {
    bool is_runtimes = note->gear->domain == check->tools->runtime;
    bool must_stay = note->seal.readers > 0 || (is_runtimes && note->seal.writers == 0);
    if (!must_stay) {
        gears_seal_lift(check, note);
    } else if (!is_sealed(note) && can_be_hashed(note)) {
        renew(check, &note->seal, hash_of(note->gear));
        list_append(&check->seals, &note->seal.link);
        check->sweep_cost += gear_bytes(note->gear) + COST_OF_A_SEAL;
    }
}

/* Every use of a whole comes before the first of its parts. */
void gears_seal_pass_down(checker *check, gears_gear *part) {
    gears_gear *whole = part->whole;
    if (!whole || part->domain != check->tools->runtime) {
        return;
    }
    gears_seal_pass_down(check, whole);
    gear_note *above = known_gear_note(whole);
    if (!above || !is_sealed(above)) {
        return;
    }
    gears_seal_lift(check, above);
    for (dep_queue *queue = dep_first_part(&whole->queue); queue; queue = queue->next_part) {
        gear_note *note = gears_gear_note(queue->gear);
        if (note) {
            gears_seal_settle(check, note);
        }
    }
}

void gears_seal_sweep(checker *check) {
    LIST_EACH (link, &check->seals) {
        compare(check, CONTAINER_OF(link, gear_note, seal.link));
    }
    check->swept_at = check->clock;
}

/* Letters and parcels. No result of MPI's is checked: an error on our communicator is fatal, and a
 * type that could not be made is such an error where it is used. */
#include "mpi/post.h"

#include "task/data/gear.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* ---- An array's bytes as one message. The two ends may have different gaps between their rows. */

typedef struct {
    int count;
    MPI_Datatype type;
} message_layout;

enum {
    BLOCK = 1 << 30
};

/* MPI counts in ints. So this is some blocks of `count` items, `pitch` bytes apart, and the rest.
 */
static MPI_Datatype repeated(MPI_Datatype item, size_t count, size_t pitch) {
    MPI_Datatype block = MPI_DATATYPE_NULL;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    if (count <= BLOCK) {
        MPI_Type_create_hvector((int)count, 1, (MPI_Aint)pitch, item, &whole);
        return whole;
    }
    MPI_Type_create_hvector(BLOCK, 1, (MPI_Aint)pitch, item, &block);
    MPI_Type_create_hvector((int)(count / BLOCK), 1, (MPI_Aint)(pitch * BLOCK), block, &parts[0]);
    MPI_Type_create_hvector((int)(count % BLOCK), 1, (MPI_Aint)pitch, item, &parts[1]);
    MPI_Aint starts[] = {0, (MPI_Aint)(count / BLOCK * BLOCK * pitch)};
    MPI_Type_create_struct(2, (int[]){1, 1}, starts, parts, &whole);
    MPI_Type_free(&block);
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&parts[1]);
    return whole;
}

/* With the lock on MPI. A layout may be freed while a message uses it. */
static message_layout layout_make(const gears_array *array) {
    bool has_gaps = array_has_gaps(array);
    if (!has_gaps && array_bytes(array) <= INT_MAX) {
        return (message_layout){(int)array_bytes(array), MPI_BYTE};
    }
    size_t width = has_gaps ? array->columns * array->element_size : array_bytes(array);
    MPI_Datatype type = repeated(MPI_BYTE, width, 1);
    if (has_gaps) {
        MPI_Datatype row = type;
        type = repeated(row, array->rows, array->stride * array->element_size);
        MPI_Type_free(&row);
    }
    MPI_Type_commit(&type);
    return (message_layout){1, type};
}

static void layout_free(message_layout layout) {
    if (layout.type != MPI_BYTE) {
        MPI_Type_free(&layout.type);
    }
}

void gears_layout_pack(const gears_array *array, char *body) {
    size_t width = array->columns * array->element_size;
    for (size_t row = 0; width > 0 && row < array->rows; row++) {
        const char *start = (char *)array->pointer + row * array->stride * array->element_size;
        memcpy(body + row * width, start, width);
    }
}

static void layout_unpack(const gears_array *array, const char *body) {
    size_t width = array->columns * array->element_size;
    for (size_t row = 0; width > 0 && row < array->rows; row++) {
        char *start = (char *)array->pointer + row * array->stride * array->element_size;
        memcpy(start, body + row * width, width);
    }
}

/* ---- Parcels. */

enum {
    LETTER_TAG,
    GEAR_TAG
};

_Static_assert(sizeof(parcel) == offsetof(parcel, head) + sizeof(letter), "the body follows");

/* A courier's parcel is itself a member of its frame. memcpy is checked against the whole
 * allocation, whereas snprintf and strcpy are checked against the nearest member. */
void gears_parcel_fail(parcel *item, int status, const char *text) {
    size_t length = strnlen(text, LEAST_ROOM - 1);
    char *body = memcpy(parcel_body(item), text, length);
    body[length] = '\0';
    item->head.kind = LETTER_FAILURE;
    item->head.status = (int16_t)status;
    item->head.size = (uint32_t)length + 1;
}

static void finish(post *office, parcel *item) {
    office->open_count--;
    if (item->kind == PARCEL_EARLY) {
        free(item);
    } else if (item->kind == PARCEL_ROUND) {
        pthread_mutex_lock(&office->tray_lock);
        item->is_done = true;
        pthread_cond_broadcast(&office->has_news);
        pthread_mutex_unlock(&office->tray_lock);
    } else {
        gears_resume(item->token, NULL);
    }
}

/* ---- Shelves. */

static void shelve(post *office, parcel *item) {
    parcel **shelf = &office->shelves[item->head.id % SHELVES];
    item->next = *shelf;
    *shelf = item;
}

/* Returns NULL if there is none. */
static parcel *unshelve(post *office, uint64_t id) {
    parcel **place = &office->shelves[id % SHELVES];
    while (*place && (*place)->head.id != id) {
        place = &(*place)->next;
    }
    parcel *found = *place;
    if (found) {
        *place = found->next;
    }
    return found;
}

/* ---- Sending. */

static bool is_large(const parcel *item) {
    return item->kind != PARCEL_ROUND && item->head.kind == LETTER_YES;
}

static void set_in_flight(post *office, parcel *item) {
    item->next = office->in_flight;
    office->in_flight = item;
    office->large_count += is_large(item);
}

static void send_letter(const post *office, parcel *item, letter_kind kind) {
    item->head.kind = (uint16_t)kind;
    MPI_Isend(&item->head, (int)(sizeof item->head + item->head.size), MPI_BYTE, item->peer,
              LETTER_TAG, office->communicator, &item->request);
}

/* For a letter that is answered. The answer shows that it has arrived, and its memory is free. */
static void send_question(const post *office, parcel *item, letter_kind kind) {
    send_letter(office, item, kind);
    MPI_Request_free(&item->request);
}

static void finish_when_sent(post *office, parcel *item) {
    int is_sent = 0;
    MPI_Test(&item->request, &is_sent, MPI_STATUS_IGNORE);
    if (is_sent) {
        finish(office, item);
    } else {
        set_in_flight(office, item);
    }
}

static void begin_send(post *office, parcel *item) {
    office->letters_sent[item->peer]++;
    if (item->head.kind == LETTER_OFFER) {
        send_question(office, item, LETTER_OFFER);
        shelve(office, item);
    } else {
        send_letter(office, item, item->head.kind);
        finish_when_sent(office, item);
    }
}

static void move_gear(post *office, parcel *item) {
    message_layout layout = layout_make(&item->array);
    if (item->kind == PARCEL_TO_SEND) {
        MPI_Isend(item->array.pointer, layout.count, layout.type, item->peer, GEAR_TAG,
                  office->communicator, &item->request);
    } else {
        MPI_Irecv(item->array.pointer, layout.count, layout.type, item->peer, GEAR_TAG,
                  office->communicator, &item->request);
    }
    layout_free(layout);
}

static void take_answer(post *office, const letter *answer) {
    parcel *item = unshelve(office, answer->id);
    item->head.kind = answer->kind;
    if (answer->kind == LETTER_YES) {
        move_gear(office, item);
        set_in_flight(office, item);
    } else {
        finish(office, item);
    }
}

/* ---- Receiving. */

static void deliver(post *office, parcel *item, const letter *arrived, const char *body) {
    if (arrived->kind == LETTER_OFFER) {
        move_gear(office, item);
        MPI_Request receiving = item->request;
        send_question(office, item, LETTER_YES);
        item->request = receiving;
        set_in_flight(office, item);
        return;
    }
    if (arrived->kind == LETTER_FAILURE) {
        gears_parcel_fail(item, arrived->status, body);
    } else {
        layout_unpack(&item->array, body);
    }
    finish(office, item);
}

static void turn_away(post *office, parcel *early) {
    if (early->head.kind != LETTER_OFFER) {
        free(early);
        return;
    }
    office->open_count++;
    send_letter(office, early, LETTER_NO);
    finish_when_sent(office, early);
}

static void fail_receive(post *office, parcel *item) {
    gears_parcel_fail(item, office->stop_status, office->stop_text);
    finish(office, item);
}

static void begin_receive(post *office, parcel *item) {
    parcel *early = unshelve(office, item->head.id);
    if (early) {
        deliver(office, item, &early->head, parcel_body(early));
        free(early);
    } else if (office->stop_status != GEARS_OK) {
        fail_receive(office, item);
    } else {
        shelve(office, item);
    }
}

void gears_post_begin(post *office, parcel *item) {
    office->open_count++;
    if (item->kind == PARCEL_TO_SEND) {
        begin_send(office, item);
    } else if (item->kind == PARCEL_TO_RECEIVE) {
        begin_receive(office, item);
    } else {
        set_in_flight(office, item);
    }
}

/* Returns false if there is no memory to keep it. It then stays in the inbox until there is, or
 * until its receiver comes. */
static bool take_letter(post *office) {
    const letter *arrived = &office->inbox.head;
    parcel *item = unshelve(office, arrived->id);
    if (item) {
        deliver(office, item, arrived, office->inbox.body);
        return true;
    }
    parcel *early = malloc(sizeof *early + arrived->size);
    if (!early) {
        return false;
    }
    *early = (parcel){.kind = PARCEL_EARLY, .peer = office->inbox_source, .head = *arrived};
    memcpy(parcel_body(early), office->inbox.body, arrived->size);
    if (office->stop_status == GEARS_OK) {
        shelve(office, early);
    } else {
        turn_away(office, early);
    }
    return true;
}

void gears_post_listen(post *office) {
    office->is_inbox_full = false;
    MPI_Irecv(&office->inbox, sizeof office->inbox, MPI_BYTE, MPI_ANY_SOURCE, LETTER_TAG,
              office->communicator, &office->inbox_request);
}

static bool empty_inbox(post *office) {
    if (!office->is_inbox_full) {
        int has_come = 0;
        MPI_Status envelope;
        MPI_Test(&office->inbox_request, &has_come, &envelope);
        if (!has_come) {
            return false;
        }
        office->is_inbox_full = true;
        office->inbox_source = envelope.MPI_SOURCE;
    }
    letter *arrived = &office->inbox.head;
    if (arrived->kind == LETTER_YES || arrived->kind == LETTER_NO) {
        take_answer(office, arrived);
    } else if (take_letter(office)) {
        office->letters_received++;
    } else {
        return false;
    }
    gears_post_listen(office);
    return true;
}

bool gears_post_poll(post *office) {
    bool has_moved = false;
    while (empty_inbox(office)) {
        has_moved = true;
    }
    for (parcel **place = &office->in_flight; *place;) {
        parcel *item = *place;
        int is_over = 0;
        MPI_Test(&item->request, &is_over, MPI_STATUS_IGNORE);
        if (!is_over) {
            place = &item->next;
            continue;
        }
        *place = item->next;
        office->large_count -= is_large(item);
        finish(office, item);
        has_moved = true;
    }
    return has_moved;
}

/* Our own offers stay: each is answered, since every rank stops. */
void gears_post_stop(post *office, int status, const char *text) {
    office->stop_status = status;
    office->stop_text = text;
    for (size_t index = 0; index < SHELVES; index++) {
        parcel *rest = office->shelves[index];
        office->shelves[index] = NULL;
        while (rest) {
            parcel *item = rest;
            rest = item->next;
            if (item->kind == PARCEL_TO_SEND) {
                shelve(office, item);
            } else if (item->kind == PARCEL_EARLY) {
                turn_away(office, item);
            } else {
                fail_receive(office, item);
            }
        }
    }
}

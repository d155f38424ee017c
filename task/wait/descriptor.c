/* Opening, signalling and clearing a scope's descriptor: see descriptor.h. The system calls are
 * made under the wait lock, so none may be a point of cancellation. */
#include "task/wait/descriptor.h"

#include "base/error.h"
#include "task/timer/timer.h"
#include "task/wait/throttle.h"
#include "task/wait/waiter.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void set_signalled(scope_descriptor *descriptor, bool is_signalled) {
    if (descriptor->is_signalled == is_signalled) {
        return;
    }
    descriptor->is_signalled = is_signalled;
    int cancel_state = thread_disable_cancel();
    if (is_signalled) {
        eventfd_write(descriptor->number, 1);
    } else {
        eventfd_read(descriptor->number, &(eventfd_t){0});
    }
    thread_restore_cancel(cancel_state);
}

static void invite_retry(timer_entry *timer) {
    scope_descriptor *descriptor = CONTAINER_OF(timer, scope_descriptor, retry);
    descriptor->wants_room = false;
    set_signalled(descriptor, true);
}

/* `wake_below` stays above 0 even while the scope is empty, so a submission need not set it. */
void gears_descriptor_update(outer_scope *outer) {
    scope_descriptor *descriptor = &outer->descriptor;
    if (!outer_has_descriptor(outer)) {
        return;
    }
    if (atomic_load(&outer->wake_below) == 0) {
        atomic_store(&outer->wake_below, 1);
    }
    bool has_outcome =
        scope_pending(outer) == 0 && atomic_load(&outer->finished) != descriptor->reported;
    if (has_outcome) {
        set_signalled(descriptor, true);
    }
    if (descriptor->wants_room && gears_scope_has_room(outer)) {
        timer_stop(outer->runtime, &descriptor->retry);
        invite_retry(&descriptor->retry);
    }
}

void gears_descriptor_ask_for_room(outer_scope *outer, int64_t retry_ns) {
    scope_descriptor *descriptor = &outer->descriptor;
    if (outer_has_descriptor(outer)) {
        descriptor->wants_room = true;
        timer_stop(outer->runtime, &descriptor->retry);
        descriptor->retry = (timer_entry){.due_ns = retry_ns, .expire = invite_retry};
        gears_timer_start(outer->runtime, &descriptor->retry);
        gears_descriptor_update(outer);
    }
}

/* A wait that timed out has reported nothing, so a stall that it passed over is signalled again. */
void gears_descriptor_waited(outer_scope *outer, int status) {
    if (!outer_has_descriptor(outer)) {
        return;
    }
    set_signalled(&outer->descriptor,
                  status == GEARS_ERROR_TIMEOUT && gears_is_stalled(outer->runtime));
    gears_descriptor_update(outer);
}

void gears_descriptor_note_use(outer_scope *outer) {
    if (outer_has_descriptor(outer) && list_is_empty(&outer->descriptor.link)) {
        list_append(&outer->runtime->wait.used_descriptors, &outer->descriptor.link);
    }
}

void gears_descriptors_signal_stall(gears_runtime *runtime) {
    LIST_EACH (link, &runtime->wait.used_descriptors) {
        outer_scope *outer = CONTAINER_OF(link, outer_scope, descriptor.link);
        if (scope_pending(outer) > 0) {
            set_signalled(&outer->descriptor, true);
        } else {
            list_remove(link);
        }
    }
}

void gears_descriptor_close(outer_scope *outer) {
    if (!outer_has_descriptor(outer)) {
        return;
    }
    int cancel_state = thread_disable_cancel();
    close(outer->descriptor.number);
    thread_restore_cancel(cancel_state);
    timer_stop(outer->runtime, &outer->descriptor.retry);
    list_remove(&outer->descriptor.link);
    outer->runtime->wait.descriptor_count--;
    atomic_store(&outer->has_descriptor, false);
}

static int open_descriptor(outer_scope *outer) {
    outer->descriptor = (scope_descriptor){.number = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (outer->descriptor.number < 0) {
        return gears_refuse_for_errno("the scope got no descriptor");
    }
    list_init(&outer->descriptor.link);
    outer->runtime->wait.descriptor_count++;
    atomic_store(&outer->has_descriptor, true);
    return GEARS_OK;
}

int gears_scope_descriptor(gears_scope *scope, int *descriptor) {
    if (!descriptor) {
        return refuse_null("the place for the descriptor");
    }
    *descriptor = -1;
    int status = gears_outer_check(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    outer_scope *outer = scope->outer;
    wait_lock(outer->runtime);
    status = outer_has_descriptor(outer) ? GEARS_OK : open_descriptor(outer);
    if (status == GEARS_OK) {
        *descriptor = outer->descriptor.number;
        outer->descriptor.reported = UINT64_MAX; /* so an empty scope has an outcome too */
        gears_descriptor_update(outer);
        gears_descriptor_note_use(outer);
        gears_look_for_stall(outer->runtime);
    }
    wait_unlock(outer->runtime);
    return status;
}

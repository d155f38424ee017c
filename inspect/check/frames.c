/* Finding a transition between segments whose frames have unrelated types.
 *
 * C keeps no types at run time. GEARS_CODE notes a type's spelling, size and alignment, and no
 * more. One type *extends* another if it starts with it, so a segment may go on to any whose type
 * is smaller, and back. That leaves two cases, for a segment whose type fills the frame:
 *
 *   - the next type is more strictly aligned than any that the task has had, so it cannot lie
 *     in the frame;
 *   - the next type is as large and as aligned, and spelt differently. That is only a
 *     suspicion, since it may be a typedef of this one. */
#include "inspect/check/check.h"

/* NULL for a descriptor that was filled in by hand, or changed; and for a type of single bytes,
 * such as gears_no_frame or a buffer. */
static const gears_frame_type_ *type_of(const gears_code *code) {
    const gears_frame_type_ *type = code->reserved[0];
    return type && type->size == code->frame_size && type->alignment > 1 ? type : NULL;
}

void gears_check_transition(checker *check, const gears_code *from, uintptr_t frame,
                            const gears_context *context) {
    const gears_code *to = gears_current_code(context);
    const gears_frame_type_ *own = type_of(from);
    const gears_frame_type_ *next = type_of(to);
    context_note *note = note_of(context);
    note->alignment = greater(note->alignment, own ? own->alignment : 0);
    if (!own || !next || (uintptr_t)context->frame != frame || own->size != context->frame_size) {
        return;
    }
    bool is_certain = next->alignment > note->alignment;
    bool is_alike = next->size == own->size && next->alignment == own->alignment;
    if (is_certain || (is_alike && strcmp(next->text, own->text) != 0)) {
        pthread_mutex_lock(&check->lock);
        gears_finding_in_frames(check, from, to, is_certain);
        pthread_mutex_unlock(&check->lock);
    }
}

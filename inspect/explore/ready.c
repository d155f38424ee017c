#include "inspect/explore/ready.h"

void gears_ready_push(ready_task *heap, size_t count, ready_task added) {
    size_t place = count;
    while (place > 0 && heap[(place - 1) / 2].priority < added.priority) {
        heap[place] = heap[(place - 1) / 2];
        place = (place - 1) / 2;
    }
    heap[place] = added;
}

void gears_ready_pop(ready_task *heap, size_t count) {
    size_t last = count - 1;
    ready_task highest = heap[0];
    ready_task sinking = heap[last];
    size_t place = 0;
    while (2 * place + 1 < last) {
        size_t child = 2 * place + 1;
        child += child + 1 < last && heap[child + 1].priority > heap[child].priority;
        if (heap[child].priority <= sinking.priority) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = sinking;
    heap[last] = highest;
}

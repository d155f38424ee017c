#include "cpu/plain.h"

#include "cpu/bodies.h"

void plain_independent(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        independent_body(index);
    }
}

void plain_chain(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        chain_body(&cells[0], index);
    }
}

void plain_readers(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        if (index % (job->size + 1) == 0) {
            chain_body(&cells[0], index);
        } else {
            reader_body(&cells[0], index);
        }
    }
}

void plain_stencil(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        stencil_task(index);
    }
}

uint64_t plain_search(uint64_t first, uint64_t count) {
    uint64_t nodes = count;
    for (uint64_t index = 0; index < count; index++) {
        search_children children = search_body(first + index);
        nodes += plain_search(children.first, children.count);
    }
    return nodes;
}

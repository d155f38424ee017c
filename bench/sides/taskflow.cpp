/* The workloads on Taskflow 4: task groups, asynchronous tasks and static graphs. */
#include "sides/edges.h"

#include <taskflow/taskflow.hpp>

namespace {

std::optional<tf::Executor> executor;

class StaticGraph {
  public:
    using Node = tf::Task;

    template <typename Body>
    Node add(Body body) {
        return taskflow.emplace(body);
    }

    static void link(Node before, const Node &after) {
        before.precede(after);
    }

    /* Taskflow finds the sources itself. */
    static void start_at(const Node & /*node*/) {
    }

    void run() {
        executor->run(taskflow).wait();
    }

  private:
    tf::Taskflow taskflow;
};

using edges = Edges<StaticGraph>;

void start(size_t workers) {
    executor.emplace(workers);
}

void stop() {
    executor.reset();
    edges::destroy(nullptr);
}

uint64_t fib(uint64_t n) {
    if (n < 2) {
        return n;
    }
    std::array<uint64_t, 2> results{};
    tf::TaskGroup group = executor->task_group();
    group.silent_async([&results, n] { results[0] = fib(n - 1); });
    group.silent_async([&results, n] { results[1] = fib(n - 2); });
    group.corun();
    return results[0] + results[1];
}

/* Only a worker may make a task group. */
void run_fib(const bench_job *job) {
    tally(executor->async([job] { return fib(job->size); }).get());
}

void search_below(search_children children) {
    if (children.count == 0) {
        return;
    }
    tf::TaskGroup group = executor->task_group();
    for (uint64_t index = 0; index < children.count; index++) {
        group.silent_async([node = children.first + index] { search_below(search_body(node)); });
    }
    group.corun();
}

void run_search(const bench_job *job) {
    executor->async([job] { search_below({job->seed, job->search_roots}); }).get();
}

void run_independent(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        executor->silent_async([index] { independent_body(index); });
    }
    executor->wait_for_all();
}

const bench_method methods[] = {{"fib", nullptr, run_fib, nullptr},
                                {"independent", nullptr, run_independent, nullptr},
                                {"search", nullptr, run_search, nullptr},
                                METHODS_WITH_EDGES(edges),
                                {}};

} // namespace

const bench_side side = {"gears-bench-taskflow", start, stop, methods};

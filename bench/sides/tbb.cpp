/* The workloads on oneTBB: task groups, the flow graph, parallel_for and concurrent_queue. */
#include "sides/edges.h"
#include "twice/body.h"

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>

#include <deque>

namespace {

namespace flow = tbb::flow;

/* The nodes are not `lightweight`: those run inside their predecessor's call, and are no tasks. */
class FlowGraph {
  public:
    using Node = flow::continue_node<flow::continue_msg> *;

    template <typename Body>
    Node add(Body body) {
        return &nodes.emplace_back(graph, [body](flow::continue_msg /*signal*/) { body(); });
    }

    static void link(Node before, Node after) {
        flow::make_edge(*before, *after);
    }

    void start_at(Node node) {
        sources.push_back(node);
    }

    void run() {
        for (Node source : sources) {
            source->try_put({});
        }
        graph.wait_for_all();
    }

  private:
    flow::graph graph;
    std::deque<flow::continue_node<flow::continue_msg>> nodes;
    std::vector<Node> sources;
};

using edges = Edges<FlowGraph>;

std::optional<tbb::global_control> thread_limit;
std::optional<tbb::concurrent_queue<void *>> queue;

/* The calling thread is one of the workers, and there are never more than cores. */
void start(size_t workers) {
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism, workers);
}

void stop() {
    edges::destroy(nullptr);
    thread_limit.reset();
}

uint64_t fib(uint64_t n) {
    if (n < 2) {
        return n;
    }
    uint64_t a = 0;
    uint64_t b = 0;
    tbb::task_group group;
    group.run([&a, n] { a = fib(n - 1); });
    group.run([&b, n] { b = fib(n - 2); });
    group.wait();
    return a + b;
}

void run_fib(const bench_job *job) {
    tally(fib(job->size));
}

void search_below(search_children children) {
    if (children.count == 0) {
        return;
    }
    tbb::task_group group;
    for (uint64_t index = 0; index < children.count; index++) {
        group.run([node = children.first + index] { search_below(search_body(node)); });
    }
    group.wait();
}

void run_search(const bench_job *job) {
    search_below({job->seed, job->search_roots});
}

void run_independent(const bench_job *job) {
    tbb::task_group group;
    for (uint64_t index = 0; index < job->tasks; index++) {
        group.run([index] { independent_body(index); });
    }
    group.wait();
}

/* With a grain of 1 the simple partitioner makes exactly one task for each piece. */
void run_twice(const bench_job *job) {
    tbb::parallel_for(
        uint64_t{0}, job->tasks,
        [job](uint64_t piece) {
            size_t begin = piece * job->size / job->tasks;
            twice_vectorised(job->values + begin, (piece + 1) * job->size / job->tasks - begin);
        },
        tbb::simple_partitioner());
}

void create_queue(const bench_job * /*job*/) {
    queue.emplace();
}

void run_queue(const bench_job *job) {
    pass_items(
        job->tasks, [](void *item) { queue->push(item); },
        [](void **item) { return queue->try_pop(*item); });
}

const bench_method methods[] = {{"fib", nullptr, run_fib, nullptr},
                                {"independent", nullptr, run_independent, nullptr},
                                {"twice", nullptr, run_twice, nullptr},
                                {"search", nullptr, run_search, nullptr},
                                {"queue", create_queue, run_queue, nullptr},
                                METHODS_WITH_EDGES(edges),
                                {}};

} // namespace

const bench_side side = {"gears-bench-tbb", start, stop, methods};

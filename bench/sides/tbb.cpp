/* The workloads on oneTBB: task groups, the flow graph, parallel_for and concurrent_queue. */
#include "cpu/grid.h"
#include "cpu/loops.h"
#include "cpu/trees.h"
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

using Range = tbb::blocked_range<size_t>;
using edges = Edges<FlowGraph>;

std::optional<tbb::global_control> thread_limit;
std::optional<tbb::concurrent_queue<void *>> queue;

/* It remembers which thread ran each piece, so it is kept from one loop to the next. */
std::optional<tbb::affinity_partitioner> affinity;

/* The calling thread is one of the workers, and there are never more than cores. */
void start(size_t workers) {
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism, workers);
}

void stop() {
    edges::destroy(nullptr);
    affinity.reset();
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

uint64_t fib_call(uint64_t n) {
    if (n < 2) {
        return n;
    }
    uint64_t a = 0;
    tbb::task_group group;
    group.run([&a, n] { a = fib_call(n - 1); });
    const uint64_t b = fib_call(n - 2);
    group.wait();
    return a + b;
}

void run_fib_call(const bench_job *job) {
    tally(fib_call(job->size));
}

uint64_t skynet(skynet_node node) {
    if (node.leaves == 1) {
        return node.first;
    }
    std::array<uint64_t, SKYNET_FANOUT> results;
    tbb::task_group group;
    for (size_t index = 0; index < SKYNET_FANOUT; index++) {
        group.run(
            [out = &results[index], child = skynet_child(node, index)] { *out = skynet(child); });
    }
    group.wait();
    return sum_of(results.data(), SKYNET_FANOUT);
}

void run_skynet(const bench_job *job) {
    tally(skynet(skynet_root(job)));
}

uint64_t queens(const queens_board &board) {
    if (board.placed == board.size) {
        return 1;
    }
    std::array<uint64_t, MOST_QUEENS> results;
    size_t count = 0;
    tbb::task_group group;
    for (size_t column = 0; column < board.size; column++) {
        queens_board child;
        if (queens_place(&board, column, &child)) {
            group.run([out = &results[count++], child] { *out = queens(child); });
        }
    }
    group.wait();
    return sum_of(results.data(), count);
}

void run_queens(const bench_job *job) {
    tally(queens(queens_root(job)));
}

void create_affinity(const bench_job * /*job*/) {
    affinity.emplace();
}

void run_triad(const bench_job *job) {
    for (uint64_t round = 0; round < job->tasks; round++) {
        auto body = [round](const Range &piece) { triad_body(round, piece.begin(), piece.end()); };
        tbb::parallel_for(Range(0, job->size), body, *affinity);
    }
}

/* The default partitioner is the one for uneven work with no data to keep in a cache. */
void run_triangle(const bench_job *job) {
    for (uint64_t round = 0; round < job->tasks; round++) {
        tbb::parallel_for(Range(0, job->size), [round](const Range &piece) {
            triangle_body(round, piece.begin(), piece.end());
        });
    }
}

void run_grid(const bench_job * /*job*/) {
    for (uint64_t step = 0; step < grid.steps; step++) {
        auto body = [step](size_t column) { grid_body(step, column); };
        tbb::parallel_for(size_t{0}, grid.width, body, *affinity);
    }
}

void run_alone(uint64_t index) {
    tbb::task_group group;
    group.run([index] { independent_body(index); });
    group.wait();
}

void run_trickle(const bench_job *job) {
    trickle(job->tasks, run_alone);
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
                                {"fib-call", nullptr, run_fib_call, nullptr},
                                {"skynet", nullptr, run_skynet, nullptr},
                                {"queens", nullptr, run_queens, nullptr},
                                {"loop", create_affinity, run_triad, nullptr},
                                {"triangle", nullptr, run_triangle, nullptr},
                                {"grid", create_affinity, run_grid, nullptr},
                                {"trickle", nullptr, run_trickle, nullptr},
                                {"independent", nullptr, run_independent, nullptr},
                                {"twice", nullptr, run_twice, nullptr},
                                {"search", nullptr, run_search, nullptr},
                                {"queue", create_queue, run_queue, nullptr},
                                METHODS_WITH_EDGES(edges),
                                {}};

} // namespace

const bench_side side = {"gears-bench-tbb", start, stop, methods};

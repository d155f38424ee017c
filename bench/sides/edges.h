/* The graphs with explicit edges, in C++, for the peers that infer none. A Graph has a type Node,
 * and add(body), link(before, after), start_at(node) and run(). */
#ifndef BENCH_SIDES_EDGES_H
#define BENCH_SIDES_EDGES_H

#include "cpu/bodies.h"
#include "cpu/side.h"
#include "cpu/tiles.h"

#include <array>
#include <optional>
#include <vector>

template <typename Graph>
class Edges {
  public:
    static void build_chain(const bench_job *job) {
        graph.emplace();
        Node last{};
        for (uint64_t index = 0; index < job->tasks; index++) {
            Node node = graph->add([index] { chain_body(&cells[0], index); });
            if (index == 0) {
                graph->start_at(node);
            } else {
                graph->link(last, node);
            }
            last = node;
        }
    }

    /* A cell's last readers are the writers of the three inputs, so three edges are enough. */
    static void build_stencil(const bench_job *job) {
        graph.emplace();
        std::array<Node, CELL_COUNT> writers{};
        for (uint64_t index = 0; index < job->tasks; index++) {
            stencil_cells used = stencil_cells_of(index);
            Node node = graph->add([index] { stencil_task(index); });
            if (index < STENCIL_WIDTH) {
                graph->start_at(node);
            } else {
                graph->link(writers[used.left], node);
                graph->link(writers[used.middle], node);
                graph->link(writers[used.right], node);
            }
            writers[used.out] = node;
        }
    }

    static void build_cholesky(const bench_job *job) {
        graph.emplace();
        std::vector<std::optional<Node>> writers(cholesky.tile_count);
        for (const tile_task *task = cholesky.tasks; task < cholesky.tasks + job->tasks; task++) {
            Node node = graph->add([task] { tile_body(task); });
            if (task == cholesky.tasks) {
                graph->start_at(node);
            }
            for (size_t index = 0; index < task->tile_count; index++) {
                if (const auto &writer = writers[task->tiles[index]]) {
                    graph->link(*writer, node);
                }
            }
            writers[task->tiles[0]] = node;
        }
    }

    static void run(const bench_job * /*job*/) {
        graph->run();
    }

    template <bench_step *build>
    static void build_and_run(const bench_job *job) {
        build(job);
        run(job);
    }

    static void destroy(const bench_job * /*job*/) {
        graph.reset();
    }

  private:
    using Node = typename Graph::Node;
    static inline std::optional<Graph> graph;
};

/* The entries of a side's methods, given its Edges<Graph>. */
#define METHODS_WITH_EDGES(edges)                                                                  \
    {"chain", nullptr, edges::build_and_run<edges::build_chain>, edges::destroy},                  \
        {"chain-again", edges::build_chain, edges::run, nullptr},                                  \
        {"stencil", nullptr, edges::build_and_run<edges::build_stencil>, edges::destroy},          \
        {"stencil-again", edges::build_stencil, edges::run, nullptr}, {                            \
        "cholesky", nullptr, edges::build_and_run<edges::build_cholesky>, edges::destroy           \
    }

#endif

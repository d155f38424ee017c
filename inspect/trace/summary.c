/* The summary of GEARS_STATS: adds up the tracks of a closed recording, and prints the table. */
#include "inspect/trace/recording.h"

#include "base/error.h"
#include "inspect/common/output.h"
#include "task/place/planner.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    NAME_WIDTH = 32
};

typedef struct {
    block_table tallies;
    bool lacks_memory;
    int64_t first_ns;
    int64_t last_ns;
    int64_t work_ns;
    int64_t path_ns;
    int64_t idle_ns;
    uint64_t steals;
    uint64_t dropped;
} totals;

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static void add_tally(void *block, void *user) {
    const tally *part = block;
    totals *sums = user;
    if (part->count == 0) {
        return;
    }
    tally *sum = gears_blocks_find(&sums->tallies, part->key);
    sum = sum ? sum : gears_blocks_add(&sums->tallies, part->key, sizeof *sum, "");
    if (!sum) {
        sums->lacks_memory = true;
        return;
    }
    *sum = (tally){.name = part->name,
                   .kind = part->kind,
                   .count = sum->count + part->count,
                   .bytes = sum->bytes + part->bytes,
                   .total_ns = sum->total_ns + part->total_ns,
                   .longest_ns = later(sum->longest_ns, part->longest_ns)};
    sums->work_ns += part->kind == WORK_COPY ? 0 : part->total_ns;
}

static void add_track(void *block, void *user) {
    const track *own = block;
    totals *sums = user;
    gears_blocks_visit(&own->tallies, add_tally, sums);
    sums->last_ns = later(sums->last_ns, own->last_ns);
    sums->path_ns = later(sums->path_ns, own->longest_path_ns);
    sums->steals += own->steals;
    sums->dropped += own->dropped;
}

/* Counts idle time only up to the end of the last slice. A worker may have woken after that, for a
 * task that had only to end. */
static void add_idle_time(void *block, void *user) {
    const track *own = block;
    totals *sums = user;
    int64_t since = own->idle_since ? later(own->idle_since, sums->first_ns) : sums->last_ns;
    sums->idle_ns +=
        own->idle_ns + later(sums->last_ns - since, 0) - later(own->woke_ns - sums->last_ns, 0);
}

static int compare_times(const void *a, const void *b) {
    int64_t first = (*(const tally *const *)a)->total_ns;
    int64_t second = (*(const tally *const *)b)->total_ns;
    return (first < second) - (first > second);
}

static decimal in_ms(int64_t time_ns) {
    return gears_text_thousandths(time_ns / 1000);
}

static decimal ratio(int64_t a, int64_t b) {
    return gears_text_thousandths(b > 0 ? (int64_t)(1000.0 * (double)a / (double)b) : 0);
}

static void write_row(FILE *file, const tally *row) {
    static const char *const places[] = {"CPU", "GPU", "bus"};
    fputs("  ", file);
    size_t width = gears_text_write(file, row->name, AS_PLAIN, NAME_WIDTH);
    fprintf(file, "%*s %s %12" PRIu64 " %12s %12s %12s\n", (int)(NAME_WIDTH - width), "",
            places[row->kind], row->count, in_ms(row->total_ns).text,
            gears_text_thousandths(row->total_ns / (int64_t)row->count).text,
            gears_text_thousandths(row->longest_ns).text);
}

static uint64_t bytes_of(const tally *const *rows, const char *name) {
    for (; *rows; rows++) {
        if ((*rows)->kind == WORK_COPY && strcmp((*rows)->name, name) == 0) {
            return (*rows)->bytes;
        }
    }
    return 0;
}

static bool has_launches(const tally *const *rows) {
    while (*rows && (*rows)->kind != WORK_KERNEL) {
        rows++;
    }
    return *rows != NULL;
}

static void write_totals(FILE *file, const totals *sums, const tally *const *rows, size_t workers) {
    int64_t length_ns = sums->last_ns - sums->first_ns;
    fprintf(file, "  steals          %" PRIu64 "\n", sums->steals);
    fprintf(file, "  idle            %s ms, which is %s of %zu workers\n",
            in_ms(sums->idle_ns).text, ratio(sums->idle_ns, length_ns).text, workers);
    fprintf(file, "  bytes moved     %" PRIu64 " to GPUs, %" PRIu64 " back\n",
            bytes_of(rows, "upload"), bytes_of(rows, "download"));
    fprintf(file, "  work            %s ms\n", in_ms(sums->work_ns).text);
    fprintf(file, "  critical path   %s ms\n", in_ms(sums->path_ns).text);
    fprintf(file, "  speed-up        %s at most, %s in this run\n",
            ratio(sums->work_ns, sums->path_ns).text, ratio(sums->work_ns, length_ns).text);
    if (has_launches(rows)) {
        fputs("  CUDA graphs     " GRAPHS_ARE_OFF "\n", file);
    }
    if (sums->dropped > 0) {
        fprintf(file, "  the trace dropped %" PRIu64 " events\n", sums->dropped);
    }
}

/* ---- What was measured and chosen for GEARS_FASTEST. */

static void write_choice(FILE *file, const segment_cost *cost, size_t place) {
    char where[16] = "CPU";
    if (place != THE_HOST) {
        snprintf(where, sizeof where, "GPU %zu", place);
    }
    fputs("  ", file);
    size_t width = gears_text_write(file, cost->name, AS_PLAIN, NAME_WIDTH - 3);
    double time_ns = gears_cost_estimate(cost, place, cost->last_size);
    bool is_measured = cost_is_measured(cost, place);
    bool is_guessed = !is_measured && place == THE_HOST && cost->guess_per_byte > 0;
    fprintf(file, "%*s %-6s %12" PRIu64 " %12zu %12s%s\n", (int)(NAME_WIDTH - 3 - width), "", where,
            cost->at[place].tasks, cost->last_size,
            is_measured || is_guessed ? gears_text_thousandths((int64_t)time_ns).text : "-",
            is_guessed ? ", a guess" : "");
}

static void write_choices(FILE *file, task_planner *planner) {
    pthread_mutex_lock(&planner->lock);
    fprintf(file, "  %-*s %-6s %12s %12s %12s\n", NAME_WIDTH - 3, "placed by cost", "on", "count",
            "bytes", "estimate us");
    LIST_EACH (link, &planner->costs.all) {
        PLACE_EACH (place, planner->used) {
            write_choice(file, CONTAINER_OF(link, segment_cost, link), place);
        }
    }
    PLACE_EACH (gpu, planner->used & ~(1U << THE_HOST)) {
        fprintf(file, "  bus of GPU %-4zu %s GB/s, as estimated\n", gpu,
                ratio((int64_t)(gears_planner_bytes_per_ns(planner, gpu) * 1000), 1000).text);
    }
    pthread_mutex_unlock(&planner->lock);
}

int gears_summary_write(recording *record, FILE *file) {
    GEARS_ASSERT(record->is_closed);
    totals sums = {.first_ns = atomic_load(&record->first_ns)};
    sums.last_ns = sums.first_ns;
    gears_blocks_visit(&record->tracks, add_track, &sums);
    gears_blocks_visit(&record->tracks, add_idle_time, &sums);
    const tally **rows = (const tally **)gears_blocks_sorted(&sums.tallies, compare_times);
    int status = rows && !sums.lacks_memory ? GEARS_OK : no_memory_for("the summary");
    if (status == GEARS_OK) {
        gears_runtime *runtime = record->tools->runtime;
        flockfile(file);
        fprintf(file, "gears: %s ran for %s ms\n", runtime ? "tasks" : "lone Contexts",
                in_ms(sums.last_ns - sums.first_ns).text);
        fprintf(file, "  %-*s %-3s %12s %12s %12s %12s\n", NAME_WIDTH, "segment", "on", "count",
                "total ms", "mean us", "longest us");
        for (const tally **row = rows; *row; row++) {
            write_row(file, *row);
        }
        if (runtime) {
            write_totals(file, &sums, rows, runtime->worker_count);
        }
        if (runtime && runtime_planner(runtime)) {
            write_choices(file, runtime_planner(runtime));
        }
        funlockfile(file);
    }
    free(rows);
    gears_blocks_clear(&sums.tallies);
    return status;
}

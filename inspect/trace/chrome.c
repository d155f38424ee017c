/* Writes the trace in Chrome's Trace Event Format. The threads are one process in that format, and
 * each GPU is another. Times are microseconds since the recording was opened. */
#include "inspect/trace/recording.h"

#include "base/error.h"
#include "inspect/common/output.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    recording *record;
    FILE *file;
    const slice **slices; /* sorted by id, once all have been written */
    size_t slice_count;
    uint64_t arrow_count;
    uint64_t dropped;
    bool has_gpu;
} trace_writer;

typedef void event_visitor(trace_writer *writer, const trace_event *event);

typedef struct {
    trace_writer *writer;
    event_visitor *visit;
} event_walk;

static void visit_chunk(const event_chunk *chunk, const event_walk *walk) {
    for (size_t index = 0; chunk && index < chunk->count; index++) {
        walk->visit(walk->writer, &chunk->events[index]);
    }
}

static void visit_track(void *own, void *walk) {
    visit_chunk(((const track *)own)->chunk, walk);
}

static void visit_events(trace_writer *writer, event_visitor *visit) {
    event_walk walk = {writer, visit};
    for (const event_chunk *chunk = writer->record->trace->oldest; chunk; chunk = chunk->next) {
        visit_chunk(chunk, &walk);
    }
    gears_blocks_visit(&writer->record->tracks, visit_track, &walk);
}

/* A viewer takes a thread whose id equals its process's for the main thread, so ids start at
 * 100. */
static void begin_event(trace_writer *writer, char phase, const track *where) {
    fprintf(writer->file, ",\n{\"ph\":\"%c\",\"pid\":%zu,\"tid\":%u", phase, where->device + 1,
            where->number + 100);
}

static void write_time(trace_writer *writer, int64_t time_ns) {
    fprintf(writer->file, ",\"ts\":%s",
            gears_text_thousandths(time_ns - writer->record->opened_ns).text);
}

static void write_name(trace_writer *writer, const char *before, const char *name) {
    fprintf(writer->file, "%s\"name\":\"", before);
    gears_text_write(writer->file, name, AS_JSON, SIZE_MAX);
    fputc('"', writer->file);
}

static void write_track(void *block, void *user) {
    const track *own = block;
    trace_writer *writer = user;
    writer->dropped += own->dropped;
    begin_event(writer, 'M', own);
    write_name(writer, ",\"name\":\"thread_name\",\"args\":{", own->name);
    fputs("}}", writer->file);
    begin_event(writer, 'M', own);
    fprintf(writer->file, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":%zu}}",
            lesser(own->key, INT32_MAX));
    if (own->device > 0) {
        begin_event(writer, 'M', own);
        fprintf(writer->file, ",\"name\":\"process_name\",\"args\":{\"name\":\"GPU %zu\"}}",
                own->device - 1);
        begin_event(writer, 'M', own);
        fputs(",\"name\":\"process_labels\",\"args\":{\"labels\":\"CUDA graphs off\"}}",
              writer->file);
        writer->has_gpu = true;
    }
}

static void count_slice(trace_writer *writer, const trace_event *event) {
    writer->slice_count += event->slice.work != NULL;
}

static void write_slice(trace_writer *writer, const trace_event *event) {
    static const char *const kinds[] = {"segment", "kernel", "copy"};
    const slice *done = &event->slice;
    if (!done->work) {
        return;
    }
    writer->slices[writer->slice_count++] = done;
    begin_event(writer, 'X', done->track);
    write_time(writer, done->start_ns);
    write_name(writer, ",", done->work->name);
    fprintf(writer->file, ",\"cat\":\"%s\",\"dur\":%s,\"args\":{\"%s\":%" PRIu64 "}}",
            kinds[done->work->kind], gears_text_thousandths(done->end_ns - done->start_ns).text,
            done->work->kind == WORK_COPY ? "bytes" : "task", done->task_or_bytes);
}

static int compare_ids(const void *a, const void *b) {
    uint64_t first = (*(const slice *const *)a)->id;
    uint64_t second = (*(const slice *const *)b)->id;
    return (first > second) - (first < second);
}

static const slice *find_slice(const trace_writer *writer, uint64_t id) {
    const slice *key = &(slice){.id = id};
    const slice **found =
        bsearch(&key, writer->slices, writer->slice_count, sizeof key, compare_ids);
    return found ? *found : NULL;
}

static void write_arrow_end(trace_writer *writer, char phase, const slice *within, int64_t time_ns,
                            dependency_kind kind) {
    static const char *const kinds[] = {"data", "overwrite", "spawn", "join", "resume"};
    begin_event(writer, phase, within->track);
    write_time(writer, time_ns);
    fprintf(writer->file, ",\"name\":\"%s\",\"cat\":\"order\",\"bp\":\"e\",\"id\":%" PRIu64 "}",
            kinds[kind], writer->arrow_count);
}

/* A viewer ties each end of an arrow to the slice that encloses its time, and needs the tail to be
 * the earlier. */
static void write_arrow(trace_writer *writer, const trace_event *event) {
    const slice *from = event->slice.work ? NULL : find_slice(writer, event->arrow.from);
    const slice *to = from ? find_slice(writer, event->arrow.to) : NULL;
    if (!to || to->start_ns <= from->start_ns) {
        return;
    }
    writer->arrow_count++;
    int64_t tail_ns = (from->end_ns < to->start_ns ? from->end_ns : to->start_ns) - 1;
    write_arrow_end(writer, 's', from, tail_ns, event->arrow.kind);
    write_arrow_end(writer, 'f', to, to->start_ns + 1, event->arrow.kind);
}

/* A viewer shows a process's labels beside its name. */
static void write_end(const trace_writer *writer) {
    if (writer->dropped > 0) {
        fprintf(writer->file,
                ",\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_labels\","
                "\"args\":{\"labels\":\"%" PRIu64 " events dropped\"}}",
                writer->dropped);
    }
    fprintf(writer->file,
            "\n],\"otherData\":{\"version\":\"Gears %s\",\"dropped_events\":%" PRIu64 "%s}}\n",
            GEARS_VERSION, writer->dropped,
            writer->has_gpu ? ",\"cuda_graphs\":\"" GRAPHS_ARE_OFF "\"" : "");
}

int gears_trace_write(recording *record, FILE *file) {
    GEARS_ASSERT(record->is_closed);
    trace_writer writer = {.record = record, .file = file};
    visit_events(&writer, count_slice);
    writer.slices = calloc(writer.slice_count + 1, sizeof *writer.slices);
    if (!writer.slices) {
        return no_memory_for("writing the trace");
    }
    writer.slice_count = 0;
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
          "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"CPU\"}}",
          file);
    gears_blocks_visit(&record->tracks, write_track, &writer);
    visit_events(&writer, write_slice);
    qsort(writer.slices, writer.slice_count, sizeof *writer.slices, compare_ids);
    visit_events(&writer, write_arrow);
    write_end(&writer);
    free(writer.slices);
    return GEARS_OK;
}

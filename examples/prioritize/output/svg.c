/* Two charts side by side: the front, and how coverage grows with time. */
#include "prioritize/output/output.h"

#include <math.h>
#include <string.h>

enum {
    PLOT_WIDTH = 380,
    PLOT_HEIGHT = 280,
    PLOT_TOP = 50,
    MARGIN = 90,
    LABELLED_TESTS = 50
};

#define GIVEN_COLOUR "#777777"
#define GREEDY_COLOUR "#d55e00"
#define FRONT_COLOUR "#0072b2"

typedef struct {
    double low;
    double high;
} range;

/* Within a chart, (0, 0) is the lower left corner of its frame. */
typedef struct {
    FILE *stream;
    const outcome *result;
    range x;
    range y;
} chart;

static double share_of(range values, double value) {
    return (value - values.low) / (values.high - values.low);
}

static void write_escaped(FILE *stream, const char *text) {
    for (; *text; text++) {
        fprintf(stream, strchr("<>&", *text) ? "&#%d;" : "%c", *text);
    }
}

/* 1, 2 or 5 times a power of ten, for about five steps. */
static double step_for(range values) {
    double least = (values.high - values.low) / 6;
    double power = pow(10, floor(log10(least)));
    if (least <= 2 * power) {
        return 2 * power;
    }
    return least <= 5 * power ? 5 * power : 10 * power;
}

/* The grid lines of an axis that is `width` or else `height` long, each with its value. */
static void draw_marks(FILE *stream, range values, int width, int height, const char *label_place) {
    double step = step_for(values);
    for (int64_t mark = (int64_t)ceil(values.low / step); (double)mark * step <= values.high;
         mark++) {
        double share = share_of(values, (double)mark * step);
        fprintf(stream,
                "<g transform='translate(%.1f %.1f)'><path d='M0 0l%d %d' stroke='#ddd'/>"
                "<text %s>%.9g</text></g>\n",
                share * width, -share * height, PLOT_WIDTH - width, height - PLOT_HEIGHT,
                label_place, (double)mark * step);
    }
}

/* The caller closes the group that this opens. */
static void open_chart(const chart *plot, int left, const char *title, const char *x_label) {
    fprintf(plot->stream, "<g transform='translate(%d %d)'>\n", left, PLOT_TOP + PLOT_HEIGHT);
    draw_marks(plot->stream, plot->x, PLOT_WIDTH, 0, "y='18' text-anchor='middle'");
    draw_marks(plot->stream, plot->y, 0, PLOT_HEIGHT, "x='-6' y='4' text-anchor='end'");
    fprintf(plot->stream,
            "<path d='M0 0H%dV%dH0z' fill='none' stroke='#444'/>\n"
            "<text y='%d' font-size='15'>%s</text>\n"
            "<text x='%d' y='38' text-anchor='middle'>%s</text>\n",
            PLOT_WIDTH, -PLOT_HEIGHT, -PLOT_HEIGHT - 14, title, PLOT_WIDTH / 2, x_label);
}

/* It is never empty, even about a single value. */
static range around(double one, double other, double third) {
    double low = fmin(one, fmin(other, third));
    double high = fmax(one, fmax(other, third));
    double margin = high > low ? fmax((high - low) / 12, high * 1e-8) : fmax(high / 100, 1e-6);
    return (range){low - margin, high + margin};
}

static void draw_point(const chart *plot, const point *order, int radius, const char *fill,
                       const char *stroke) {
    double apsc = apsc_of(plot->result, order);
    double eet = eet_of(plot->result, order);
    fprintf(plot->stream,
            "<circle cx='%.1f' cy='%.1f' r='%d' fill='%s' stroke='%s' stroke-width='2'>"
            "<title>APSC %.9f, EET %.9g</title></circle>\n",
            PLOT_WIDTH * share_of(plot->x, eet), -PLOT_HEIGHT * share_of(plot->y, apsc), radius,
            fill, stroke, apsc, eet);
}

/* The given order is left to the legend: it is mostly so far off that the front would be a dot. */
static void draw_front(FILE *stream, const outcome *result) {
    const point *first = result->offered->points;
    const point *last = first + result->offered->count - 1;
    chart plot = {
        stream, result,
        around(eet_of(result, first), eet_of(result, last), eet_of(result, result->greedy)),
        around(apsc_of(result, first), apsc_of(result, last), apsc_of(result, result->greedy))};
    open_chart(&plot, MARGIN, "APSC: higher is better", "EET: lower is better");
    draw_point(&plot, result->greedy, 8, "none", GREEDY_COLOUR);
    for (const point *next = first; next <= last; next++) {
        draw_point(&plot, next, 4, next == first + result->picked ? FRONT_COLOUR : "white",
                   FRONT_COLOUR);
    }
    fputs("</g>\n", stream);
}

/* The curve rises as each test ends, until all is covered. With `is_labelled` this draws no curve,
 * but a named dot on it for each of the first tests. */
static void trace(const chart *plot, const point *order, bool is_labelled) {
    const problem *job = plot->result->job;
    arena memory = {0};
    progress state = progress_make(&job->coverage, &memory);
    double ticks = 0;
    double covered = 0;
    for (size_t position = 0; state.open_words > 0 && (!is_labelled || position < LABELLED_TESTS);
         position++) {
        uint32_t test = order->order[position];
        uint32_t gain = progress_take(&state, test);
        covered += gain;
        ticks += (double)job->ticks[test];
        double x = PLOT_WIDTH * share_of(plot->x, ticks / job->ticks_per_unit);
        double y =
            -PLOT_HEIGHT * share_of(plot->y, 100 * covered / (double)job->coverage.statements);
        if (is_labelled) {
            fprintf(plot->stream, "<circle cx='%.1f' cy='%.1f' r='2' fill='%s'><title>", x, y,
                    FRONT_COLOUR);
            write_escaped(plot->stream, plot->result->suite->tests.items[test].name);
            fputs("</title></circle>\n", plot->stream);
        } else if (gain > 0) {
            fprintf(plot->stream, "H%.1fV%.1f", x, y);
        }
    }
    arena_free(&memory);
}

static void draw_curve(const chart *plot, const point *order, const char *label, const char *colour,
                       int legend_row) {
    fprintf(plot->stream, "<path fill='none' stroke='%s' stroke-width='1.5' d='M0 0", colour);
    trace(plot, order, false);
    fprintf(plot->stream, "'/>\n<text x='%d' y='%d' fill='%s'>%s: APSC %.6f, EET %.9g</text>\n",
            -MARGIN - PLOT_WIDTH, 64 + 18 * legend_row, colour, label, apsc_of(plot->result, order),
            eet_of(plot->result, order));
}

static void draw_curves(FILE *stream, const outcome *result) {
    const point *picked = &result->offered->points[result->picked];
    double longest = fmax(eet_of(result, result->given),
                          fmax(eet_of(result, result->greedy), eet_of(result, picked)));
    chart plot = {stream, result, {0, longest > 0 ? 1.02 * longest : 1}, {0, 102}};
    open_chart(&plot, 2 * MARGIN + PLOT_WIDTH, "Statements covered, in percent",
               result->suite->has_times ? "time" : "tests run");
    draw_curve(&plot, result->given, "given", GIVEN_COLOUR, 0);
    draw_curve(&plot, result->greedy, "greedy (ring)", GREEDY_COLOUR, 1);
    draw_curve(&plot, picked,
               result->picked == result->offered->recommended ? "recommended (filled dot)"
                                                              : "picked (filled dot)",
               FRONT_COLOUR, 2);
    trace(&plot, picked, true);
    fputs("</g>\n", stream);
}

void write_svg(FILE *stream, const outcome *result) {
    fprintf(stream,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
            "font-family='sans-serif' font-size='12'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            2 * (MARGIN + PLOT_WIDTH) + 30, PLOT_TOP + PLOT_HEIGHT + 116);
    draw_front(stream, result);
    draw_curves(stream, result);
    fputs("</svg>\n", stream);
}

#include "ga/table.h"

#include "common/lines.h"
#include "common/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* Kinds of gap between two genes, as bits. */
enum {
    SPACES = 1,
    TABS = 2,
    MARK = 4,
    BARE_COMMA = 8 /* with no blank beside it */
};

/* Returns NULL, or why it is refused. It works on the digits, since a double would round them. */
static const char *parse_gene(char *text, int64_t *value) {
    size_t minus = minus_length(text);
    char *whole = text + minus + (*text == '+');
    char *mark = whole + strspn(whole, DIGITS);
    char *fraction = mark + (*mark == '.' || *mark == ',');
    size_t decimals = fraction > mark ? strspn(fraction, DIGITS) : 0;
    char *end = fraction + decimals;
    bool has_exponent =
        (*end == 'e' || *end == 'E') && isdigit((unsigned char)end[1 + (end[1] == '+')]);
    size_t exponent = has_exponent ? strtoull(end + 1, &end, 10) : 0;
    if (mark == whole || *end) {
        return "is not a whole number";
    }
    if (exponent > decimals) {
        return "may have been rounded: write all its digits";
    }
    if (decimals == 3 && !has_exponent && *whole != '0') {
        return "may have decimals or thousands: write it with no point or comma";
    }
    if (decimals > exponent && strspn(fraction + exponent, "0") < decimals - exponent) {
        return "is not a whole number";
    }
    for (const char *next = whole; next < fraction + exponent; next++) {
        if (next != mark &&
            (__builtin_mul_overflow(*value, 10, value) ||
             __builtin_add_overflow(*value, minus ? '0' - *next : *next - '0', value))) {
            return "does not fit in 64 bits";
        }
    }
    return NULL;
}

static void add_gene(gene_table *table, char *cell, location at) {
    if (!*cell && table->genes.count > 0) {
        refuse_at(at, "gene %zu is empty",
                  table->genes.count - table->lines.count * table->genes_each + 1);
    }
    int64_t gene = 0;
    const char *cause = parse_gene(cell, &gene);
    if (cause && table->lines.count == 0 && !is_number(cell)) {
        refuse_at(at,
                  "'%.40s' %s (for a title or a header, give --skip %zu; for a column of names, "
                  "--row-names yes)",
                  cell, cause, at.line);
    }
    if (cause) {
        refuse_at(at, "'%.40s' %s", cell, cause);
    }
    LIST_ADD(table->genes, gene);
}

/* What the gaps of a line were like. */
typedef struct {
    unsigned kinds;
    size_t count;
    bool breaks_pairs;     /* unlike 1,5 2,5, where every other gap is a bare comma */
    bool may_be_in_number; /* as in 1,000 and 1 000 and 1,0 */
} gap_survey;

/* Returns the end of a cell, whose quotes become spaces. One that is not closed stays. */
static char *skip_cell(char *text, const char *separators) {
    char *closing = *text == '"' ? strchr(text + 1, '"') : NULL;
    if (closing && strchr(separators, closing[1])) {
        *text = ' ';
        *closing = ' ';
        return closing + 1;
    }
    return text + strcspn(text, separators);
}

/* A gap is blanks, with at most one mark among them. */
static char *skip_gap(char *gap, char mark, gap_survey *gaps) {
    char *next = gap + strspn(gap, " \t");
    unsigned kind = memchr(gap, '\t', (size_t)(next - gap)) ? TABS : SPACES;
    if (*next == mark) {
        next += 1 + strspn(next + 1, " \t");
        kind = next == gap + 1 && mark == ',' ? BARE_COMMA : MARK;
    }
    gaps->kinds |= kind;
    gaps->breaks_pairs |= (kind == BARE_COMMA) != (gaps->count % 2 == 0);
    gaps->count++;
    if (next == gap + 1 && (*gap == ',' || *gap == ' ')) {
        size_t length = strspn(next, DIGITS);
        bool is_zero = length > 0 && strspn(next, "0") == length;
        gaps->may_be_in_number |= length == 3 || (*gap == ',' && is_zero);
    }
    return next;
}

/* Gaps of several kinds may be mixed, unless those of one kind could lie inside numbers. */
static void check_gaps(location at, gap_survey gaps) {
    bool is_mixed = (gaps.kinds & (gaps.kinds - 1)) != 0;
    bool may_all_have_decimals = !gaps.breaks_pairs && gaps.count % 2 == 1;
    if (is_mixed && (gaps.may_be_in_number || may_all_have_decimals)) {
        refuse_at(at, "a comma or a space here may be part of a number: write plain "
                      "whole numbers, with one kind of separator");
    }
}

static bool has_no_more_cells(const char *text) {
    return text[strspn(text, " \t,;\"")] == '\0';
}

/* A name may have spaces in it, unless nothing else parts the cells of its line. */
static const char *name_separators(const char *text) {
    const char *marks = strpbrk(text, ";\t") ? ";\t" : ",";
    return *text != '"' && strpbrk(text, marks) ? marks : ",; \t";
}

/* Without an empty corner. */
static size_t count_headings(char *text) {
    const char *separators = name_separators(text);
    size_t count = 0;
    for (char *end = NULL; *(text += strspn(text, "#,; \t")); text = end) {
        end = skip_cell(text, separators);
        count += text + strspn(text, " ") < end;
    }
    return count;
}

static char *skip_name(char *line, location at) {
    char *name = line + strspn(line, " "); /* a tab may end an empty name */
    char *end = skip_cell(name, name_separators(name));
    name += strspn(name, " ");
    if (strncasecmp(name, "total", 5) == 0 && name + 5 + strspn(name + 5, " ") >= end) {
        note_at(at, "this total is scored too");
    }
    return skip_gap(end, strchr(end, ';') ? ';' : ',', &(gap_survey){0});
}

/* Where there are semicolons, a comma is a decimal point. */
static void read_individual(gene_table *table, char *text, location at) {
    const char *separators = strchr(text, ';') ? "; \t" : ", \t";
    gap_survey gaps = {0};
    while (text) {
        char *end = skip_cell(text, separators);
        char *next = has_no_more_cells(end) ? NULL : skip_gap(end, *separators, &gaps);
        *end = '\0';
        add_gene(table, *text == ' ' ? trim(text) : text, at);
        text = next;
    }
    check_gaps(at, gaps);
    size_t found = gaps.count + 1;
    if (table->lines.count > 0 && found != table->genes_each) {
        refuse_at(at, "it has %zu gene%s, but line %u has %zu", found, found == 1 ? "" : "s",
                  *table->lines.items, table->genes_each);
    }
    table->genes_each = found;
    LIST_ADD(table->lines, (uint32_t)at.line);
}

/* Whether `count` genes, each `stride` after the last, go up by one from `first`. */
static bool counts_up(const int64_t *genes, size_t count, size_t stride, int64_t first) {
    size_t index = 0;
    while (index < count && genes[index * stride] == first + (int64_t)index) {
        index++;
    }
    return index == count && count > 1;
}

/* A header is doubted after --header yes too, since that may have taken a title. */
static void note_doubts(const gene_table *table, table_layout layout, size_t headings) {
    const int64_t *genes = table->genes.items;
    if (table->lines.count > 1 && layout.header != NO &&
        counts_up(genes, table->genes_each, 1, 0)) {
        note_at(line_of(table->file, *table->lines.items),
                "this is scored, but looks like a header; give --header yes or no, and --skip for "
                "a title");
    }
    bool has_index = headings + 1 == table->genes_each ||
                     counts_up(genes, table->lines.count, table->genes_each, *genes == 1);
    if (has_index && table->genes_each > 1 && !layout.row_names) {
        note_at(table->file,
                "the first column is scored, but looks like an index; give --row-names yes or no");
    }
}

/* "sep=;" is a note for Excel. The blank after # tells a comment from a spreadsheet's #N/A. A
 * comment can be the header, as it is in numpy.savetxt: the row after that must not be lost. */
gene_table table_read(const char *path, table_layout layout) {
    line_reader lines = lines_open(path, 1 << 30);
    gene_table table = {.file = lines.file};
    size_t headings = 0; /* of the last line that was left out */
    bool awaits_header = layout.header == YES;
    while (lines_next(&lines)) {
        char *text = trim(lines.text);
        if (has_no_more_cells(text) || strncmp(text, "sep=", 4) == 0) {
            continue;
        }
        if (lines.at.line <= layout.skip || awaits_header) {
            headings = count_headings(text);
            awaits_header &= lines.at.line <= layout.skip;
        } else if (text[0] != '#' || !strchr(" \t", text[1])) {
            read_individual(
                &table, layout.row_names == YES ? skip_name(lines.text, lines.at) : text, lines.at);
        }
    }
    if (table.lines.count == 0) {
        refuse_at(table.file, "it has no individuals");
    }
    note_doubts(&table, layout, headings);
    lines_close(&lines);
    return table;
}

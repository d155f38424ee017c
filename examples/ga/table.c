#include "ga/table.h"

#include "common/lines.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t max_file_bytes = 1 << 30;
static const char digits[] = "0123456789";
static const char typeset_minus[] = "\xE2\x88\x92";

/* Kinds of gap between two genes, as bits. */
enum {
    SPACES = 1,
    TABS = 2,
    MARK = 4,
    BARE_COMMA = 8 /* with no blank beside it */
};

typedef struct {
    line_reader reader;
    table_layout layout;
    size_t headings; /* in the last line that was left out, without an empty corner */
    gene_table table;
    size_t gene_count;
    size_t gene_capacity;
    size_t line_capacity;
} table_reader;

typedef struct {
    const char *text;
    size_t length;
} cell;

static int shown(cell bad) {
    return bad.length < 40 ? (int)bad.length : 40;
}

__attribute__((noreturn)) static void refuse(const table_reader *in, cell bad, const char *cause) {
    lines_fail(&in->reader, "'%.*s' %s", shown(bad), bad.text, cause);
}

/* As program_grow, but it exits before the system would run out. */
static void *grow(void *memory, size_t *capacity, size_t index, size_t size) {
    if (index >= *capacity) {
        program_need_memory((double)index * (double)size / 2);
    }
    return program_grow(memory, capacity, index, size);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* ---- Numbers. */

typedef struct {
    bool is_negative;
    cell whole;
    cell fraction;
    size_t exponent;
} numeral;

static bool split_numeral(cell gene, numeral *parts) {
    bool is_typeset = starts_with(gene.text, typeset_minus);
    const char *next =
        gene.text + (is_typeset ? strlen(typeset_minus) : *gene.text == '-' || *gene.text == '+');
    *parts = (numeral){is_typeset || *gene.text == '-', {next, strspn(next, digits)}, {next, 0}, 0};
    next += parts->whole.length;
    const char *end = gene.text + gene.length;
    if (next < end && (*next == '.' || *next == ',')) {
        parts->fraction = (cell){next + 1, strspn(next + 1, digits)};
        next += 1 + parts->fraction.length;
    }
    if (next < end && (*next == 'e' || *next == 'E')) {
        const char *exponent = next + 1 + (next[1] == '+');
        size_t length = strspn(exponent, digits);
        parts->exponent = strtoull(exponent, NULL, 10);
        next = length > 0 ? exponent + length : next;
    }
    return parts->whole.length > 0 && next == end;
}

static bool append_digits(int64_t *value, const char *text, size_t length, bool is_negative) {
    for (size_t index = 0; index < length; index++) {
        int digit = is_negative ? '0' - text[index] : text[index] - '0';
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digit, value)) {
            return false;
        }
    }
    return true;
}

/* It works on the digits, since a double would round them. */
static int64_t read_gene(const table_reader *in, cell gene) {
    numeral parts;
    if (!split_numeral(gene, &parts)) {
        if (in->table.count == 0) {
            lines_fail(&in->reader,
                       "'%.*s' is not a whole number (for a title or a header, give --skip %zu; "
                       "for a column of names, --row-names yes)",
                       shown(gene), gene.text, in->reader.number);
        }
        refuse(in, gene, "is not a whole number");
    }
    if (parts.exponent > parts.fraction.length) {
        refuse(in, gene, "may have been rounded: write all its digits");
    }
    bool ends_in_fraction = parts.fraction.text + parts.fraction.length == gene.text + gene.length;
    if (parts.fraction.length == 3 && ends_in_fraction && *parts.whole.text != '0') {
        refuse(in, gene, "may have decimals or thousands: write it with no point or comma");
    }
    size_t decimals = parts.fraction.length - parts.exponent;
    if (decimals > 0 && strspn(parts.fraction.text + parts.exponent, "0") < decimals) {
        refuse(in, gene, "is not a whole number");
    }
    int64_t value = 0;
    if (!append_digits(&value, parts.whole.text, parts.whole.length, parts.is_negative) ||
        !append_digits(&value, parts.fraction.text, parts.exponent, parts.is_negative)) {
        refuse(in, gene, "does not fit in 64 bits");
    }
    return value;
}

/* ---- Lines. */

/* What the gaps of a line were like. */
typedef struct {
    unsigned kinds;
    size_t count;
    bool breaks_pairs;     /* unlike 1,5 2,5, where every other gap is a bare comma */
    bool may_be_in_number; /* as in 1,000 and 1 000 and 1,0 */
} gap_survey;

/* A quote that is not closed stays in the cell, which is then no number. */
static const char *take_cell(const char *text, const char *separators, cell *taken) {
    const char *closing = *text == '"' ? strchr(text + 1, '"') : NULL;
    if (closing && strchr(separators, closing[1])) {
        const char *first = text + 1 + strspn(text + 1, " ");
        *taken = (cell){first, (size_t)(closing - first)};
        while (taken->length > 0 && first[taken->length - 1] == ' ') {
            taken->length--;
        }
        return closing + 1;
    }
    *taken = (cell){text, strcspn(text, separators)};
    return text + taken->length;
}

/* A gap is blanks, with at most one mark among them. */
static const char *skip_gap(const char *gap, char mark, gap_survey *gaps) {
    const char *next = gap + strspn(gap, " \t");
    unsigned kind = memchr(gap, '\t', (size_t)(next - gap)) ? TABS : SPACES;
    if (*next == mark) {
        next += 1 + strspn(next + 1, " \t");
        kind = next == gap + 1 && mark == ',' ? BARE_COMMA : MARK;
    }
    gaps->kinds |= kind;
    gaps->breaks_pairs |= (kind == BARE_COMMA) != (gaps->count % 2 == 0);
    gaps->count++;
    if (next == gap + 1 && (*gap == ',' || *gap == ' ')) {
        size_t length = strspn(next, digits);
        bool is_zero = length > 0 && strspn(next, "0") == length;
        gaps->may_be_in_number |= length == 3 || (*gap == ',' && is_zero);
    }
    return next;
}

/* Gaps of several kinds may be mixed, unless those of one kind could lie inside numbers. */
static void check_gaps(const table_reader *in, gap_survey gaps) {
    bool is_mixed = (gaps.kinds & (gaps.kinds - 1)) != 0;
    bool may_all_have_decimals = !gaps.breaks_pairs && gaps.count % 2 == 1;
    if (is_mixed && (gaps.may_be_in_number || may_all_have_decimals)) {
        lines_fail(&in->reader, "a comma or a space here may be part of a number: write plain "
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

static size_t count_headings(const char *text) {
    const char *separators = name_separators(text);
    size_t count = 0;
    for (cell name; *(text += strspn(text, "#,; \t")); count += name.length > 0) {
        text = take_cell(text, separators, &name);
    }
    return count;
}

/* Where there are semicolons, a comma is a decimal point. */
static void read_genes(table_reader *in, const char *text) {
    cell gene;
    if (in->layout.row_names == YES) {
        text = in->reader.text + strspn(in->reader.text, " "); /* a tab may end an empty name */
        text = take_cell(text, name_separators(text), &gene);
        if (gene.length == strlen("total") && strncasecmp(gene.text, "total", gene.length) == 0) {
            program_note("%s:%zu: this total is scored too", in->table.path, in->reader.number);
        }
        text = skip_gap(text, strchr(text, ';') ? ';' : ',', &(gap_survey){0});
    }
    const char *separators = strchr(text, ';') ? "; \t" : ", \t";
    gap_survey gaps = {0};
    for (;;) {
        text = take_cell(text, separators, &gene);
        if (gene.length == 0 && in->gene_count > 0) {
            lines_fail(&in->reader, "gene %zu is empty", gaps.count + 1);
        }
        in->table.genes =
            grow(in->table.genes, &in->gene_capacity, in->gene_count, sizeof(int64_t));
        in->table.genes[in->gene_count++] = read_gene(in, gene);
        if (has_no_more_cells(text)) {
            break;
        }
        text = skip_gap(text, *separators, &gaps);
    }
    check_gaps(in, gaps);
}

/* Whether `count` genes, each `stride` after the last, go up by one from `first`. */
static bool counts_up(const int64_t *genes, size_t count, size_t stride, int64_t first) {
    size_t index = 0;
    while (index < count && genes[index * stride] == first + (int64_t)index) {
        index++;
    }
    return index == count && count > 1;
}

static void read_individual(table_reader *in, const char *text) {
    gene_table *table = &in->table;
    size_t before = in->gene_count;
    read_genes(in, text);
    size_t found = in->gene_count - before;
    /* After --header yes too, since that may have taken a title. */
    if (table->count == 1 && in->layout.header != NO && counts_up(table->genes, before, 1, 0)) {
        program_note("%s:%u: this is scored, but looks like a header; give --header yes or no, "
                     "and --skip for a title",
                     table->path, table->lines[0]);
    }
    if (table->count > 0 && found != table->genes_each) {
        lines_fail(&in->reader, "it has %zu gene%s, but line %u has %zu", found,
                   found == 1 ? "" : "s", table->lines[0], table->genes_each);
    }
    table->genes_each = found;
    table->lines = grow(table->lines, &in->line_capacity, table->count, sizeof(uint32_t));
    table->lines[table->count++] = (uint32_t)in->reader.number;
}

/* "sep=;" is a note for Excel. The blank after # tells a comment from a spreadsheet's #N/A. A
 * comment can be the header, as it is in numpy.savetxt: the row after that must not be lost. */
gene_table table_read(const char *path, table_layout layout) {
    table_reader in = {.reader = lines_open(path, max_file_bytes), layout};
    gene_table *table = &in.table;
    table->path = in.reader.path;
    bool awaits_header = layout.header == YES;
    while (lines_next(&in.reader)) {
        const char *text = trim(in.reader.text);
        if (has_no_more_cells(text) || starts_with(text, "sep=")) {
            continue;
        }
        if (in.reader.number <= layout.skip || awaits_header) {
            in.headings = count_headings(text);
            awaits_header &= in.reader.number <= layout.skip;
        } else if (text[0] != '#' || !strchr(" \t", text[1])) {
            read_individual(&in, text);
        }
    }
    if (table->count == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: it has no individuals", table->path);
    }
    bool has_index = in.headings + 1 == table->genes_each ||
                     counts_up(table->genes, table->count, table->genes_each, *table->genes == 1);
    if (has_index && table->genes_each > 1 && !layout.row_names) {
        program_note(
            "%s: the first column is scored, but looks like an index; give --row-names yes or no",
            table->path);
    }
    lines_close(&in.reader);
    return *table;
}

void table_free(gene_table *table) {
    free(table->genes);
    free(table->lines);
}

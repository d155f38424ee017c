/* What people and tools write around the two vertices of an edge. It is taken off a line before the
 * table's reader cuts that into cells. */
#include "chordal/input/layout.h"

#include <ctype.h>
#include <string.h>

/* As in `1 2 #note` and `a b # note`. A cell of CSV may hold such a mark as text, so a note must
 * follow two numbers, or be among words that no separator parts into cells. */
static void drop_note(char *text) {
    char *note = text + strspn(text, "0123456789 \t.,;()->");
    if ((*note == '#' || *note == '%') &&
        matches(text, "^[ (]*[0-9.]+[ \t,;][^#%]*[0-9][^#%]*(#|\\s%)")) {
        *note = '\0';
    }
    note = strstr(text, " # ");
    if (note && note < text + strcspn(text, ",;|\t\"") && !matches(note, "[,;|\t][^ ]")) {
        *note = '\0';
    }
}

/* Ids with spaces between them are no name: in `"1 2"`, or where tabs are among the spaces. */
static void make_gaps_even(char *text) {
    if (!text[strspn(text, "0123456789 \t\".->")] &&
        matches(text, "^\"[0-9]+ [0-9 .]+\"$|^[^\"]*([0-9] +[0-9]|-[->])[^\"]*$")) {
        for (char *mark = text; (mark = strpbrk(mark, "\t\""));) {
            *mark = ' ';
        }
    }
}

/* Leaves the vertices of `a b {'weight': 1}`, `a -> b;`, `1 2;` and `(1, 2)`. */
static void drop_ornaments(char *text) {
    char *brace = strchr(text, '{');
    if (brace && brace > text && strchr(" \t;|,", brace[-1]) && strchr("'}", brace[1]) &&
        strchr(brace, '}') && !strchr(strrchr(brace, '}'), '"')) {
        brace[-1] = '\0';
    }
    if (!strpbrk(text, ",;|\t\"") && isdigit((unsigned char)*text)) {
        make_spaces_plain(text);
    }
    drop_note(text);
    char *end = text + strcspn(text, ",;|\t\""); /* of the words with no separator */
    char *gap = text + strcspn(text, " ");
    bool is_one_cell = gap < end && !end[strspn(end, ",; ")];
    if (is_one_cell && (strncmp(gap, " -- ", 4) == 0 || strncmp(gap, " -> ", 4) == 0)) {
        memset(gap, ' ', 4);
        *end = '\0';
    } else if (is_one_cell && text + strspn(text, "0123456789 ") == end) {
        *end = '\0';
    } else if (text[strspn(text, " ")] == '(' &&
               matches(text, "^ *\\([0-9][^(),]*[, ][^()]*\\)?[,;\t ]*$")) {
        for (char *mark = text; (mark = strpbrk(mark, "(),"));) {
            *mark = ' ';
        }
    }
}

/* The tests let most lines pass with no pattern tried. */
void clean_edge_line(char *text) {
    if (strpbrk(text, "\t\"") && strpbrk(text, " -")) {
        make_gaps_even(text);
    }
    if (*text && (strpbrk(text, "{#%-(\xC2") || strchr(",; ", text[strlen(text) - 1]))) {
        drop_ornaments(text);
    }
}

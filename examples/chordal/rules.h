/* Which edges of a chordal graph can go, and which can come, for 64 pairs at a time. It is written
 * once for the cores and the kernels. README.md has the two rules.
 *
 * Here a vertex goes by its position in a maximum cardinality search. A pair belongs to the row of
 * its later vertex. */
#ifndef EXAMPLES_CHORDAL_RULES_H
#define EXAMPLES_CHORDAL_RULES_H

#include "common/bits.h"

enum {
    MOVE_THREADS = 256, /* of a block */
    ROW_THREADS = 16    /* of those, that share a row */
};

/* A maximal clique is its separator, and then its own vertices: those from `first` up to the next
 * clique's. All of those can be joined to the same earlier vertices. */
typedef struct {
    uint32_t first;
    uint32_t component; /* where that starts; the vertices before it are in other components */
    uint32_t separator; /* its first step; the last comes before the next clique's */
} clique;

/* Step j of a separator, counting from 1. */
typedef struct {
    uint32_t vertex; /* the j-th earlier neighbour of the clique's first vertex */
    uint32_t limit;  /* the last position, up to that vertex, with j earlier neighbours */
} step;

/* Each vertex's neighbours are a bitset, of which only the words that are not 0 are held. */
typedef struct {
    uint32_t *starts; /* vertex v has the entries from starts[v] up to starts[v + 1] */
    uint32_t *places; /* by entry: which word it is; they rise within a vertex */
    uint64_t *bits;   /* by entry */
    uint64_t *firsts; /* a whole bitset, of the cliques' first vertices */
    clique *cliques;  /* and one more, at which the last ends */
    step *steps;
} chordal_tables;

/* Of a row's words, a thread takes the one at `offset` and then every `stride`-th. */
typedef struct {
    uint32_t offset;
    uint32_t stride;
} row_share;

typedef struct {
    uint32_t earlier;
    uint32_t later;
    uint32_t home; /* the clique that has the later vertex as its own */
    bool is_edge;  /* these two are the answer */
    bool is_legal;
} pair_question;

/* ---- Rows. */

/* The first of a vertex's entries whose word is `place` or a later one. A hub has every word, and
 * needs no search. The search has no branch that depends on the data, since none could be foreseen.
 */
ON_EITHER uint32_t find_entry(const chordal_tables *tables, uint32_t vertex, uint32_t place) {
    uint32_t low = tables->starts[vertex];
    uint32_t length = tables->starts[vertex + 1] - low;
    if (place < length && tables->places[low + place] == place) {
        return low + place;
    }
    for (; length > 1; length -= length / 2) {
        low += tables->places[low + length / 2] < place ? length / 2 : 0;
    }
    return low + (length > 0 && tables->places[low] < place);
}

ON_EITHER uint64_t row_word(const chordal_tables *tables, uint32_t vertex, uint32_t place) {
    uint32_t entry = find_entry(tables, vertex, place);
    bool is_held = entry < tables->starts[vertex + 1] && tables->places[entry] == place;
    return is_held ? tables->bits[entry] : 0;
}

ON_EITHER uint32_t row_length(const chordal_tables *tables, uint32_t vertex) {
    return tables->starts[vertex + 1] - tables->starts[vertex];
}

/* Appends the vertices of a word to `list`, if that is not NULL, and returns the new length. */
ON_EITHER uint32_t append_word(uint32_t *list, uint32_t length, uint32_t place, uint64_t bits) {
    if (!list) {
        return length + count_bits(bits);
    }
    for (; bits; bits &= bits - 1) {
        list[length++] = (uint32_t)lowest_bit(place, bits);
    }
    return length;
}

/* ---- Deleting. */

/* Of `edges`, which are earlier neighbours of `vertex` in one word, those that no separator holds
 * together with it. The separators that hold it are those of its later neighbours that are firsts.
 */
ON_EITHER uint64_t deletable_among(const chordal_tables *tables, uint32_t vertex, uint32_t place,
                                   uint64_t edges) {
    for (uint32_t entry = find_entry(tables, vertex, vertex / 64);
         edges && entry < tables->starts[vertex + 1]; entry++) {
        uint32_t word = tables->places[entry];
        uint64_t firsts = tables->bits[entry] & tables->firsts[word] & ~bits_below(word, vertex);
        for (; edges && firsts; firsts &= firsts - 1) {
            edges &= ~row_word(tables, (uint32_t)lowest_bit(word, firsts), place);
        }
    }
    return edges;
}

/* Counts the earlier vertices whose edge to `vertex` can go, and lists them unless `list` is NULL.
 */
ON_EITHER uint32_t find_deletable(const chordal_tables *tables, uint32_t vertex, row_share share,
                                  uint32_t *list) {
    uint32_t count = 0;
    for (uint32_t entry = tables->starts[vertex] + share.offset;
         entry < tables->starts[vertex + 1] && 64 * tables->places[entry] < vertex;
         entry += share.stride) {
        uint32_t place = tables->places[entry];
        uint64_t edges = tables->bits[entry] & bits_below(place, vertex);
        count = append_word(list, count, place, deletable_among(tables, vertex, place, edges));
    }
    return count;
}

/* ---- Adding. */

/* Of `others`, which are neighbours of `guide` in one word, those that can be joined to a clique's
 * own vertices. Taking the separator out first lets most words end early. */
ON_EITHER uint64_t addable_among(const chordal_tables *tables, const clique *home, uint32_t guide,
                                 uint32_t place, uint64_t others) {
    uint64_t found = 0;
    others &= bits_below(place, home->first) & ~row_word(tables, home->first, place);
    for (uint32_t index = home->separator; others && index < home[1].separator; index++) {
        step next = tables->steps[index];
        if (next.vertex != guide) {
            others &= row_word(tables, next.vertex, place);
        }
        if (next.vertex < next.limit) {
            found |= others & bits_below(place, next.limit);
        }
    }
    return found;
}

/* As find_deletable, for the earlier vertices of a clique's component that can be joined to its
 * own.
 *
 * Limits rise. So a word that only step j and later ones reach holds neighbours of each of the
 * first j vertices, and the one with the shortest row is the guide to such words. */
ON_EITHER uint32_t find_addable(const chordal_tables *tables, uint32_t number, row_share share,
                                uint32_t *list) {
    const clique *home = &tables->cliques[number];
    uint32_t count = 0;
    uint32_t guide = 0;
    uint32_t words_done = 0;
    for (uint32_t index = home->separator; index < home[1].separator; index++) {
        step next = tables->steps[index];
        if (index == home->separator ||
            row_length(tables, next.vertex) < row_length(tables, guide)) {
            guide = next.vertex;
        }
        uint32_t words = (next.limit + 63) / 64;
        if (next.vertex >= next.limit || words == words_done) {
            continue;
        }
        for (uint32_t entry = find_entry(tables, guide, words_done) + share.offset;
             entry < tables->starts[guide + 1] && tables->places[entry] < words;
             entry += share.stride) {
            uint32_t place = tables->places[entry];
            count = append_word(list, count, place,
                                addable_among(tables, home, guide, place, tables->bits[entry]));
        }
        words_done = words;
    }
    return count;
}

/* ---- One pair. */

ON_EITHER void answer_pair(const chordal_tables *tables, pair_question *pair) {
    const clique *home = &tables->cliques[pair->home];
    uint32_t place = pair->earlier / 64;
    uint64_t bit = bit_of(pair->earlier);
    pair->is_edge = (row_word(tables, pair->later, place) & bit) != 0;
    if (pair->is_edge) {
        pair->is_legal = deletable_among(tables, pair->later, place, bit) != 0;
    } else { /* no step has the later vertex, so as the guide it passes over none */
        pair->is_legal = pair->earlier < home->component ||
                         addable_among(tables, home, pair->later, place, bit) != 0;
    }
}

#endif

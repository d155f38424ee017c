/* The rules of evolution. Random numbers come from Philox (Salmon and others, "Parallel random
 * numbers: as easy as 1, 2, 3"), as a function of the seed, the generation and the individual. So
 * it does not matter who breeds a child, or when. */
#ifndef EXAMPLES_GA_RULES_H
#define EXAMPLES_GA_RULES_H

#include "ga/genes.h"

#include <Random123/philox.h>

enum {
    MUTATION_ODDS = 2 /* one child in so many has a gene drawn anew */
};

typedef struct {
    uint64_t seed;
    uint32_t number;
    uint32_t count; /* of individuals */
    uint32_t genes_each;
} generation;

typedef enum {
    FOR_FIRST_GENES,
    FOR_RIVALS,
    FOR_VARIATION
} purpose;

ON_EITHER philox4x32_ctr_t draw(generation now, purpose use, uint32_t index) {
    philox4x32_ctr_t counter = {{index, now.number, (uint32_t)use, 0}};
    philox4x32_key_t key = {{(uint32_t)now.seed, (uint32_t)(now.seed >> 32)}};
    return philox4x32(counter, key);
}

ON_EITHER uint32_t below(uint32_t bound, uint32_t bits) {
    return (uint32_t)((uint64_t)bits * bound >> 32);
}

/* Sets four genes of the first generation, counted through all its rows. */
ON_EITHER void sow_four(generation now, uint32_t four, int32_t *genes) {
    philox4x32_ctr_t bits = draw(now, FOR_FIRST_GENES, four);
    for (size_t word = 0; word < 4; word++) {
        size_t index = (size_t)four * 4 + word;
        if (index < (size_t)now.count * now.genes_each) {
            genes[index] = (int32_t)below(GENE_VALUES, bits.v[word]);
        }
    }
}

/* Of equal scores the earlier wins, so there is one best. */
ON_EITHER uint32_t fitter(const int64_t *scores, uint32_t a, uint32_t b) {
    bool wins = (scores[a] > scores[b]) | ((scores[a] == scores[b]) & (a < b));
    return wins ? a : b;
}

typedef struct {
    uint32_t mother;
    uint32_t father;
    uint32_t from_father;   /* a bit for each gene */
    uint32_t mutated_place; /* beyond the genes if there is no mutation */
    int32_t mutated_gene;
} pedigree;

/* Each parent wins a tournament of two. But an individual that beats all four rivals keeps its
 * place, unchanged. So the best is never lost, and no generation has to look for it. */
ON_EITHER pedigree plan_child(generation now, uint32_t row, const int64_t *scores,
                              philox4x32_ctr_t rivals, philox4x32_ctr_t variation) {
    uint32_t mother = fitter(scores, below(now.count, rivals.v[0]), below(now.count, rivals.v[1]));
    uint32_t father = fitter(scores, below(now.count, rivals.v[2]), below(now.count, rivals.v[3]));
    bool survives = fitter(scores, row, fitter(scores, mother, father)) == row;
    uint32_t place = below(MUTATION_ODDS * now.genes_each, variation.v[1]);
    pedigree plan = {survives ? row : mother, survives ? row : father, variation.v[0],
                     survives ? now.genes_each : place,
                     (int32_t)below(GENE_VALUES, variation.v[2])};
    return plan;
}

#endif

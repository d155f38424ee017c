/* The rules of evolution. Random numbers come from Philox (Salmon and others, "Parallel random
 * numbers: as easy as 1, 2, 3"), as a function of the seed, the generation and the individual. So
 * it does not matter who breeds a child, or when. */
#ifndef EXAMPLES_GA_RULES_H
#define EXAMPLES_GA_RULES_H

#include "ga/genes.h"

#include <Random123/philox.h>

enum {
    BROOD = BLOCK_THREADS,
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

/* As `condition ? a : b`, with no branch for a processor to guess wrong half of the time. */
ON_EITHER uint32_t pick(uint32_t condition, uint32_t a, uint32_t b) {
    return b ^ ((a ^ b) & (0 - condition));
}

/* Of equal scores the earlier wins, so there is one best. */
ON_EITHER uint32_t fitter(const int64_t *scores, uint32_t a, uint32_t b) {
    uint32_t is_higher = scores[a] > scores[b];
    uint32_t is_equal = scores[a] == scores[b];
    return pick(is_higher | (is_equal & (a < b)), a, b);
}

/* A brood of neighbouring children draws four places, and takes its rivals in order from each. Any
 * individual is as likely as any other to be a child's rival, and yet memory is read in runs. */
ON_EITHER philox4x32_ctr_t draw_runs(generation now, uint32_t brood) {
    return draw(now, FOR_RIVALS, brood);
}

ON_EITHER uint32_t rival_in(generation now, uint32_t run, uint32_t row) {
    uint32_t rival = below(now.count, run) + row % BROOD; /* less than twice the count */
    return rival < now.count ? rival : rival - now.count;
}

typedef struct {
    uint32_t mother;
    uint32_t father;
    uint32_t from_father;   /* a bit for each gene */
    uint32_t mutated_place; /* beyond the genes if there is no mutation */
    uint32_t mutated_gene;
} pedigree;

/* Each parent wins a tournament of two. But an individual that beats all four rivals keeps its
 * place, unchanged. So the best is never lost, and no generation has to look for it. */
ON_EITHER pedigree plan_child(generation now, const int64_t *scores, philox4x32_ctr_t runs,
                              uint32_t row) {
    uint32_t mother = fitter(scores, rival_in(now, runs.v[0], row), rival_in(now, runs.v[1], row));
    uint32_t father = fitter(scores, rival_in(now, runs.v[2], row), rival_in(now, runs.v[3], row));
    uint32_t survives = fitter(scores, row, fitter(scores, mother, father)) == row;
    philox4x32_ctr_t bits = draw(now, FOR_VARIATION, row);
    uint32_t place = below(MUTATION_ODDS * now.genes_each, bits.v[1]);
    pedigree plan = {pick(survives, row, mother), pick(survives, row, father), bits.v[0],
                     pick(survives, MAX_GENES, place), below(GENE_VALUES, bits.v[2])};
    return plan;
}

ON_EITHER int32_t inherit(pedigree plan, uint32_t place, int32_t mothers, int32_t fathers) {
    uint32_t gene = pick(plan.from_father >> place & 1, (uint32_t)fathers, (uint32_t)mothers);
    return (int32_t)pick(place == plan.mutated_place, plan.mutated_gene, gene);
}

#endif

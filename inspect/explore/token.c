/* A schedule's plan as text, and back. */
#include "inspect/explore/schedule.h"

#include "base/error.h"
#include "inspect/common/text.h"

#include <inttypes.h>
#include <strings.h>

_Static_assert(sizeof "order" + GEARS_EXPLORE_MAX_DEPTH * sizeof "-99999.99999" <=
                   GEARS_SCHEDULE_SIZE,
               "a token fits");

static bool skip(const char **text, const char *word) {
    bool is_there = strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

static bool read_field(const char **text, const char *before, uint64_t most, uint64_t *number) {
    return skip(text, before) && gears_text_number(text, most, number);
}

static bool read_pct(const char **text, schedule_plan *plan) {
    uint64_t depth = 0;
    bool is_read = read_field(text, "-", UINT64_MAX, &plan->seed) &&
                   read_field(text, "-", GEARS_EXPLORE_MAX_DEPTH, &depth) &&
                   read_field(text, "-", UINT64_MAX, &plan->length);
    plan->strategy = GEARS_EXPLORE_PCT;
    plan->depth = depth;
    return is_read && depth > 0;
}

static bool read_detours(const char **text, schedule_plan *plan) {
    plan->strategy = GEARS_EXPLORE_EXHAUSTIVE;
    for (; **text == '-' && plan->depth < GEARS_EXPLORE_MAX_DEPTH; plan->depth++) {
        uint64_t fork = 0;
        uint64_t skips = 0;
        if (!read_field(text, "-", MOST_FORKS - 1, &fork) ||
            !read_field(text, ".", MOST_FORKS - 1, &skips) ||
            (plan->depth > 0 && fork <= plan->detours[plan->depth - 1].fork)) {
            return false;
        }
        plan->detours[plan->depth] = (detour){(uint32_t)fork, (uint32_t)skips};
    }
    return true;
}

/* A token that was pasted may have brought space with it. */
int gears_plan_parse(const char *token, schedule_plan *plan) {
    static const char space[] = " \t\r\n";
    *plan = (schedule_plan){.strategy = GEARS_EXPLORE_RANDOM};
    const char *text = token + strspn(token, space);
    bool is_read = false;
    if (skip(&text, "pct")) {
        is_read = read_pct(&text, plan);
    } else if (skip(&text, "order")) {
        is_read = read_detours(&text, plan);
    } else {
        is_read = gears_text_number(&text, UINT64_MAX, &plan->seed);
    }
    if (!is_read || text[strspn(text, space)] != '\0') {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the schedule '%.80s' is neither a whole number nor a token such as "
                      "pct-7-3-40 or order-2.1",
                      token);
    }
    return GEARS_OK;
}

schedule_token gears_plan_token(const schedule_plan *plan) {
    schedule_token token = {"order"};
    if (plan->strategy == GEARS_EXPLORE_RANDOM) {
        snprintf(token.text, sizeof token.text, "%" PRIu64, plan->seed);
    } else if (plan->strategy == GEARS_EXPLORE_PCT) {
        snprintf(token.text, sizeof token.text, "pct-%" PRIu64 "-%zu-%" PRIu64, plan->seed,
                 plan->depth, plan->length);
    }
    for (size_t index = 0; plan->strategy == GEARS_EXPLORE_EXHAUSTIVE && index < plan->depth;
         index++) {
        size_t used = strlen(token.text);
        snprintf(token.text + used, sizeof token.text - used, "-%" PRIu32 ".%" PRIu32,
                 plan->detours[index].fork, plan->detours[index].skips);
    }
    return token;
}

#include "support/test.h"

TEST(each_status_has_words_of_its_own_and_any_other_number_is_unknown) {
    ck_assert_str_eq(gears_status_text(GEARS_SUSPENDED), "suspended");
    ck_assert_str_eq(gears_status_text(GEARS_SUSPENDED + 1), "unknown status");
    ck_assert_str_eq(gears_status_text(GEARS_ERROR_BUSY - 1), "unknown status");
    for (int status = GEARS_ERROR_BUSY; status <= GEARS_SUSPENDED; status++) {
        for (int other = GEARS_ERROR_BUSY - 1; other < status; other++) {
            REQUIRE(strcmp(gears_status_text(status), gears_status_text(other)) != 0);
        }
    }
}

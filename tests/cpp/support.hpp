/* What the tests of <gears/gears.hpp> share. */
#ifndef TESTS_CPP_SUPPORT_HPP
#define TESTS_CPP_SUPPORT_HPP

#include "support/test.h"

#include <gears/gears.hpp>

#include <atomic>

/* The statement throws that type, and its what() holds `words`. */
#define REQUIRE_THROWS(type, words, ...) REQUIRE(throws<type>(words, [&] { __VA_ARGS__; }))

template <class Exception, class Call>
bool throws(const char *words, Call call) {
    try {
        call();
    } catch (const Exception &caught) {
        return strstr(caught.what(), words) != nullptr;
    }
    return false;
}

/* The status of the gears::error that a call throws, or GEARS_OK. */
template <class Call>
int status_of(Call call) {
    try {
        call();
    } catch (const gears::error &caught) {
        return caught.status();
    }
    return GEARS_OK;
}

/* Counts its objects. It can be moved but not copied, and must not be destroyed twice. */
class counted {
  public:
    static inline std::atomic<int> alive{0};

    counted() {
        alive++;
    }
    counted(counted && /*other*/) noexcept : counted() {
    }
    ~counted() {
        REQUIRE(!is_destroyed_);
        is_destroyed_ = true;
        alive--;
    }

  private:
    volatile bool is_destroyed_ = false;
};

/* An exception that no library would throw. It counts its objects too. */
struct own_error : std::runtime_error {
    static inline std::atomic<int> alive{0};

    explicit own_error(const char *words) : std::runtime_error(words) {
        alive++;
    }
    own_error(const own_error &other) noexcept : std::runtime_error(other) {
        alive++;
    }
    ~own_error() override {
        alive--;
    }
};

inline void await_flag(const std::atomic<bool> &flag) {
    while (!flag) {
        test_sleep_ms(1);
    }
}

#endif

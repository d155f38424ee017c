/** @file
 * Gears for C++17: typed gears that end with their objects, and lambdas as tasks. With C++20 a task
 * may be a coroutine, and under nvcc a `__global__` function. docs/cpp.md is its guide.
 *
 * It calls the public C API alone, whose headers have the contracts; `handle()` gives the C handle
 * of an object. A call that is refused throws gears::error, but a refused child fails its parent as
 * in C. Gears, scopes and graphs must be destroyed before their runtime. */
#ifndef GEARS_GEARS_HPP
#define GEARS_GEARS_HPP

#include <gears/cuda.h>
#include <gears/gears.h>

#include <exception>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

/** @cond */
#if defined(__cpp_impl_coroutine)
#include <coroutine>
#endif

#ifdef __CUDACC__
#define GEARS_ANYWHERE_ __host__ __device__
#else
#define GEARS_ANYWHERE_
#endif
/** @endcond */

/** Gears for C++, and for kernels. */
namespace gears {

/* ---- Errors. */

/** A call was refused, or a task did not succeed for a cause other than its own exception. If it
 * was skipped for another task's exception, std::rethrow_if_nested throws that. */
class error : public std::runtime_error {
  public:
    /** From a status and its message. */
    error(int status, const char *message) : std::runtime_error(message), status_(status) {
    }

    /** GEARS_ERROR_INVALID and so on. */
    int status() const noexcept {
        return status_;
    }

  private:
    int status_;
};

namespace detail {

/* A task's exception, on its way with the task's failure. */
struct attached_exception : gears_attachment {
    std::exception_ptr thrown;
};

/* Where the wait or the acquire that this thread is in wants such an exception; else NULL. It is
 * visible so that a shared library's tasks find the one that the program's wait has set. */
[[gnu::visibility("default")]] inline thread_local std::exception_ptr *reported_exception = nullptr;

inline void report_exception(gears_attachment *attachment) {
    if (reported_exception != nullptr) {
        *reported_exception = static_cast<attached_exception *>(attachment)->thrown;
    }
}

[[gnu::visibility("default")]] inline void release_exception(gears_attachment *attachment) {
    delete static_cast<attached_exception *>(attachment);
}

/* For a `catch` block in a segment. */
[[gnu::cold]] inline int fail_for_exception(gears_context *ctx) noexcept {
    const char *message = "it threw something that is no std::exception";
    try {
        throw;
    } catch (const std::exception &caught) {
        message = caught.what(); /* it lives on, since the caller's block has not ended */
    } catch (...) {
    }
    auto *attachment = new (std::nothrow)
        attached_exception{{report_exception, release_exception}, std::current_exception()};
    return attachment != nullptr ? gears_fail_with(ctx, attachment, message)
                                 : gears_fail(ctx, "%s", message);
}

[[noreturn, gnu::cold]] inline void throw_failure(int status, const char *message,
                                                  const std::exception_ptr &cause) {
    if (!cause) {
        throw error(status, message);
    }
    try {
        std::rethrow_exception(cause);
    } catch (...) {
        if (status == GEARS_ERROR_SKIPPED) {
            std::throw_with_nested(error(status, message));
        }
        throw;
    }
}

inline void check(int status) {
    if (status != GEARS_OK) {
        throw_failure(status, gears_last_error(), nullptr);
    }
}

/* Make one before a wait or an acquire, to check its result by. */
class exception_catcher {
  public:
    exception_catcher() noexcept : outer_(std::exchange(reported_exception, &caught_)) {
    }
    exception_catcher(const exception_catcher &) = delete;
    exception_catcher &operator=(const exception_catcher &) = delete;
    ~exception_catcher() {
        reported_exception = outer_;
    }

    void check(int status) const {
        if (status != GEARS_OK) {
            throw_failure(status, gears_last_error(), caught_);
        }
    }

  private:
    std::exception_ptr caught_;
    std::exception_ptr *outer_; /* a wait may run tasks */
};

} // namespace detail

/* ---- Spans: what a task sees of a gear. Kernels can take them too. */

/** The elements of a vector. `T` is const if they are only read. */
template <class T, int Dimensions = 1>
class span {
    static_assert(Dimensions == 1, "gears: a gear has 0, 1 or 2 dimensions");

  public:
    /** So many elements from `first`. */
    GEARS_ANYWHERE_ span(T *first, size_t size) noexcept : first_(first), size_(size) {
    }
    /** The same elements, as const. */
    template <class Other, class = std::enable_if_t<std::is_same_v<const Other, T>>>
    GEARS_ANYWHERE_ span(span<Other> other) noexcept : span(other.data(), other.size()) {
    }

    /** The first element. */
    GEARS_ANYWHERE_ T *data() const noexcept {
        return first_;
    }
    /** How many elements there are. */
    GEARS_ANYWHERE_ size_t size() const noexcept {
        return size_;
    }
    /** An element; the index is not checked. */
    GEARS_ANYWHERE_ T &operator[](size_t index) const noexcept {
        return first_[index];
    }
    /** For a range-based `for`, and for algorithms. */
    GEARS_ANYWHERE_ T *begin() const noexcept {
        return first_;
    }
    /** Likewise. */
    GEARS_ANYWHERE_ T *end() const noexcept {
        return first_ + size_;
    }

  private:
    T *first_;
    size_t size_;
};

/** A single value. It acts as a pointer, and converts to one. */
template <class T>
class span<T, 0> {
  public:
    /** The value at that address. */
    GEARS_ANYWHERE_ explicit span(T *value) noexcept : value_(value) {
    }
    /** The same value, as const. */
    template <class Other, class = std::enable_if_t<std::is_same_v<const Other, T>>>
    GEARS_ANYWHERE_ span(span<Other, 0> other) noexcept : span(other.data()) {
    }

    /** Its address. */
    GEARS_ANYWHERE_ T *data() const noexcept {
        return value_;
    }
    /** Likewise. */
    GEARS_ANYWHERE_ operator T *() const noexcept {
        return value_;
    }
    /** Likewise. */
    GEARS_ANYWHERE_ T *operator->() const noexcept {
        return value_;
    }
    /** `if (x)` would test the address, where `*x` is meant. */
    operator bool() const = delete;

  private:
    T *value_;
};

/** A row-major matrix, which may have gaps between its rows. So it has no iterators. */
template <class T>
class span<T, 2> {
  public:
    /** `stride` is the elements from the start of one row to that of the next. */
    GEARS_ANYWHERE_ span(T *first, size_t rows, size_t columns, size_t stride) noexcept
        : first_(first), rows_(rows), columns_(columns), stride_(stride) {
    }
    /** The same elements, as const. */
    template <class Other, class = std::enable_if_t<std::is_same_v<const Other, T>>>
    GEARS_ANYWHERE_ span(span<Other, 2> other) noexcept
        : span(other.data(), other.rows(), other.columns(), other.stride()) {
    }

    /** The first element. */
    GEARS_ANYWHERE_ T *data() const noexcept {
        return first_;
    }
    /** How many there are. */
    GEARS_ANYWHERE_ size_t rows() const noexcept {
        return rows_;
    }
    /** Likewise. */
    GEARS_ANYWHERE_ size_t columns() const noexcept {
        return columns_;
    }
    /** In elements. On a GPU it may differ from the host's. */
    GEARS_ANYWHERE_ size_t stride() const noexcept {
        return stride_;
    }
    /** An element; the indices are not checked. */
    GEARS_ANYWHERE_ T &operator()(size_t row, size_t column) const noexcept {
        return first_[row * stride_ + column];
    }
    /** One row. */
    GEARS_ANYWHERE_ span<T> row(size_t index) const noexcept {
        return {first_ + index * stride_, columns_};
    }

  private:
    T *first_;
    size_t rows_;
    size_t columns_;
    size_t stride_;
};

/* ---- Gears. */

class scope_ref;
template <class T, int Dimensions = 1>
class gear;

/** A gear that this object does not own: a part, or a copy of a handle for a task to capture. It is
 * a single value, a vector or a matrix, for 0, 1 or 2 dimensions. */
template <class T, int Dimensions = 1>
class gear_ref {
  public:
    /** No gear; an access to it is refused. */
    gear_ref() = default;

    /** It would outlive a temporary's gear. */
    gear_ref(gear<T, Dimensions> &&) = delete;
    /** Likewise. */
    gear_ref &operator=(gear<T, Dimensions> &&) = delete;

    /** For a gear that was made in C. It throws if that has another shape or size of element. */
    explicit gear_ref(gears_gear *handle) : handle_(handle) {
        if (handle != nullptr && !fits(*gears_data_of(handle))) {
            throw error(GEARS_ERROR_INVALID, "the gear has another shape or size of element");
        }
    }

    /** The C handle. */
    gears_gear *handle() const noexcept {
        return handle_;
    }
    /** As gears_region_of: where it lies in its whole array, and its rows and columns. */
    gears_region region() const noexcept {
        return gears_region_of(handle_);
    }
    /** How many elements it has. */
    size_t size() const noexcept {
        gears_region own = region();
        return own.rows * own.columns;
    }

  private:
    static bool fits(const gears_data &data) {
        if (data.kind != GEARS_ARRAY) {
            return data.kind == GEARS_STRUCT && Dimensions == 0 && data.user.size == sizeof(T);
        }
        return data.array.element_size == sizeof(T) && (Dimensions == 2 || data.array.rows == 1) &&
               (Dimensions > 0 || data.array.columns == 1);
    }

    gears_gear *handle_ = nullptr;
};

namespace detail {

/* An acquire of no gear is refused in any case, but in a task for being a blocking call. */
inline bool is_in_task(gears_runtime *runtime) noexcept {
    return gears_acquire(gears_runtime_scope(runtime), gears_read(nullptr), 0, nullptr) ==
           GEARS_ERROR_IN_SEGMENT;
}

/* Waits for a gear's tasks. If that could never end they are cancelled, since they would else run
 * later, on memory that is gone. */
inline bool await_tasks(gears_runtime *runtime, gears_scope *made_in, gears_gear *gear) noexcept {
    gears_scope *scope = gears_runtime_scope(runtime);
    gears_access use = gears_use(gear, GEARS_UPDATE | GEARS_ORDER_ONLY);
    int status = gears_acquire(scope, use, GEARS_FOREVER, nullptr);
    if (status == GEARS_OK) {
        gears_release(scope, gear);
    } else if (status == GEARS_ERROR_STALLED) {
        gears_cancel(scope);
        gears_cancel(made_in);
    }
    return status != GEARS_ERROR_IN_SEGMENT && status != GEARS_ERROR_STALLED;
}

/* `borrowed_in` is NULL unless the memory is borrowed. A scope of its own then waits for the
 * destruction alone, and takes no failure that is meant for another wait. */
inline void destroy_gear(gears_runtime *runtime, gears_scope *borrowed_in,
                         gears_gear *gear) noexcept {
    gears_scope *own = nullptr;
    if (borrowed_in != nullptr && await_tasks(runtime, borrowed_in, gear) &&
        gears_scope_open(runtime, &own) == GEARS_OK) {
        gears_destroy(own, gear);
        gears_scope_close(own);
    } else {
        gears_destroy(gears_runtime_scope(runtime), gear);
    }
}

} // namespace detail

/** Owns a gear or a view, and destroys it after the tasks that were submitted on it. For borrowed
 * memory the destructor blocks until that holds its last contents, except in a task. If that is a
 * stall, it cancels the runtime's own scope and the one that made the gear.
 *
 * A gear that a task makes for its children ends with that task instead, or by context::destroy. A
 * view must not outlive its array. */
template <class T, int Dimensions>
class gear : public gear_ref<T, Dimensions> {
  public:
    /** No gear. */
    gear() = default;
    /** Takes over the other's gear. */
    gear(gear &&other) noexcept {
        swap(other);
    }
    /** Destroys its own gear first. */
    gear &operator=(gear &&other) noexcept {
        gear(std::move(other)).swap(*this);
        return *this;
    }
    ~gear() {
        if (runtime_ != nullptr) {
            detail::destroy_gear(runtime_, borrowed_in_, this->handle());
        }
    }

  private:
    friend class scope_ref;

    gear(gears_gear *handle, gears_runtime *runtime, gears_scope *borrowed_in)
        : gear_ref<T, Dimensions>(handle), runtime_(runtime), borrowed_in_(borrowed_in) {
    }

    void swap(gear &other) noexcept {
        std::swap<gear_ref<T, Dimensions>>(*this, other);
        std::swap(runtime_, other.runtime_);
        std::swap(borrowed_in_, other.borrowed_in_);
    }

    gears_runtime *runtime_ = nullptr; /* NULL if there is nothing to destroy */
    gears_scope *borrowed_in_ = nullptr;
};

/* ---- Accesses. */

/** What a task does with a gear, and the `Argument` that its function is given for that. */
template <class Argument, unsigned Mode>
struct access {
    gears_access raw; /**< as C has it */
};

/** As gears_read. */
template <class T, int Dimensions>
access<span<const T, Dimensions>, GEARS_READ> read(const gear_ref<T, Dimensions> &gear) {
    return {gears_read(gear.handle())};
}

/** As gears_write. */
template <class T, int Dimensions>
access<span<T, Dimensions>, GEARS_WRITE> write(const gear_ref<T, Dimensions> &gear) {
    static_assert(!std::is_const_v<T>, "gears: a gear of const elements can only be read");
    return {gears_write(gear.handle())};
}

/** As gears_update. */
template <class T, int Dimensions>
access<span<T, Dimensions>, GEARS_UPDATE> update(const gear_ref<T, Dimensions> &gear) {
    static_assert(!std::is_const_v<T>, "gears: a gear of const elements can only be read");
    return {gears_update(gear.handle())};
}

/** As gears_commute. */
template <class T, int Dimensions>
access<span<T, Dimensions>, GEARS_COMMUTE> commute(const gear_ref<T, Dimensions> &gear) {
    static_assert(!std::is_const_v<T>, "gears: a gear of const elements can only be read");
    return {gears_commute(gear.handle())};
}

/** As gears_scratch, for so many elements. */
template <class T>
access<span<T>, GEARS_SCRATCH> scratch(size_t count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(max_align_t),
                  "gears: scratch is for trivially copyable types that are not over-aligned");
    return {gears_scratch(count <= SIZE_MAX / sizeof(T) ? count * sizeof(T) : SIZE_MAX)};
}

/** Adds GEARS_ORDER_ONLY, for a task that only passes the gear on to its children. Its function is
 * given the gear_ref in place of a span. */
template <class T, int Dimensions, unsigned Mode>
access<gear_ref<T, Dimensions>, Mode | GEARS_ORDER_ONLY>
order_only(access<span<T, Dimensions>, Mode> use) {
    static_assert(Mode != GEARS_REDUCE && Mode != GEARS_SCRATCH,
                  "gears: order_only is for read, write, update and commute");
    use.raw.mode |= GEARS_ORDER_ONLY;
    return {use.raw};
}

/* reduce.cuh defines these, for kernels. On the host they only name the built-in operators. */
struct sum;
struct minimum;
struct maximum;

namespace detail {

template <class Operation>
inline constexpr const char *builtin_name = nullptr;
template <>
inline constexpr const char *builtin_name<sum> = "sum";
template <>
inline constexpr const char *builtin_name<minimum> = "min";
template <>
inline constexpr const char *builtin_name<maximum> = "max";

/* ---- The names of types and kernels, for messages and the tools. */

struct name_text {
    char text[128];
};

/* The compiler ends a signature in "[T = name]" or "[with T = name]". */
constexpr name_text name_in(const char *signature) {
    while (*signature != '=' && *signature != '\0') {
        signature++;
    }
    signature += *signature == '=' ? 2 : 0;
    name_text name{};
    for (size_t at = 0; at + 1 < sizeof name.text && signature[at] && signature[at + 1]; at++) {
        name.text[at] = signature[at];
    }
    return name;
}

template <class T>
constexpr const char *signature_with() {
    return __PRETTY_FUNCTION__;
}

template <class T>
inline constexpr name_text name_of = name_in(signature_with<T>());

template <class Operation, class T>
void combine_values(void *into, const void *from, size_t count, void * /*user*/) noexcept {
    T *totals = static_cast<T *>(into);
    for (size_t index = 0; index < count; index++) {
        totals[index] = Operation::combine(totals[index], static_cast<const T *>(from)[index]);
    }
}

template <class Operation, class T>
const gears_operator *operator_for() {
    if constexpr (builtin_name<Operation> != nullptr) {
        static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                      "gears: sum, minimum and maximum are for numbers of 32 or 64 bits");
        char kind = "uif"[std::is_signed_v<T> + std::is_floating_point_v<T>];
        static const gears_operator *const builtin =
            gears_builtin_operator(builtin_name<Operation>, kind, sizeof(T));
        return builtin;
    } else {
        static const T identity = Operation::identity();
        static const gears_operator own = {name_of<Operation>.text,
                                           sizeof(T),
                                           &identity,
                                           combine_values<Operation, T>,
                                           {},
                                           {},
                                           {}};
        return &own;
    }
}

} // namespace detail

/** As gears_reduce. `Operation` is gears::sum, gears::minimum or gears::maximum. For the CPU it may
 * also be a type with `static T identity()` and `static T combine(T earlier, T later)`, which must
 * not throw. */
template <class Operation, class T, int Dimensions>
access<span<T, Dimensions>, GEARS_REDUCE> reduce(const gear_ref<T, Dimensions> &gear) {
    static_assert(!std::is_const_v<T>, "gears: a gear of const elements can only be read");
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(max_align_t),
                  "gears: a reduction is of trivially copyable types that are not over-aligned");
    return {gears_reduce(gear.handle(), detail::operator_for<Operation, std::remove_const_t<T>>())};
}

/* ---- From slots to arguments. */

namespace detail {

template <class T>
struct type {};

/* A single value may be a struct, whose pointer lies where an array's does. */
template <class T>
span<T, 0> span_of(type<span<T, 0>> /*wanted*/, const gears_array &array) {
    return span<T, 0>(static_cast<T *>(array.pointer));
}

/* Scratch is counted in bytes. */
template <class T>
span<T> span_of(type<span<T>> /*wanted*/, const gears_array &array) {
    return {static_cast<T *>(array.pointer), array.columns * array.element_size / sizeof(T)};
}

template <class T>
span<T, 2> span_of(type<span<T, 2>> /*wanted*/, const gears_array &array) {
    return {static_cast<T *>(array.pointer), array.rows, array.columns, array.stride};
}

/* Whether it has data() and size(), as a std::vector has. */
template <class T, class = void>
inline constexpr bool is_container = false;
template <class T>
inline constexpr bool is_container<
    T, std::void_t<decltype(std::declval<T &>().data() + std::declval<T &>().size())>> = true;

template <class T>
inline constexpr bool is_access = false;
template <class Argument, unsigned Mode>
inline constexpr bool is_access<access<Argument, Mode>> = true;

/* Holds the argument for one slot while the task's function runs. */
template <class Access>
struct bound_slot;

template <class Argument, unsigned Mode>
struct bound_slot<access<Argument, Mode>> {
    using argument_type = Argument;

    bound_slot(gears_context *ctx, size_t slot) : argument_(find(ctx, slot)) {
    }
    Argument &get() {
        return argument_;
    }

  private:
    static Argument find(gears_context *ctx, size_t slot) {
        if constexpr ((Mode & GEARS_ORDER_ONLY) != 0) {
            return Argument(gears_slot_gear(ctx, slot));
        } else {
            return span_of(type<Argument>{}, gears_slot(ctx, slot)->array);
        }
    }

    Argument argument_;
};

template <class Access>
using argument_for = typename bound_slot<Access>::argument_type &;

template <class T>
inline constexpr bool is_cheap_to_copy = std::is_trivially_copy_constructible_v<T> &&
                                             std::is_trivially_copy_assignable_v<T> &&
                                         sizeof(T) <= 64;

/* Holds an argument while a piece of a loop runs. A single value that is read or reduced into is a
 * local copy, which can stay in a register: it would else be reloaded after every store. */
template <class Access, class = void>
struct loop_argument {
    argument_for<Access> argument;

    argument_for<Access> get() const {
        return argument;
    }
};

template <class T, unsigned Mode>
struct loop_argument<access<span<T, 0>, Mode>,
                     std::enable_if_t<(Mode == GEARS_READ || Mode == GEARS_REDUCE) &&
                                      is_cheap_to_copy<std::remove_const_t<T>>>> {
    span<T, 0> home;
    T copy = *home;

    ~loop_argument() {
        if constexpr (Mode == GEARS_REDUCE) {
            *home = copy;
        }
    }
    span<T, 0> get() {
        return span<T, 0>(&copy);
    }
};

} // namespace detail

/* ---- Segments. Each type of function has one, for the life of the process. */

class context;
class coroutine;

namespace detail {

/* A frame is copied as bytes and never destroyed. Any other function lies on the heap. */
template <class Function>
inline constexpr bool lies_in_frame = std::is_trivially_copyable_v<Function> &&
                                      alignof(Function) <= alignof(max_align_t);

template <class Head, class Function>
struct frame_of : Head {
    std::conditional_t<lies_in_frame<Function>, Function, Function *> stored;
};

template <class Head, class Function>
Function &function_in(frame_of<Head, Function> &frame) {
    if constexpr (lies_in_frame<Function>) {
        return frame.stored;
    } else {
        return *frame.stored;
    }
}

template <class Function>
void delete_function(void *function) {
    delete static_cast<Function *>(function);
}

/* In place of std::unique_ptr, whose header is slow to compile. */
template <class Function>
struct deleter {
    Function *function;

    ~deleter() {
        delete function;
    }
};

template <class Function>
void delete_at_outcome(const gears_outcome * /*outcome*/, void *function) {
    delete_function<Function>(function);
}

template <class Segment>
int enter(gears_context *ctx, void *frame) noexcept {
    try {
        return Segment::run(ctx, *static_cast<typename Segment::frame *>(frame));
    } catch (...) {
        return fail_for_exception(ctx);
    }
}

template <class Segment>
inline gears_code code_of = {name_of<typename Segment::function>.text,
                             enter<Segment>,
                             sizeof(typename Segment::frame),
                             {},
                             {},
                             {},
                             {}};

struct no_call {};

/* The result of calling a function, or else no_call. std::invoke_result would put a dozen more
 * lines before each error in the body of a generic lambda. */
template <class Function, class... Arguments>
auto try_call(int) -> decltype(std::declval<Function &>()(std::declval<Arguments>()...));
template <class Function, class... Arguments>
no_call try_call(...);

template <class Function, class... Arguments>
using result_of = decltype(try_call<Function, Arguments...>(0));

/* A task's function takes a context first only if it cannot be called without. */
template <class Function, class... Accesses>
inline constexpr bool takes_context =
    std::is_same_v<result_of<Function, argument_for<Accesses>...>, no_call>;

template <class Function, class... Accesses>
auto try_task() {
    if constexpr (takes_context<Function, Accesses...>) {
        return type<result_of<Function, context &, argument_for<Accesses>...>>{};
    } else {
        return type<result_of<Function, argument_for<Accesses>...>>{};
    }
}

template <class Result, class Function, class... Accesses>
inline constexpr bool task_returns =
    std::is_same_v<decltype(try_task<Function, Accesses...>()), type<Result>>;

/* It is defined once the context is. */
template <class Function, class... Accesses, size_t... Slots>
auto call_with_slots(gears_context *ctx, Function &function, std::index_sequence<Slots...> /*all*/);

struct no_head {};

template <class Function, class... Accesses>
struct task_segment {
    using function = Function;
    using head = no_head;
    using frame = frame_of<head, Function>;

    static int run(gears_context *ctx, frame &own) {
        call_with_slots<Function, Accesses...>(ctx, function_in(own),
                                               std::index_sequence_for<Accesses...>{});
        return gears_exit(ctx);
    }
};

template <class Function, class... Accesses>
struct coroutine_segment;

template <class Function, class... Accesses>
struct loop_segment {
    using function = Function;
    using head = gears_range;
    using frame = frame_of<head, Function>;

    /* A local copy of the captures can stay in registers, as in loop_argument. */
    using local = std::conditional_t<std::is_trivially_copy_constructible_v<Function> &&
                                         sizeof(Function) <= 128,
                                     const Function, const Function &>;

    template <class... Arguments>
    static void iterate(gears_range piece, local body, Arguments... arguments) {
        for (size_t index = piece.begin; index < piece.end; index++) {
            body(size_t{index}, arguments...);
        }
    }

    /* It is not inlined, so that no local copy has to outlive a call that finds a slot. */
    [[gnu::noinline]] static void run_piece(frame &own, argument_for<Accesses>... arguments) {
        iterate(own, function_in(own), loop_argument<Accesses>{arguments}.get()...);
    }

    template <size_t... Slots>
    static void bind([[maybe_unused]] gears_context *ctx, frame &own,
                     std::index_sequence<Slots...> /*all*/) {
        run_piece(own, bound_slot<Accesses>(ctx, Slots).get()...);
    }

    static int run(gears_context *ctx, frame &own) {
        bind(ctx, own, std::index_sequence_for<Accesses...>{});
        return gears_exit(ctx);
    }
};

/* What a context gives for a coroutine to await. */
struct joining {};
struct sleeping {
    int64_t duration_ms;
};

} // namespace detail

/* ---- Scopes. */

/** How a task is scheduled; see gears_task. */
struct task_options {
    gears_priority priority = GEARS_NORMAL; /**< children do not inherit it */
    uint64_t precedence = 0;                /**< for a critical path */
    bool is_blocking = false;               /**< GEARS_BLOCKING */
};

/** The indices of a loop; see gears_range. */
struct range : gears_range {
    /** From 0 to before `count`. */
    range(size_t count) noexcept : range(0, count) {
    }
    /** From `first` to before `past`, in pieces of at most `longest`; 0 leaves that to Gears. */
    range(size_t first, size_t past, size_t longest = 0) noexcept
        : gears_range{first, past, longest} {
    }
};

/** A span of a gear that this thread holds, until this object is destroyed on the same thread. */
template <class T, int Dimensions = 1>
class acquired : public span<T, Dimensions> {
  public:
    acquired(const acquired &) = delete;
    acquired &operator=(const acquired &) = delete;
    ~acquired() {
        gears_release(scope_, gear_);
    }

  private:
    friend class scope_ref;

    acquired(gears_scope *scope, gears_gear *gear)
        : span<T, Dimensions>(
              detail::span_of(detail::type<span<T, Dimensions>>{}, gears_data_of(gear)->array)),
          scope_(scope), gear_(gear) {
    }

    gears_scope *scope_;
    gears_gear *gear_;
};

/** Owns a recorded graph. The captures of its tasks are destroyed after it and its last replay. */
class graph {
  public:
    /** No graph. */
    graph() = default;
    /** Takes over the other's graph. */
    graph(graph &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {
    }
    /** Destroys its own graph first. */
    graph &operator=(graph &&other) noexcept {
        gears_graph_destroy(std::exchange(handle_, std::exchange(other.handle_, nullptr)));
        return *this;
    }
    ~graph() {
        gears_graph_destroy(handle_);
    }

    /** The C handle. */
    gears_graph *handle() const noexcept {
        return handle_;
    }

  private:
    friend class scope_ref;

    gears_graph *handle_ = nullptr;
};

#ifdef __CUDACC__
/** Where and how a kernel runs. With no blocks it runs nothing, and its task succeeds. */
struct grid {
    dim3 blocks;               /**< of the grid */
    dim3 threads;              /**< of a block */
    uint32_t shared_bytes = 0; /**< dynamic shared memory, beyond 48 KiB too */
    uint32_t device = 0;       /**< the number of the GPU */

    /** A thread for each of so many elements, in blocks of 256. */
    static grid over(size_t count) {
        return {blocks_for(count, 256), 256};
    }
    /** The columns along x and the rows along y, in blocks of 32 by 8. */
    static grid over(size_t rows, size_t columns) {
        return {{blocks_for(columns, 32), blocks_for(rows, 8)}, {32, 8}};
    }

  private:
    static unsigned blocks_for(size_t count, size_t threads) {
        size_t enough = count / threads + (count % threads > 0);
        if (enough > INT32_MAX) {
            throw error(GEARS_ERROR_LIMIT, "the grid would have over 2147483647 blocks");
        }
        return static_cast<unsigned>(enough);
    }
};
#endif

/** A scope that this object does not own: an outer one, a task's, or a recorder. It is cheap to
 * copy, so a function that submits tasks takes one by value. What each kind of scope allows, and on
 * which threads, is as in C. */
class scope_ref {
  public:
    /** For an outer scope that was opened in C. */
    explicit scope_ref(gears_scope *outer) noexcept : scope_ref(outer, kind::outer) {
    }

    /** The C handle. */
    gears_scope *handle() const noexcept {
        return handle_;
    }

    /* ---- Making gears. */

    /** A gear of the caller's memory, with no copy. Of a pointer it is a single value, of any type.
     * Of an array, a std::vector or the like it is a vector, which must not be resized meanwhile.
     */
    template <class Memory>
    [[nodiscard]] auto borrow(Memory &&memory) const {
        using plain = std::remove_reference_t<Memory>;
        if constexpr (std::is_pointer_v<plain>) {
            return make<std::remove_pointer_t<plain>, 0>(memory, 1, 1, 0, true);
        } else if constexpr (std::is_array_v<plain>) {
            return borrow(memory, std::extent_v<plain>);
        } else {
            static_assert(detail::is_container<plain> && std::is_lvalue_reference_v<Memory>,
                          "gears: borrow takes a pointer, or a container that is no temporary");
            return borrow(memory.data(), memory.size());
        }
    }
    /** The same for so many elements. */
    template <class T>
    [[nodiscard]] gear<T> borrow(T *first, size_t size) const {
        return make<T, 1>(first, 1, size, 0, true);
    }
    /** The same for a row-major matrix. A stride of 0 means `columns`. */
    template <class T>
    [[nodiscard]] gear<T, 2> borrow(T *first, size_t rows, size_t columns,
                                    size_t stride = 0) const {
        return make<T, 2>(first, rows, columns, stride, true);
    }

    /** A gear that owns a single value. It must be written before it is read. */
    template <class T>
    [[nodiscard]] gear<T, 0> create() const {
        return create_from<T, 0>(nullptr, 1, 1);
    }
    /** The same for a vector. */
    template <class T>
    [[nodiscard]] gear<T> create(size_t size) const {
        return create_from<T, 1>(nullptr, 1, size);
    }
    /** The same for a matrix. */
    template <class T>
    [[nodiscard]] gear<T, 2> create(size_t rows, size_t columns) const {
        return create_from<T, 2>(nullptr, rows, columns);
    }

    /** A gear that owns a copy: a vector of the elements of an array, a std::vector or the like,
     * and else a single value. */
    template <class Source>
    [[nodiscard]] auto copy_of(const Source &source) const {
        if constexpr (std::is_array_v<Source>) {
            return create_from<std::remove_extent_t<Source>, 1>(source, 1, std::extent_v<Source>);
        } else if constexpr (detail::is_container<const Source>) {
            using element = std::remove_const_t<std::remove_pointer_t<decltype(source.data())>>;
            return create_from<element, 1>(source.data(), 1, source.size());
        } else {
            return create_from<Source, 0>(&source, 1, 1);
        }
    }

    /* ---- Parts and views. */

    /** As gears_split. */
    template <class T, int Dimensions>
    std::vector<gear_ref<T, Dimensions>> split(const gear_ref<T, Dimensions> &whole,
                                               size_t count) const {
        static_assert(Dimensions > 0, "gears: a single value cannot be split");
        std::vector<gears_gear *> parts(count);
        detail::check(gears_split(handle_, whole.handle(), count, parts.data()));
        return {parts.begin(), parts.end()};
    }

    /** As gears_tile. */
    template <class T>
    std::vector<gear_ref<T, 2>> tile(const gear_ref<T, 2> &whole, size_t down,
                                     size_t across) const {
        std::vector<gears_gear *> parts(across == 0 || down <= SIZE_MAX / across ? down * across
                                                                                 : SIZE_MAX);
        detail::check(gears_tile(handle_, whole.handle(), down, across, parts.data()));
        return {parts.begin(), parts.end()};
    }

    /** As gears_unsplit. */
    template <class T, int Dimensions>
    void unsplit(const gear_ref<T, Dimensions> &whole) const {
        detail::check(gears_unsplit(handle_, whole.handle()));
    }

    /** As gears_view, of a matrix. */
    template <class T>
    [[nodiscard]] gear<T, 2> view(const gear_ref<T, 2> &array, gears_region region) const {
        return make_view(array, region);
    }
    /** The same for so many elements of a vector. */
    template <class T>
    [[nodiscard]] gear<T> view(const gear_ref<T> &array, size_t first, size_t size) const {
        return make_view(array, {0, first, 1, size});
    }

    /* ---- Tasks. */

    /** As gears_submit. The task calls a copy of `function` with a span for each access, after a
     * gears::context if it takes one. It returns nothing, or is a gears::coroutine. An exception
     * fails the task.
     *
     * The copy is destroyed exactly once, however the task ends, and before a wait counts the task
     * as complete. One that is not trivially copyable costs an allocation. */
    template <class Function, class... Accesses,
              class = std::enable_if_t<!std::is_same_v<std::decay_t<Function>, task_options>>>
    void submit(Function &&function, const Accesses &...accesses) const {
        submit(task_options{}, std::forward<Function>(function), accesses...);
    }

    /** The same with options. */
    template <class Function, class... Accesses>
    void submit(task_options options, Function &&function, const Accesses &...accesses) const {
        using F = std::decay_t<Function>;
        if constexpr (!(detail::is_access<Accesses> && ...)) {
            refuse_other_arguments<F>();
        } else if constexpr (detail::task_returns<detail::no_call, F, Accesses...>) {
            static_assert(never<F>, "gears: a task takes a span for each access, in their order; "
                                    "that of read(g) is a span<const T>");
        } else {
            constexpr bool is_coroutine = detail::task_returns<coroutine, F, Accesses...>;
            static_assert(is_coroutine || detail::task_returns<void, F, Accesses...>,
                          "gears: a task returns nothing: write its result to a gear");
            if constexpr (!detail::lies_in_frame<F>) {
                refuse_shared_state(detail::task_returns<detail::no_call, const F, Accesses...>);
            }
            using segment =
                std::conditional_t<is_coroutine, detail::coroutine_segment<F, Accesses...>,
                                   detail::task_segment<F, Accesses...>>;
            enqueue<segment>(options, 0, {}, std::forward<Function>(function), accesses...);
        }
    }

    /** A GEARS_LOOP that calls `body(index, spans...)` for each index, many at once. The spans are
     * of the whole gears, but each piece of the loop has accumulators and scratch of its own, and
     * may have a copy of a single value that is read. */
    template <class Body, class... Accesses,
              class = std::enable_if_t<!std::is_convertible_v<Body, range>>>
    void loop(range indices, Body &&body, const Accesses &...accesses) const {
        loop(task_options{}, indices, std::forward<Body>(body), accesses...);
    }

    /** The same with options. */
    template <class Body, class... Accesses>
    void loop(task_options options, range indices, Body &&body, const Accesses &...accesses) const {
        using F = std::decay_t<Body>;
        if constexpr (!(detail::is_access<Accesses> && ...)) {
            refuse_other_arguments<F>();
        } else if constexpr (!std::is_void_v<detail::result_of<
                                 const F, size_t, detail::argument_for<Accesses>...>>) {
            static_assert(
                never<F>,
                "gears: a loop's body is not mutable, returns nothing, and takes an index and "
                "then a span for each access; that of read(g) is const");
        } else {
            enqueue<detail::loop_segment<F, Accesses...>>(options, GEARS_LOOP, indices,
                                                          std::forward<Body>(body), accesses...);
        }
    }

#ifdef __CUDACC__
    /** Submits a task that launches a `__global__` function, or an instance of such a template.
     * There is an argument for each of its parameters: an access, or a value that is copied now.
     * For an access the kernel takes a span; or a pointer, unless the gear is a matrix.
     *
     * In a recorded graph it joins the CUDA graph. */
    template <auto Kernel, class... Arguments>
    void launch(grid shape, const Arguments &...arguments) const;
#endif

    /* ---- Graphs. */

    /** Calls `submit_tasks(recorder)` with a scope_ref, and returns the graph of what that has
     * submitted. Replays share a function that is not trivially copyable, so it cannot be mutable.
     */
    template <class Function>
    [[nodiscard]] graph record(Function &&submit_tasks) const {
        gears_scope *recorder = nullptr;
        graph made;
        detail::check(gears_record_begin(gears_runtime_of(handle_), &recorder));
        try {
            submit_tasks(scope_ref(recorder, kind::recorder));
        } catch (...) {
            gears_record_end(recorder, &made.handle_);
            throw;
        }
        detail::check(gears_record_end(recorder, &made.handle_));
        return made;
    }

    /** As gears_replay. */
    void replay(const graph &recorded) const {
        check_submission(gears_replay(handle_, recorded.handle()));
    }

    /** As gears_replay_while. */
    template <class Flag>
    void replay_while(const graph &recorded, const gear_ref<Flag, 0> &goes_on,
                      uint64_t most) const {
        static_assert(std::is_integral_v<Flag> && sizeof(Flag) == 4,
                      "gears: the flag of a loop is an integer of 32 bits");
        check_submission(gears_replay_while(handle_, recorded.handle(), goes_on.handle(), most));
    }

    /* ---- For outside threads. */

    /** As gears_wait. If the failure is a task's exception, that is thrown again. */
    void wait(int64_t timeout_ms = GEARS_FOREVER) const {
        detail::exception_catcher catcher;
        catcher.check(gears_wait(handle_, timeout_ms));
    }

    /** As gears_cancel. */
    void cancel() const {
        detail::check(gears_cancel(handle_));
    }

    /** As gears_acquire. So `*scope.acquire(read(total))` is the value of a single one. */
    template <class T, int Dimensions, unsigned Mode>
    [[nodiscard]] acquired<T, Dimensions> acquire(access<span<T, Dimensions>, Mode> use,
                                                  int64_t timeout_ms = GEARS_FOREVER) const {
        gears_gear *held = nullptr;
        detail::exception_catcher catcher;
        catcher.check(gears_acquire(handle_, use.raw, timeout_ms, &held));
        return {handle_, held};
    }

  protected:
    /** @cond */
    enum class kind {
        outer,
        task,
        recorder
    };

    scope_ref(gears_scope *handle, kind which) noexcept : handle_(handle), kind_(which) {
    }

    /* For the destructor of an outer scope. It has no way to report a failure. */
    void finish(int exceptions_at_start) const noexcept {
        if (std::uncaught_exceptions() > exceptions_at_start ||
            gears_wait(handle_, GEARS_FOREVER) == GEARS_ERROR_STALLED) {
            gears_cancel(handle_);
        }
    }
    /** @endcond */

  private:
    template <class T>
    static constexpr bool never = false;

    gears_runtime *owning_runtime() const noexcept {
        return kind_ == kind::outer ? gears_runtime_of(handle_) : nullptr;
    }

    /* An empty std::vector has no memory to borrow, and needs none. */
    template <class T, int Dimensions>
    gear<T, Dimensions> make(const T *first, size_t rows, size_t columns, size_t stride,
                             bool borrows) const {
        static const char nothing = 0;
        const void *pointer = first;
        gears_data data{};
        data.kind = GEARS_ARRAY;
        data.array = {const_cast<void *>(rows == 0 || columns == 0 ? &nothing : pointer),
                      sizeof(T),
                      rows,
                      columns,
                      stride,
                      GEARS_HOST};
        gears_gear *made = nullptr;
        detail::check(borrows ? gears_borrow(handle_, &data, nullptr, nullptr, &made)
                              : gears_create(handle_, &data, &made));
        return {made, owning_runtime(), borrows ? handle_ : nullptr};
    }

    template <class T, int Dimensions>
    gear<T, Dimensions> create_from(const T *first, size_t rows, size_t columns) const {
        static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 64,
                      "gears: a gear owns only trivially copyable elements; borrow any others");
        return make<T, Dimensions>(first, rows, columns, 0, false);
    }

    template <class T, int Dimensions>
    gear<T, Dimensions> make_view(const gear_ref<T, Dimensions> &array, gears_region region) const {
        gears_gear *made = nullptr;
        detail::check(gears_view(handle_, array.handle(), &region, &made));
        return {made, owning_runtime(), nullptr};
    }

    template <class Function>
    static void refuse_other_arguments() {
        static_assert(never<Function>, "gears: give each gear as read(g), write(g), update(g) or "
                                       "the like, and capture other values");
    }

    void refuse_shared_state(bool is_mutable) const {
        if (kind_ == kind::recorder && is_mutable) {
            throw error(GEARS_ERROR_INVALID,
                        "a recorded task is mutable, and its replays would share its captures");
        }
    }

    /* The accesses and the function have just been stored, word by word. To copy either whole would
     * defeat store forwarding, which costs a quarter of a short task. */
    template <class Segment, class Function, class... Accesses>
    void enqueue(task_options options, uint64_t flags, typename Segment::head head,
                 Function &&function, const Accesses &...accesses) const {
        using F = typename Segment::function;
        const gears_access list[sizeof...(Accesses) + (sizeof...(Accesses) == 0)] = {
            {accesses.raw.gear, accesses.raw.key, accesses.raw.mode}...};
        gears_task task{};
        task.code = &detail::code_of<Segment>;
        task.accesses = list;
        task.access_count = sizeof...(Accesses);
        task.priority = options.priority;
        task.precedence = options.precedence;
        task.flags = flags | (options.is_blocking ? GEARS_BLOCKING : 0);
        if constexpr (detail::lies_in_frame<F> && std::is_class_v<F> &&
                      std::is_empty_v<decltype(head)>) {
            static_assert(sizeof(typename Segment::frame) == sizeof(F));
            task.arguments = __builtin_addressof(function);
            check_submission(gears_submit(handle_, &task));
        } else if constexpr (detail::lies_in_frame<F>) {
            const typename Segment::frame frame{head, std::forward<Function>(function)};
            task.arguments = &frame;
            check_submission(gears_submit(handle_, &task));
        } else {
            const typename Segment::frame frame{head, new F(std::forward<Function>(function))};
            task.arguments = &frame;
            submit_owning(task, frame.stored);
        }
    }

    /* The task or its graph takes the function over, unless it is refused. */
    template <class Function>
    void submit_owning(gears_task task, Function *function) const {
        if (kind_ == kind::recorder) {
            detail::check(gears_record_defer(handle_, detail::delete_function<Function>, function));
            detail::check(gears_submit(handle_, &task));
            return;
        }
        task.on_outcome = detail::delete_at_outcome<Function>;
        task.user = function;
        int status = gears_submit(handle_, &task);
        if (status != GEARS_OK) {
            /* It goes after the check, since a capture's destructor may change the error text. */
            detail::deleter<Function> refused{function};
            check_submission(status);
        }
    }

    /* A refused child fails its parent at the next join. To throw at once would destroy the
     * parent's locals, to which earlier children may refer. */
    void check_submission(int status) const {
        if (status != GEARS_OK && kind_ != kind::task) {
            detail::check(status);
        }
    }

    gears_scope *handle_;
    kind kind_;
};

/** Owns a runtime, and is its own scope. The destructor waits for that scope's tasks, or cancels
 * them if an exception is leaving. It reports no failure, so call wait() first. */
class runtime : public scope_ref {
  public:
    /** With so many workers; 0 is the default. */
    explicit runtime(size_t workers = 0) : runtime(with_workers(workers)) {
    }
    /** With any options. */
    explicit runtime(const gears_runtime_options &options) : scope_ref(start(options)) {
    }
    runtime(const runtime &) = delete;
    runtime &operator=(const runtime &) = delete;
    ~runtime() {
        finish(exceptions_at_start_);
        gears_runtime_destroy(gears_runtime_of(handle()));
    }

    /** As gears_runtime_workers. */
    size_t workers() const noexcept {
        return gears_runtime_workers(gears_runtime_of(handle()));
    }

  private:
    static gears_runtime_options with_workers(size_t workers) {
        gears_runtime_options options{};
        options.workers = workers;
        return options;
    }

    static gears_scope *start(const gears_runtime_options &options) {
        gears_runtime *made = nullptr;
        detail::check(gears_runtime_create(&options, &made));
        return gears_runtime_scope(made);
    }

    int exceptions_at_start_ = std::uncaught_exceptions();
};

/** Owns another outer scope, for a thread that wants only its own failures. Its destructor is like
 * the runtime's. */
class scope : public scope_ref {
  public:
    /** In the runtime that `other` belongs to. */
    explicit scope(scope_ref other) : scope_ref(open(other)) {
    }
    /** Likewise; it is no copy. */
    explicit scope(scope &other) : scope_ref(open(other)) {
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;
    ~scope() {
        finish(exceptions_at_start_);
        gears_scope_close(handle());
    }

  private:
    static gears_scope *open(scope_ref other) {
        if (detail::is_in_task(gears_runtime_of(other.handle()))) {
            throw error(GEARS_ERROR_IN_SEGMENT,
                        "a task cannot wait for a scope: submit children to its context");
        }
        gears_scope *made = nullptr;
        detail::check(gears_scope_open(gears_runtime_of(other.handle()), &made));
        return made;
    }

    int exceptions_at_start_ = std::uncaught_exceptions();
};

/** A running task, as the scope of its children. They are joined after the task's function has
 * returned: so they may refer to its captures, but not to its locals unless it awaits them. */
class context : public scope_ref {
  public:
    /** For a task that runs. */
    explicit context(gears_context *ctx) noexcept
        : scope_ref(gears_scope_of(ctx), kind::task), ctx_(ctx) {
    }

    /** As gears_destroy, for a gear or a view that this task has made and that is to end early. */
    template <class T, int Dimensions>
    void destroy(const gear_ref<T, Dimensions> &own) const {
        detail::check(gears_destroy(handle(), own.handle()));
    }

    /** As gears_is_cancelled. */
    bool is_cancelled() const noexcept {
        return gears_is_cancelled(ctx_);
    }

    /** As gears_cancel_children. A descendant may call it on a copy. */
    void cancel_children() const {
        detail::check(gears_cancel_children(handle()));
    }

    /** To `co_await`: all the children so far. It throws their earliest failure, as a wait does. */
    [[nodiscard]] static detail::joining join() noexcept {
        return {};
    }

    /** To `co_await`: as gears_sleep. */
    [[nodiscard]] static detail::sleeping sleep(int64_t duration_ms) noexcept {
        return {duration_ms};
    }

#ifdef __CUDACC__
    /** A launch as a child. To `co_await` the result is to join. */
    template <auto Kernel, class... Arguments>
    detail::joining launch(grid shape, const Arguments &...arguments) const {
        scope_ref::launch<Kernel>(shape, arguments...);
        return {};
    }
#endif

  private:
    gears_context *ctx_;
};

namespace detail {

template <class Function, class... Accesses, size_t... Slots>
auto call_with_slots([[maybe_unused]] gears_context *ctx, Function &function,
                     std::index_sequence<Slots...> /*all*/) {
    if constexpr (!takes_context<Function, Accesses...>) {
        return function(bound_slot<Accesses>(ctx, Slots).get()...);
    } else {
        context own(ctx);
        return function(own, bound_slot<Accesses>(ctx, Slots).get()...);
    }
}

} // namespace detail

/* ---- Coroutines. */

#if defined(__cpp_impl_coroutine)

namespace detail {

/* What a coroutine shares with the segment that resumes it. An awaiter makes the call that ends the
 * segment, which names the same segment as `next`, and leaves its result in `step`. */
struct coroutine_state {
    gears_context *ctx = nullptr;
    gears_code *code = nullptr;
    int step = 0;
    gears_outcome outcome{};
};

inline void check_outcome(const gears_outcome &outcome) {
    gears_attachment *attachment = outcome.attachment;
    if (attachment != nullptr && attachment->release == release_exception) {
        throw_failure(outcome.status, outcome.message,
                      static_cast<attached_exception *>(attachment)->thrown);
    }
    if (outcome.status != GEARS_OK) {
        throw error(outcome.status, outcome.message);
    }
}

/* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): it does not see a promise being made. */
struct join_awaiter : std::suspend_always {
    coroutine_state &state;

    void await_suspend(std::coroutine_handle<> /*own*/) const {
        state.step = gears_try_join(state.ctx, GEARS_FOREVER, &state.outcome, state.code);
    }
    /* As for gears_join, to have cancelled its children is no failure of the task's. */
    void await_resume() const {
        if (state.outcome.status != GEARS_ERROR_CANCELLED) {
            check_outcome(state.outcome);
        }
    }
};

struct sleep_awaiter : std::suspend_always {
    coroutine_state &state;
    int64_t duration_ms;

    void await_suspend(std::coroutine_handle<> /*own*/) const {
        state.step = gears_sleep(state.ctx, duration_ms, state.code);
    }
};

/* Poison ends the task, and is not thrown: that would destroy its locals while children run. */
template <class Span>
struct gear_awaiter : std::suspend_always {
    coroutine_state &state;
    gears_access use;

    void await_suspend(std::coroutine_handle<> /*own*/) const {
        state.step = gears_await(state.ctx, use, nullptr, state.code);
    }
    Span await_resume() const {
        return span_of(type<Span>{}, gears_data_of(use.gear)->array);
    }
};
/* NOLINTEND(clang-analyzer-core.CallAndMessage) */

} // namespace detail

/** The return type of a task that waits in the middle, and holds no thread meanwhile. It may
 * `co_await` what a gears::context gives, or an access to a gear that it has lent to its children;
 * that is gears_await, and gives a span. It takes its parameters by value.
 *
 * If it is cancelled while it waits, its locals are destroyed once its children have ended. */
class [[nodiscard]] coroutine {
  public:
    /** @cond */
    struct promise_type : detail::coroutine_state {
        coroutine get_return_object() noexcept {
            return coroutine(std::coroutine_handle<promise_type>::from_promise(*this));
        }
        static std::suspend_always initial_suspend() noexcept {
            return {};
        }
        static std::suspend_always final_suspend() noexcept {
            return {};
        }
        void return_void() noexcept {
            step = gears_exit(ctx);
        }
        void unhandled_exception() noexcept {
            thrown = std::current_exception();
        }

        detail::join_awaiter await_transform(detail::joining /*tag*/) noexcept {
            return {{}, *this};
        }
        detail::sleep_awaiter await_transform(detail::sleeping wanted) noexcept {
            return {{}, *this, wanted.duration_ms};
        }
        template <class T, int Dimensions, unsigned Mode>
        detail::gear_awaiter<span<T, Dimensions>>
        await_transform(access<span<T, Dimensions>, Mode> use) noexcept {
            return {{}, *this, use.raw};
        }
        template <class Other>
        std::suspend_never await_transform(const Other & /*other*/) noexcept {
            static_assert(sizeof(Other) == 0, "gears: a task awaits join(), sleep() or launch() "
                                              "of its context, or an access such as read(g)");
            return {};
        }

        std::exception_ptr thrown;
    };
    /** @endcond */

    coroutine(const coroutine &) = delete;
    coroutine &operator=(const coroutine &) = delete;
    /** Takes over the other's state. */
    coroutine(coroutine &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {
    }
    ~coroutine() {
        if (handle_) {
            handle_.destroy();
        }
    }

  private:
    template <class Function, class... Accesses>
    friend struct detail::coroutine_segment;

    explicit coroutine(std::coroutine_handle<promise_type> handle) noexcept : handle_(handle) {
    }

    std::coroutine_handle<promise_type> handle_;
};

namespace detail {

struct coroutine_head {
    std::coroutine_handle<coroutine::promise_type> handle; /* null until the task has begun */
};

inline void destroy_coroutine(void *address) {
    std::coroutine_handle<>::from_address(address).destroy();
}

template <class Function, class... Accesses>
struct coroutine_segment {
    using function = Function;
    using head = coroutine_head;
    using frame = frame_of<head, Function>;

    /* The function stays where it is until the task's cleanups have run, so a lambda's captures
     * outlive its coroutine. */
    static void begin(gears_context *ctx, frame &own) {
        coroutine made = call_with_slots<Function, Accesses...>(
            ctx, function_in(own), std::index_sequence_for<Accesses...>{});
        own.handle = std::exchange(made.handle_, nullptr);
        check(gears_defer(ctx, destroy_coroutine, own.handle.address()));
        own.handle.promise().ctx = ctx;
        own.handle.promise().code = &code_of<coroutine_segment>;
    }

    static int run(gears_context *ctx, frame &own) {
        if (!own.handle) {
            begin(ctx, own);
        }
        own.handle.resume();
        if (own.handle.promise().thrown) {
            std::rethrow_exception(own.handle.promise().thrown);
        }
        return own.handle.promise().step;
    }
};

} // namespace detail

#endif

/* ---- Kernels. Each launch is a capturable host function, which calls the CUDA runtime. */

#ifdef __CUDACC__

namespace detail {

template <auto Kernel>
constexpr const char *signature_with() {
    return __PRETTY_FUNCTION__;
}

template <auto Kernel>
inline constexpr name_text kernel_name = name_in(signature_with<Kernel>());

/* What the frame keeps for one parameter of a kernel: a value. */
template <class Parameter, class Argument>
struct kernel_argument {
    static constexpr bool fits =
        std::is_convertible_v<const Argument &, Parameter> && lies_in_frame<Parameter>;

    static kernel_argument keep(const Argument &argument, gears_access * /*list*/,
                                size_t & /*count*/) {
        return {static_cast<Parameter>(argument)};
    }
    Parameter pass(const gears_cuda_call & /*call*/) const {
        return value;
    }

    Parameter value;
};

template <class Parameter, class T,
          class Pointee = std::remove_cv_t<std::remove_pointer_t<Parameter>>>
inline constexpr bool is_pointer_to_base =
    std::is_class_v<Pointee> && !std::is_same_v<Pointee, std::remove_cv_t<T>>;

/* Or else the slot of an access. A matrix cannot be a bare pointer, which has no stride. */
template <class Parameter, class T, int Dimensions, unsigned Mode>
struct kernel_argument<Parameter, access<span<T, Dimensions>, Mode>> {
    static constexpr bool fits =
        std::is_trivially_copyable_v<T> &&
        (std::is_pointer_v<Parameter>
             ? Dimensions < 2 && std::is_convertible_v<T *, Parameter> &&
                   !is_pointer_to_base<Parameter, T>
             : std::is_class_v<Parameter> && std::is_convertible_v<span<T, Dimensions>, Parameter>);

    static kernel_argument keep(access<span<T, Dimensions>, Mode> use, gears_access *list,
                                size_t &count) {
        list[count] = use.raw;
        return {static_cast<uint8_t>(count++)};
    }
    Parameter pass(const gears_cuda_call &call) const {
        auto on_device = span_of(type<span<T, Dimensions>>{}, call.arrays[slot]);
        if constexpr (std::is_pointer_v<Parameter>) {
            return on_device.data();
        } else {
            return on_device;
        }
    }

    uint8_t slot;
};

inline void tell_grid(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    dim3 blocks = static_cast<const grid *>(call->frame)->blocks;
    geometry->grid[0] = blocks.x;
    geometry->grid[1] = blocks.y;
    geometry->grid[2] = blocks.z;
}

/* Beyond 48 KiB a kernel must ask first. Its limit never falls, since a CUDA graph may need it. */
inline cudaError_t allow_shared_memory(const void *kernel, uint32_t bytes) {
    if (bytes <= 48 << 10) {
        return cudaSuccess;
    }
    cudaFuncAttributes present{};
    cudaError_t result = cudaFuncGetAttributes(&present, kernel);
    if (result != cudaSuccess ||
        bytes <= static_cast<uint32_t>(present.maxDynamicSharedSizeBytes)) {
        return result;
    }
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                static_cast<int>(bytes));
}

inline int send_kernel(gears_context *ctx, const gears_cuda_call *call, const void *kernel,
                       void **arguments) {
    const grid &shape = *static_cast<const grid *>(call->frame);
    cudaError_t result = allow_shared_memory(kernel, shape.shared_bytes);
    if (result == cudaSuccess && shape.blocks.x > 0 && shape.blocks.y > 0 && shape.blocks.z > 0) {
        result = cudaLaunchKernel(kernel, shape.blocks, shape.threads, arguments,
                                  shape.shared_bytes, static_cast<cudaStream_t>(call->stream));
    }
    if (result == cudaSuccess) {
        return GEARS_OK;
    }
    cudaGetLastError(); /* so that a later host function does not find it */
    return gears_fail(ctx, "launching %u x %u x %u blocks of %u x %u x %u threads: %s",
                      shape.blocks.x, shape.blocks.y, shape.blocks.z, shape.threads.x,
                      shape.threads.y, shape.threads.z, cudaGetErrorString(result));
}

template <size_t Index, class Kept>
struct numbered {
    Kept kept;
};

template <auto Kernel, class Indices, class... Kept>
struct kernel_segment;

template <auto Kernel, size_t... Indices, class... Kept>
struct kernel_segment<Kernel, std::index_sequence<Indices...>, Kept...> {
    /* The grid comes first, for tell_grid and send_kernel. */
    struct frame : grid, numbered<Indices, Kept>... {};

    template <class... Parameters>
    static int send(gears_context *ctx, const gears_cuda_call *call, Parameters... values) {
        void *arguments[] = {&values..., nullptr};
        return send_kernel(ctx, call, reinterpret_cast<const void *>(Kernel), arguments);
    }

    static int run(gears_context *ctx, const gears_cuda_call *call) {
        [[maybe_unused]] const frame &own = *static_cast<const frame *>(call->frame);
        return send(ctx, call,
                    static_cast<const numbered<Indices, Kept> &>(own).kept.pass(*call)...);
    }

    static gears_code *code() {
        static const gears_cuda_task function = [] {
            gears_cuda_task made{};
            made.function = run;
            made.flags = GEARS_CUDA_CAPTURABLE;
            made.geometry = tell_grid;
            return made;
        }();
        static gears_code own = {
            kernel_name<Kernel>.text, {}, sizeof(frame), &function, {}, {}, {}};
        return &own;
    }

    template <class... Arguments>
    static int submit(gears_scope *scope, grid shape, const Arguments &...arguments) {
        gears_access list[sizeof...(Arguments) + 1] = {};
        gears_task task{};
        const frame own{shape, {Kept::keep(arguments, list, task.access_count)}...};
        task.code = code();
        task.arguments = &own;
        task.accesses = list;
        task.on = GEARS_CUDA;
        task.device = shape.device;
        return gears_submit(scope, &task);
    }
};

template <auto Kernel, class... Parameters, class... Arguments>
int launch_kernel(void (*)(Parameters...), gears_scope *scope, grid shape,
                  const Arguments &...arguments) {
    if constexpr (sizeof...(Parameters) != sizeof...(Arguments)) {
        static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                      "gears: a launch needs an argument for each parameter of its kernel");
        return GEARS_ERROR_INVALID;
    } else if constexpr (!(kernel_argument<Parameters, Arguments>::fits && ...)) {
        static_assert((kernel_argument<Parameters, Arguments>::fits && ...),
                      "gears: an argument does not fit the kernel. A gear is given as an access, "
                      "read(g) is const, a matrix needs a span<T, 2>, and any other value is "
                      "trivially copyable");
        return GEARS_ERROR_INVALID;
    } else {
        return kernel_segment<Kernel, std::index_sequence_for<Arguments...>,
                              kernel_argument<Parameters, Arguments>...>::submit(scope, shape,
                                                                                 arguments...);
    }
}

} // namespace detail

template <auto Kernel, class... Arguments>
void scope_ref::launch(grid shape, const Arguments &...arguments) const {
    using pointer = decltype(Kernel);
    check_submission(detail::launch_kernel<Kernel>(pointer{}, handle_, shape, arguments...));
}

#endif

} // namespace gears

#undef GEARS_ANYWHERE_

#endif

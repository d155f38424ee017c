/* The API of <gears/gears.hpp>. It compiles only while each call that is recorded here can be made,
 * and gives the type that it gave. Lines are added, and never changed or removed. */
#include <gears/gears.hpp>

using namespace gears;

#define GIVES(call, ...) static_assert(std::is_same_v<decltype(call), __VA_ARGS__>, #call)

template <class T>
T &some();

struct own_operator {
    static int identity();
    static int combine(int earlier, int later);
};

/* Spans. */
GIVES(span<int>(nullptr, 0).data(), int *);
GIVES(span<const int>(some<span<int>>())[0], const int &);
GIVES(some<span<int>>().size(), size_t);
GIVES(some<span<int>>().begin(), int *);
GIVES(some<span<int>>().end(), int *);

using value_span = span<int, 0>;
GIVES(value_span(&some<int>()).data(), int *);
GIVES(*some<value_span>(), int &);
GIVES(some<value_span>().operator->(), int *);

using matrix_span = span<int, 2>;
GIVES(matrix_span(nullptr, 0, 0, 0).data(), int *);
GIVES(some<matrix_span>()(0, 0), int &);
GIVES(some<matrix_span>().row(0), span<int>);
GIVES(some<matrix_span>().rows(), size_t);
GIVES(some<matrix_span>().columns(), size_t);
GIVES(some<matrix_span>().stride(), size_t);

/* Gears and accesses. */
extern const gear<int> vector;
extern const gear<int, 0> value;
extern const gear<int, 2> matrix;
GIVES(gear_ref<int>(vector.handle()).handle(), gears_gear *);
GIVES(gear_ref<int>(vector).region(), gears_region);
GIVES(gear<int>().size(), size_t);
GIVES(read(vector), gears::access<span<const int>, GEARS_READ>);
GIVES(write(value), gears::access<value_span, GEARS_WRITE>);
GIVES(update(matrix), gears::access<matrix_span, GEARS_UPDATE>);
GIVES(commute(vector), gears::access<span<int>, GEARS_COMMUTE>);
GIVES(scratch<int>(1), gears::access<span<int>, GEARS_SCRATCH>);
GIVES(order_only(update(vector)), gears::access<gear_ref<int>, GEARS_UPDATE | GEARS_ORDER_ONLY>);
GIVES(reduce<sum>(value), gears::access<value_span, GEARS_REDUCE>);
GIVES(reduce<minimum>(value), decltype(reduce<maximum>(value)));
GIVES(reduce<own_operator>(value).raw, gears_access);

/* Scopes. */
extern const scope_ref to;
GIVES(scope_ref(to.handle()).handle(), gears_scope *);
GIVES(runtime().workers(), size_t);
GIVES(runtime(1).handle(), decltype(runtime(gears_runtime_options{}).handle()));
GIVES(scope(to).handle(), gears_scope *);
GIVES(to.borrow(&some<int>()), gear<int, 0>);
GIVES(to.borrow(&some<int>(), 1), gear<int>);
GIVES(to.borrow(&some<int>(), 1, 1), decltype(to.borrow(&some<int>(), 1, 1, 1)));
GIVES(to.borrow(some<const std::vector<int>>()), gear<const int>);
GIVES(to.create<int>(), gear<int, 0>);
GIVES(to.create<int>(1), gear<int>);
GIVES(to.create<int>(1, 1), gear<int, 2>);
GIVES(to.copy_of(1), gear<int, 0>);
GIVES(to.copy_of(std::vector<int>()), gear<int>);
GIVES(to.split(vector, 1), std::vector<gear_ref<int>>);
GIVES(to.tile(matrix, 1, 1), std::vector<gear_ref<int, 2>>);
GIVES(to.unsplit(vector), void);
GIVES(to.view(vector, 0, 1), gear<int>);
GIVES(to.view(matrix, {0, 0, 1, 1}), gear<int, 2>);
GIVES(to.acquire(read(vector)), acquired<const int>);
GIVES(to.acquire(update(value), 1), acquired<int, 0>);
GIVES(to.wait(), decltype(to.wait(1)));
GIVES(to.cancel(), void);

/* Tasks and graphs. */
coroutine waits(context task, span<int> elements);
void body(size_t index, span<int> elements);
void submit_tasks(scope_ref recorder);
GIVES(task_options().priority, gears_priority);
GIVES(task_options().precedence, uint64_t);
GIVES(task_options().is_blocking, bool);
GIVES(to.submit(waits, update(vector)), decltype(to.submit(task_options(), waits, update(vector))));
GIVES(to.loop(1, body, update(vector)), void);
GIVES(to.loop(task_options(), range(0, 1, 1), body, update(vector)), void);
GIVES(to.record(submit_tasks), graph);
GIVES(graph().handle(), gears_graph *);
GIVES(to.replay(graph()), void);
GIVES(to.replay_while(graph(), value, 1), void);
GIVES(context(nullptr).is_cancelled(), bool);
GIVES(some<context>().destroy(vector), void);
GIVES(some<context>().cancel_children(), void);
GIVES(some<context>().join(), detail::joining);
GIVES(some<context>().sleep(1), detail::sleeping);
GIVES(error(GEARS_ERROR_FAILED, "").status(), int);
static_assert(std::is_base_of_v<std::runtime_error, error>);

#ifdef __CUDACC__
__global__ void kernel(int scalar, const int *pointer, span<int, 2> elements);
GIVES(grid::over(1).blocks, dim3);
GIVES(grid::over(1, 1).threads, dim3);
GIVES(grid().shared_bytes, uint32_t);
GIVES(grid().device, uint32_t);
GIVES(to.launch<kernel>(grid(), 1, read(vector), update(matrix)), void);
GIVES(some<context>().launch<kernel>(grid(), 1, read(vector), update(matrix)), detail::joining);
#endif

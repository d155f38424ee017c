"""CuPy and PyTorch, and the examples that use them. It needs a real GPU."""

import json

import gears
import numpy as np
from gears import read, reduce, update, write
from support import ROOT, RuntimeTest, lack_of_gpu, main, need, run_python

SOURCE = r"""
#include <gears/reduce.cuh>

template <class T>
__global__ void copy_scaled(T *to, size_t to_stride, const T *from, size_t from_stride, T factor) {
    size_t row = blockIdx.x;
    to[row * to_stride + threadIdx.x] = factor * from[row * from_stride + threadIdx.x];
}

extern "C" __global__ void add_slowly(float *values, double amount, bool is_slow, int *threads) {
    extern __shared__ float shared[];
    for (long long start = clock64(); is_slow && clock64() - start < 100000000;) {
    }
    shared[14000] = amount;
    values[threadIdx.x] += shared[14000];
    gears::contribute<gears::sum>(threads, 1);
}
"""


class Libraries(RuntimeTest):
    def kernel(self, name):
        module = need("cupy").RawModule(code=SOURCE, name_expressions=["copy_scaled<float>"],
                                        options=("--std=c++17", f"-I{gears.get_include()}"))
        return module.get_function(name)

    def example(self, script, *arguments):
        done = run_python(ROOT / "examples/python" / script, *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_a_template_of_cupys_runs_on_a_view_and_a_slice_with_their_strides(self):
        source = np.arange(48, dtype=np.float32).reshape(6, 8)
        target = need("cupy").zeros((4, 10), np.float32)
        with self.runtime.borrow(target[1:, 2:7]) as gear:
            self.runtime.launch(self.kernel("copy_scaled<float>"), 3, 5, write(gear),
                                read(self.runtime.borrow(source)[2:5, 3:]), np.float32(2))
        self.assert_equal(target.get(), np.pad(2 * source[2:5, 3:], [(1, 0), (2, 3)]))

    def test_tasks_follow_cupys_current_stream_and_it_follows_them(self):
        cupy, add_slowly = need("cupy"), self.kernel("add_slowly")
        threads = self.number(0, np.int32)
        with cupy.cuda.Stream(non_blocking=True):
            for _ in range(2):  # the first round loads the kernels, which waits for the GPU
                values, ballast = cupy.zeros(32, np.float32), cupy.ones((6000, 6000))
                ballast @ ballast
                values += 1
                with self.runtime.borrow(values) as gear:
                    self.runtime.launch(add_slowly, 1, 32, update(gear), 2.0, True, reduce(threads),
                                        shared_bytes=60000)
                values *= 10
                self.assert_equal(values.get(), 30)
        self.assertEqual(threads.get(), 64)

    def test_a_tensor_on_either_side_is_a_gear_for_python_functions(self):
        torch = need("torch")
        for device in "cpu", "cuda":
            tensor = torch.ones((3, 4), device=device)
            with self.runtime.borrow(tensor) as gear:
                self.runtime.submit(np.negative, read(gear[:1]), write(gear[1:2]))
            self.assertEqual(tensor.sum(1).tolist(), [4, -4, 4])

    def test_a_tensor_is_squared_in_place_and_in_stream_order(self):
        need("torch")
        result = self.example("tensor.py")
        self.assertEqual([result[key] for key in ["verified", "ran_ahead", "bytes_copied"]],
                         [True, True, 0])

    def test_cg_converges_as_on_the_cores(self):
        need("cupy"), need("scipy")
        result = self.example("cg.py", "--device", "cuda", "--size", 24)
        self.assertTrue(result["verified"])
        self.assertEqual(result["iterations"], self.example("cg.py", "--size", 24)["iterations"])


if __name__ == "__main__":
    main(lack_of_gpu())

# A thin front for CMake. `make twice ARGS="--device cuda"` passes options on.

MAKEFLAGS += --no-print-directory
JOBS ?= $(shell nproc)
# Many tests mostly wait.
TEST_JOBS ?= $(shell expr $(JOBS) + 2)
# The tests of packaging each build a whole project, and so have a target of their own.
TEST_CHOICE := --label-exclude package
BENCH_FOLDER ?= build-bench
BUILD_PACKAGES := build-essential cmake libjansson-dev
PROGRAM_PACKAGES := $(BUILD_PACKAGES) librandom123-dev libexpat1-dev libcsv-dev libuv1-dev
TEST_PACKAGES := $(PROGRAM_PACKAGES) check pkg-config python3 python3-dev python3-numpy python3-scipy git file spin valgrind graphviz libopenblas-dev liblapacke-dev

.PHONY: twice programs test test-packages coverage reference bench bench-programs clean
.NOTPARALLEL:

twice:
	@cmake/packages.sh $(BUILD_PACKAGES)
	cmake -S . -B build
	cmake --build build --parallel $(JOBS) --target gears-twice
	build/bin/gears-twice $(ARGS)

programs:
	@cmake/packages.sh $(PROGRAM_PACKAGES)
	cmake -S . -B build
	cmake --build build --parallel $(JOBS)

test:
	@cmake/packages.sh $(TEST_PACKAGES)
	cmake -S . -B build $(CMAKE_ARGS)
	cmake --build build --parallel $(JOBS)
	ctest --test-dir build --parallel $(TEST_JOBS) --output-on-failure --no-tests=error $(TEST_CHOICE)

test-packages: TEST_CHOICE := --label-regex package
test-packages: test

# gcov can give a branch a negative count, which gcovr cannot parse. With -j, an error hangs gcovr.
coverage:
	@cmake/packages.sh $(TEST_PACKAGES) gcovr
	cmake --preset coverage
	cmake --build build-coverage --parallel $(JOBS)
	find build-coverage -name '*.gcda' -delete
	ctest --test-dir build-coverage --parallel $(JOBS) --output-on-failure --label-exclude 'model|search|sources'
	gcovr --gcov-ignore-parse-errors --filter '(base|allocator|llrb|queue|context|codegear|task|cuda|inspect|mpi)/' build-coverage

reference:
	@cmake/packages.sh doxygen
	doxygen cmake/Doxyfile
	@echo "Open build-reference/html/index.html"

bench: bench-programs
	python3 -B bench/run.py --bin $(BENCH_FOLDER)/bin --output $(BENCH_FOLDER)/results.json $(ARGS)

# The peers are not installed for you: CMake names those that are missing.
bench-programs:
	@cmake/packages.sh $(PROGRAM_PACKAGES) python3
	@cmake/taskflow.sh $(abspath $(BENCH_FOLDER))/taskflow
	cmake -S . -B $(BENCH_FOLDER) -DGEARS_PEERS=ON $(CMAKE_ARGS)
	cmake --build $(BENCH_FOLDER) --parallel $(JOBS) --target benchmarks

clean:
	rm -rf build build-*

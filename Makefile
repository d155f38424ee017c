# A thin front for CMake. `make twice ARGS="--device cuda"` passes options on.

JOBS ?= $(shell nproc)
BUILD_PACKAGES := build-essential cmake libjansson-dev
TEST_PACKAGES := $(BUILD_PACKAGES) check pkg-config python3 spin libopenblas-dev liblapacke-dev

.PHONY: twice test clean
.NOTPARALLEL:

twice:
	@cmake/packages.sh $(BUILD_PACKAGES)
	cmake -S . -B build
	cmake --build build --parallel $(JOBS) --target gears-twice
	build/bin/gears-twice $(ARGS)

test:
	@cmake/packages.sh $(TEST_PACKAGES)
	cmake -S . -B build
	cmake --build build --parallel $(JOBS)
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error

clean:
	rm -rf build build-*

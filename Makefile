# A short front for CMake. `make test` and the others first install what they lack.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_FLAGS ?=
PYTEST_FLAGS ?=
TESTS ?= tests
# What `make check` runs: the formats, the runtime, and one loop each for Clang, GCC and sampling.
QUICK_TESTS = $(patsubst %,tests/test_%.py,bad_input command_line merge process_trees runtime show_diff spool workloads) \
    tests/test_optimize.py::test_the_example_builds_behaves_and_can_be_built_again \
    tests/test_sample_builds.py::test_the_production_loop
# The interpreter that Debian's python3-* packages belong to.
PYTHON ?= /usr/bin/python3

all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo:
	scripts/install-packages build demo
	$(MAKE) all
	rm -rf $(BUILD)/demo
	cp -r examples/wordfreq $(BUILD)/demo
	cd $(BUILD)/demo && ../bin/hone optimize --build 'make -j2' --run './wordfreq 10000'

check: TESTS = $(QUICK_TESTS)
check test:
	scripts/install-packages build $@
	$(MAKE) all CMAKE_FLAGS='-DHONE_TESTS=ON $(CMAKE_FLAGS)'
	cd $(BUILD) && ctest --output-on-failure
	HONE=$(abspath $(BUILD))/bin/hone $(PYTHON) -m pytest -n $(JOBS) $(PYTEST_FLAGS) $(TESTS)

lint:
	scripts/install-packages build test lint
	$(MAKE) all CMAKE_FLAGS='-DHONE_TESTS=ON -DHONE_WERROR=ON'
	scripts/lint $(BUILD)

fuzz:
	scripts/install-packages build test
	$(MAKE) all
	$(MAKE) all BUILD=$(BUILD)/fuzz CMAKE_FLAGS='-DCMAKE_C_COMPILER=clang-19 -DHONE_FUZZ=ON'
	HONE=$(abspath $(BUILD))/bin/hone PYTHONPATH=bench \
	    $(PYTHON) tests/fuzz_campaign.py $(BUILD)/fuzz $(FUZZ_FLAGS)

bench:
	scripts/install-packages build bench
	$(MAKE) all
	for script in merging speedups effort packages tunings verdicts overhead sampling serving suites rectifying \
	    carrying blending storing predicting pruning pausing reporting; do \
	    HONE=$(abspath $(BUILD))/bin/hone $(PYTHON) bench/$$script.py || exit; echo; \
	done

clean:
	rm -rf $(BUILD)

MAKEFLAGS += --no-print-directory
.PHONY: all demo check test lint fuzz bench clean

# A short front for CMake. `make test` and the others first install what they lack.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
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

test:
	scripts/install-packages build test
	$(MAKE) all CMAKE_FLAGS='-DHONE_TESTS=ON $(CMAKE_FLAGS)'
	cd $(BUILD) && ctest --output-on-failure
	HONE=$(abspath $(BUILD))/bin/hone $(PYTHON) -m pytest -n $(JOBS) tests

lint:
	scripts/install-packages build test lint
	$(MAKE) all CMAKE_FLAGS='-DHONE_TESTS=ON -DHONE_WERROR=ON'
	scripts/lint $(BUILD)

bench:
	scripts/install-packages build bench
	$(MAKE) all
	for script in speedups verdicts overhead; do \
	    HONE=$(abspath $(BUILD))/bin/hone $(PYTHON) bench/$$script.py || exit; echo; \
	done

clean:
	rm -rf $(BUILD)

MAKEFLAGS += --no-print-directory
.PHONY: all demo test lint bench clean

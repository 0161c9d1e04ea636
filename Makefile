# Set-up and the everyday commands. CMake does the building.

PRESET ?= release
BUILD := $(if $(filter release,$(PRESET)),build,build/$(PRESET))
BIN := $(BUILD)/bin
PYTHON := .venv/test/bin/python
export MG_BIN := $(abspath $(BIN))

.PHONY: build demo test test-full fuzz lint format docs bench wheel clean
.PRECIOUS: .venv/%/installed

build:
	@utils/install-packages.sh $$(cat requirements/apt.txt)
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)
	@cmake --build --preset $(PRESET)

# PyTorch and TensorFlow disagree about their dependencies, so each has an environment of its own.
.venv/%/installed: requirements/%.txt
	@utils/install-packages.sh python3 python3-venv
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

demo: build
	flatc --binary -o $(BUILD)/demo schemas/circle/circle.fbs examples/edges.json
	@mv $(BUILD)/demo/edges.bin $(BUILD)/demo/edges.circle
	$(BIN)/mglint --fail-on error $(BUILD)/demo/edges.circle
	$(BIN)/mgconvert $(BUILD)/demo/edges.circle -o $(BUILD)/demo/edges.onnx
	$(BIN)/mgopt $(BUILD)/demo/edges.onnx

test: build .venv/test/installed
	cmake --build --preset $(PRESET) --target mg-unit-tests
	$(BUILD)/libexec/mg-unit-tests --gtest_brief=1
	.venv/test/bin/lit --succinct --verbose test -D bin=$(BIN)
	$(PYTHON) -m pytest --quiet

# MindSpore Lite's only wheel needs Python 3.7. Without micromamba to provide it, its tests are skipped.
.venv/mindspore/installed: requirements/mindspore.txt
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.7 pip
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@

ifneq ($(shell command -v micromamba),)
test-full: .venv/mindspore/installed
test-full: export MG_MINDSPORE_PYTHON := $(CURDIR)/.venv/mindspore/bin/python
endif
test-full: test .venv/full/installed .venv/torch/installed .venv/tensorflow/installed
	.venv/full/bin/python -m pytest --quiet test/full --ignore=test/full/torch --ignore=test/full/tensorflow
	.venv/torch/bin/python -m pytest --quiet test/full/torch
	.venv/tensorflow/bin/python -m pytest --quiet test/full/tensorflow

TARGETS ?= mgir onnx onnx-other circle mslite executorch tengine config
DURATION ?= 900

fuzz: build .venv/test/installed
	@utils/install-packages.sh libclang-rt-19-dev
	cmake --preset fuzz
	cmake --build --preset fuzz
	PYTHONPATH=python:test $(PYTHON) -m support.seeds $(BIN) build/fuzz/seeds
	for target in $(TARGETS); do \
	  mkdir -p build/fuzz/corpus/$$target && \
	  build/fuzz/libexec/mg-fuzz --target=$$target -max_total_time=$(DURATION) -max_len=16384 \
	    -timeout=30 -artifact_prefix=build/fuzz/ build/fuzz/corpus/$$target build/fuzz/seeds \
	    $(SEEDS) || exit; \
	done

CXX_FILES = $$(git ls-files '*.cpp' '*.h')

lint: build .venv/test/installed
	@utils/install-packages.sh clang-format-19 clang-tidy-19
	cmake --build --preset $(PRESET) --target mg-unit-tests
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy
	$(PYTHON) utils/run_clang_tidy.py $(BUILD)

format: .venv/test/installed
	@utils/install-packages.sh clang-format-19
	clang-format-19 -i $(CXX_FILES)
	$(PYTHON) -m ruff format .

bench: build .venv/test/installed .venv/tensorflow/installed
	@utils/install-packages.sh hyperfine
	PYTHONPATH=python:test $(PYTHON) -m bench --bin $(BIN) --tf2onnx-python .venv/tensorflow/bin/python $(ARGS)

docs: build
	$(BUILD)/libexec/mg-tblgen --docs -I schemas -o docs/operators.md metadata/*/*.yaml
	$(BIN)/mglint --rules-page > docs/rules.md

# The programs are static, so the wheel needs nothing of the system but its kernel.
wheel: .venv/wheel/installed
	@utils/install-packages.sh $$(cat requirements/apt.txt)
	rm -rf build-wheel/*.whl
	.venv/wheel/bin/python -m build --wheel --no-isolation -C cmake.define.MG_WERROR=ON -o build-wheel
	PATH=$(CURDIR)/.venv/wheel/bin:$$PATH auditwheel repair --wheel-dir dist build-wheel/*.whl

clean:
	rm -rf build build-wheel dist

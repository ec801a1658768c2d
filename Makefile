# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test test-lazy test-cupy test-gpu lint reference bench bench-cluster conformance clean

demo: $(READY)-demo
	@set -e; for device in $$($(BIN)/python -c 'import anyxp; print(*anyxp.available_devices(), "sim:0")'); do \
		echo "\$$ anyxp run --device $$device docs/examples/vortices.py"; \
		JAX_ENABLE_X64=1 $(BIN)/anyxp run --device $$device docs/examples/vortices.py; echo; \
	done
	$(BIN)/python docs/examples/heat.py

test: $(READY)-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal --eager

test-lazy: $(READY)-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal --device dask:cpu --device jax:cpu

# The real CuPy, with its kernels compiled for the CPU. Every program in that environment finds two GPUs.
test-cupy: .venv-cupy/ready
	OMP_NUM_THREADS=1 .venv-cupy/bin/python -m pytest -q -n auto --dist worksteal --gpu

test-gpu: $(READY)-dev
	$(BIN)/pytest -q --gpu

lint: $(READY)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: $(READY)-dev
	$(BIN)/python tests/reference.py

bench: $(READY)-bench
	$(BIN)/python tests/benchmarks/run.py

bench-cluster: $(READY)-dev
	$(BIN)/python tests/benchmarks/cluster.py

conformance: $(READY)-dev
	$(BIN)/anyxp conformance --device numpy --device torch --device sim:0

clean:
	rm -rf .venv .venv-cupy dist

.venv-cupy/ready: $(READY)-dev $(wildcard tests/cupy_on_cpu/*.*)
	$(BIN)/python tests/cupy_on_cpu/install.py .venv-cupy
	touch $@

# Torch comes first, at the tested version, so that nothing else asks for a newer one.
$(READY)-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

# The two ends of the supported range. Python, NumPy and Torch come from conda-forge, and the rest from pip.
# Not the MKL build of Torch 2.6: once NumPy has used MKL, its own complex `dot` gives 0 or crashes.
CONDA_oldest := python=3.11 numpy=2.1 "pytorch=2.6=cpu_generic*"
CUPY_oldest := 14.1.0
PIP_oldest := "numpy==2.1.*" jax==0.8.0 dask==2025.3.0 cupy-cuda12x==$(CUPY_oldest) \
	array-api-compat==1.16.0 threadpoolctl==3.5.0 numba==0.62.0
CONDA_newest := python=3.14 numpy "pytorch=*=cpu*"

.PHONY: demo test test-lazy test-cupy test-gpu test-versions test-oldest test-newest
.PHONY: test-cupy-oldest gpu-report lint reference bench bench-cluster conformance clean

demo: $(READY)-demo
	@set -e; for device in $$($(BIN)/python -c 'import anyxp; print(*anyxp.available_devices(), "sim:0")'); do \
		echo "\$$ anyxp run --device $$device docs/examples/vortices.py"; \
		JAX_ENABLE_X64=1 $(BIN)/anyxp run --device $$device docs/examples/vortices.py; echo; \
	done
	$(BIN)/python docs/examples/heat.py
	$(BIN)/python docs/examples/shallow_water.py

test: $(READY)-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal --eager

test-lazy: $(READY)-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal --device dask:cpu --device jax:cpu

# The real CuPy, with its kernels compiled for the CPU. Every program in that environment finds two GPUs.
test-cupy test-cupy-oldest: test-%: .venv-%/ready
	OMP_NUM_THREADS=1 .venv-$*/bin/python -m pytest -q -n auto --dist worksteal --gpu

test-gpu: $(READY)-dev
	$(BIN)/pytest -q --gpu

# It installs nothing, so it works without a network. Options go in ARGS.
gpu-report:
	PYTHONPATH="compat:devices:conformance$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON) -m anyxp_conformance gpu-report $(ARGS)

test-versions: test-oldest test-newest

# The environment is activated, because conda-forge's Torch finds its compiler's headers that way.
test-oldest test-newest: test-%: .venv-%/ready
	OMP_NUM_THREADS=1 micromamba run -p "$(CURDIR)/.venv-$*" python -m pytest -q -n auto --dist worksteal --eager
	OMP_NUM_THREADS=1 micromamba run -p "$(CURDIR)/.venv-$*" python -m pytest -q -n auto --dist worksteal --device dask:cpu --device jax:cpu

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
	rm -rf .venv .venv-cupy .venv-cupy-oldest .venv-oldest .venv-newest dist

.venv-cupy/ready: $(READY)-dev $(wildcard tests/cupy_on_cpu/*.*)
	$(BIN)/python tests/cupy_on_cpu/install.py .venv-cupy
	touch $@

.venv-cupy-oldest/ready: $(READY)-dev $(wildcard tests/cupy_on_cpu/*.*)
	$(BIN)/python tests/cupy_on_cpu/install.py .venv-cupy-oldest $(CUPY_oldest)
	touch $@

.venv-oldest/ready .venv-newest/ready: .venv-%/ready: pyproject.toml Makefile
	rm -rf .venv-$*
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv-$*" --override-channels -c conda-forge pip $(CONDA_$*)
	.venv-$*/bin/python -m pip install --quiet --editable ".[dev]" $(PIP_$*)
	touch $@

# Torch comes first, at the tested version, so that nothing else asks for a newer one.
$(READY)-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

PYTHON ?= python3
BIN := .venv/bin
SOURCE := configs core envs evaluation frontends policies scripts training

# Installs skip bytecode to be quick, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE
# ONNX Runtime sends telemetry unless this is set. Parlour sets it too, but other tools run here.
export ORT_DISABLE_TELEMETRY ?= 1

.PHONY: demo test wheel-install short-soak install lint lint-js browser slow gpu more-screens bundlers parity hosts bench interop examples real-model installs lower-bounds soak kills

demo: .venv/.train
	$(BIN)/parlour train happy_families --minutes 2 --out $(DEMO)
	$(BIN)/parlour evaluate happy_families $(DEMO)/policy.onnx --against expert
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# The checks that use one core each run side by side. With one setting, they share compiled code.
test short-soak soak: export NUMBA_BOUNDSCHECK = 1
test:
	$(MAKE) -j2 lint-js wheel-install lint short-soak
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

# It needs only pip, so it does not wait for the main install.
wheel-install:
	$(PYTHON) -m venv .venv-wheel
	.venv-wheel/bin/python -P scripts/checks/installs.py

short-soak: .venv/.dev
	$(BIN)/python -m parlour.scripts.checks.soak 50000

install: .venv/.dev

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	@# mypy must see the folders under the name that they are installed as.
	links=$$(mktemp -d) && ln -s "$$PWD" $$links/parlour && cd $$links && \
	"$(CURDIR)/$(BIN)/mypy" --config-file parlour/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
	$(addprefix parlour/,$(SOURCE) examples); status=$$?; rm -r $$links; exit $$status

lint-js: node_modules/.done
	npm run --silent lint

# Debian's packages for whichever of these programs is missing.
MISSING = $(strip $(if $(CHROMIUM)$(shell command -v chromium-headless-shell || command -v chromium \
	|| command -v chromium-browser),,chromium-headless-shell) \
	$(if $(FIREFOX)$(shell command -v firefox-esr || command -v firefox),,firefox-esr) \
	$(if $(shell command -v npm),,nodejs npm))
browser:
	@[ -z "$(MISSING)" ] || \
	{ [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -qq -y --no-install-recommends $(MISSING) >/dev/null; } || \
	{ echo "The web tests need Chromium, Firefox and npm. On Debian: sudo apt install $(MISSING)"; exit 1; }

slow: .venv/.dev node_modules/.done
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -m slow

gpu: .venv/.dev
	$(BIN)/pytest -q -m gpu tests/training/tensors

more-screens: .venv/.dev node_modules/.done
	$(BIN)/pytest -q -m more_screens tests/frontends/web

bundlers: .venv/.dev node_modules/.done
	$(BIN)/pytest -q -m "" tests/frontends/js/test_bundlers.py

parity: .venv/.dev | browser
	$(BIN)/python tests/parity.py 10000

hosts: .venv/.dev
	$(BIN)/python tests/hosts.py 1000

bench: .venv/.dev .venv-peers/.done
	$(BIN)/python -m parlour.scripts.bench .venv-peers/bin/python $(ONLY)

interop: .venv-interop/.done
	.venv-interop/bin/pytest -q tests/interop tests/policies/gym_envs/test_gymnasium*.py tests/training/sb3/test_vec_env.py

examples: .venv-examples/.done
	OMP_NUM_THREADS=1 .venv-examples/bin/pytest -q tests/examples/test_servers.py tests/examples/test_data_sets.py

# It downloads a model of 270 MB.
real-model: .venv-examples/.done
	.venv-examples/bin/pytest -q tests/examples/test_local_model.py

PYTHONS ?= python3.11 python3.13
installs: .venv/.dev lower-bounds
	$(BIN)/python -m parlour.scripts.checks.installs $(PYTHONS)

LOWEST_TESTS ?= tests/scripts/test_commands.py tests/frontends/service/test_service.py \
	tests/policies/gym_envs/test_gymnasium_vector.py tests/training/sb3/test_vec_env.py tests/training/sb3/test_saving.py
lower-bounds: .venv-lowest/.done
	OMP_NUM_THREADS=1 .venv-lowest/bin/pytest -q tests/lower_bounds/*.py $(LOWEST_TESTS)

soak: .venv/.train
	$(BIN)/python -m parlour.scripts.checks.soak

kills: .venv/.train
	$(BIN)/python -m parlour.scripts.checks.kills

.venv/.train: EXTRAS := train
.venv/.dev: EXTRAS := train,serve,openspiel,torchrl,dev
.venv/.train .venv/.dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -c constraints.txt -e ".[$(EXTRAS)]"
	touch $@

node_modules/.done: package.json | browser
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

.venv-peers/.done: requirements/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q --no-compile -r $<
	touch $@

.venv-interop/.done: requirements/interop.txt pyproject.toml
	$(PYTHON) -m venv .venv-interop
	.venv-interop/bin/pip install -q --no-compile -r $< -e ".[train,ray]"
	touch $@

.venv-examples/.done: requirements/examples.txt pyproject.toml
	$(PYTHON) -m venv .venv-examples
	.venv-examples/bin/pip install -q --no-compile -r $< -e ".[train]"
	touch $@

.venv-lowest/.done: pyproject.toml | .venv/.dev
	$(PYTHON) -m venv --clear .venv-lowest
	$(BIN)/python -m parlour.scripts.checks.lower_bounds > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install -q --no-compile -r .venv-lowest/pins.txt httpx hypothesis jsonschema pytest
	.venv-lowest/bin/pip install -q --no-build-isolation --no-deps -e .
	touch $@

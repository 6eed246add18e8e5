# Each target does its own set-up, from a fresh clone with only Python 3.11+ and make.
#   PYTHON=...  the Python that makes .venv    MODEL=...  the model for `make demo`    ARGS=...  passed on

BIN := .venv/bin
export MODEL PYTHON

.PHONY: help demo test quick lint bench docs pictures
.NOTPARALLEL:

help:
	@echo "make demo    run the bundled suite in the sandbox, on written replies or on MODEL=..."
	@echo "make test    run the tests"
	@echo "make quick   run those that need no sandbox, browser, terminal or compiler"
	@echo "make lint    run ruff and mypy"
	@echo "make bench   measure what the sandbox costs"
	@echo "make docs    write the command reference and the rows' schema from the code"
	@echo "make pictures  draw the README's pictures from real output"

demo:
	@sh scripts/venv.sh
	@sh scripts/sandbox.sh
ifeq ($(strip $(MODEL)),)
	@echo "No MODEL given, so this replays examples/replies: written examples that show a pass and each" >&2
	@echo "failure mode. They are no model's score. For a real one: make demo MODEL=..." >&2
	$(BIN)/scar run -m replay:examples/replies $(ARGS)
	@echo "And two cases inside an agent, from the written scripts in examples/steps:" >&2
	$(BIN)/scar run page-count-off-by-one first-log-entry -m replay:examples/steps --agent shell $(ARGS)
else
	$(BIN)/scar run -m "$$MODEL" $(ARGS)
endif
	@echo >&2
	@echo "The demo's scar is not on your PATH. To follow the steps above, first run:  . $(BIN)/activate" >&2
	@echo "To install it for good, and write a case of your own, see docs/guide/install.md" >&2

test:
	@sh scripts/venv.sh test
	@sh scripts/sandbox.sh --for-tests
	$(BIN)/python -m pytest -n auto $(ARGS)

quick:
	@sh scripts/venv.sh test
	$(BIN)/python -m pytest -n auto --quick $(ARGS)

lint:
	@sh scripts/venv.sh lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict runner

bench:
	@sh scripts/venv.sh cluster
	@sh scripts/sandbox.sh
	$(BIN)/python benchmarks/run.py $(ARGS)

docs:
	@sh scripts/venv.sh
	$(BIN)/python scripts/command_reference.py
	$(BIN)/python scripts/row_schema.py

pictures:
	@sh scripts/venv.sh
	@sh scripts/sandbox.sh
	$(BIN)/python scripts/pictures.py

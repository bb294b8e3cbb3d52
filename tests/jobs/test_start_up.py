"""The command line leaves slow libraries unloaded until they are used. Only a new process can show that."""

import os
import subprocess
import sys

from reportgen.steps.registry import BROUGHT_BY_KEYS, STEPS


def modules_loaded_by(*arguments):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [sys.executable, "-m", "reportgen", *arguments]
    log = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_loads_no_numerical_library():
    loaded = modules_loaded_by("--help")
    assert "click" in loaded
    assert not loaded & {"numpy", "duckdb", "pydantic"}


def test_the_slow_libraries_and_the_steps_wait_until_they_are_used():
    script = "import sys, reportgen.cli.running; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not set(loaded) & {"statsmodels", "pandas", "pyarrow", "matplotlib", "scipy.stats", "jinja2", "duckdb"}
    assert "reportgen.steps.prediction.validation" not in loaded


def test_the_registry_agrees_with_each_step():
    assert [STEPS[name].name for name in STEPS.built_in] == list(STEPS.built_in)
    assert [name for name in STEPS.built_in if STEPS[name].always_with] == BROUGHT_BY_KEYS


def test_the_command_line_runs_exit_handlers_and_hides_no_library(tmp_path):
    script = """
import atexit, sys
from reportgen.cli import main
atexit.register(lambda: print("tidied", __import__("pyarrow").__name__))
sys.argv[1:] = ["--version"]
main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("tidied pyarrow\n")

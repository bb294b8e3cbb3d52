"""The command line leaves slow libraries unloaded until they are used. Only a new process can show that."""

import os
import subprocess
import sys


def modules_loaded_by(*arguments):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [sys.executable, "-m", "reportgen", *arguments]
    log = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_loads_no_numerical_library():
    loaded = modules_loaded_by("--help")
    assert "click" in loaded
    assert not loaded & {"numpy", "duckdb", "pydantic"}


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

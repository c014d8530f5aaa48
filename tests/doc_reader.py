"""Runs a page's examples in order in the current folder, as its reader would.

A Python or YAML block whose first line is a comment such as `# sweep.yaml` is also saved under that name.
"""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from doc_pages import CHECKOUT
from processes import TIMEOUT

import fxt

PACKAGE = Path(fxt.__file__).parent
# The test group lacks these, for their size.
OPTIONAL_PACKAGES = {"torch", "stable_baselines3", "torchrl"}
OPTIONAL_PROGRAMS = {"argo"}
NOT_RUN = {
    "pip": "it installs packages; test_packaging.py checks the installation",
    "make": "it builds or tests the checkout",
    "go": "it builds or tests the checkout",
    "pytest": "it is a part of this suite",
    "compute-sanitizer": "it needs a GPU",
}
C_PROGRAM = """#include <stdio.h>
#include <stdlib.h>
#include "fxt.h"
#define fail(message) (fputs(message, stderr), exit(1))
int main(void) {
%s
}
"""


def shell(script):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_c(source, *arguments):
    link = [f"-I{PACKAGE}", f"-L{PACKAGE}", "-lfxt", f"-Wl,-rpath,{PACKAGE}"]
    shell(shlex.join(["cc", "-Wall", "-Werror", str(source), "-o", "example", *link]))
    return shell(shlex.join(["./example", *arguments]))


def why_not_run(command):
    """Why a line of shell cannot run here, or None."""
    program = next((word for word in command.split() if "=" not in word), None)
    if program in OPTIONAL_PROGRAMS and not shutil.which(program):
        return f"{program} is not installed"
    return NOT_RUN.get(program)


def bound_names(code):
    """The variables, functions, classes and imports that the code makes."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name


class Reader:
    """Has a method for each language. A page that imports fxt must stand alone; any other is given fxt, np and data."""

    def __init__(self, text, why_no_gpu):
        self.names = {"__name__": "__main__", "__file__": str(Path("page.py").resolve())}
        if not re.search(r"^import fxt", text, re.MULTILINE):
            self.names |= {"fxt": fxt, "np": np, "data": fxt.synthetic(20_000)}
        self.why_no_gpu, self.skipped_names = why_no_gpu, {}

    def run(self, block):
        if named := re.match(r"# (\w+\.(?:py|yaml))\n", block.code):
            Path(named[1]).write_text(block.code)
        assert block.language in self.RUNNERS, f"nothing runs a block of {block.language!r}; output goes in ```text"
        try:
            if block.excuse:
                pytest.skip(block.excuse)
            if re.search(r"\bcuda\b", re.sub(r"#.*|.*is_available.*", "", block.code)) and block.language != "text":
                self.need_gpu()
            self.RUNNERS[block.language](self, block)
        except pytest.skip.Exception as skip:
            if block.language == "python":
                self.skipped_names |= dict.fromkeys(bound_names(block.code), skip.msg)
            raise

    def need_gpu(self):
        if reason := self.why_no_gpu():
            pytest.skip(f"needs a GPU: {reason}")

    def python(self, block):
        # fxt compiles a strategy from its source, so each block needs a file. Its lines are numbered as the page's.
        path = Path(f"line_{block.line}.py").resolve()
        path.write_text("\n" * (block.line - 1) + block.code)
        try:
            exec(compile(path.read_text(), path, "exec"), self.names)
        except ModuleNotFoundError as error:
            if error.name not in OPTIONAL_PACKAGES:
                raise
            pytest.skip(f"{error.name} is not installed")
        except NameError as error:
            if error.name not in self.skipped_names:
                raise
            pytest.skip(f"{error.name} is from a block that was skipped: {self.skipped_names[error.name]}")

    def sh(self, block):
        reasons = {command: why_not_run(command) for command in block.code.replace("\\\n", " ").splitlines()}
        # A bare `wait` would hide the failure of a job.
        prologue = 'wait() { for job in $(jobs -p); do builtin wait "$job"; done; }'
        shell("\n".join([prologue, *(command for command, reason in reasons.items() if not reason)]))
        if left := [f"{command.partition('#')[0].strip()}: {reason}" for command, reason in reasons.items() if reason]:
            pytest.skip("; ".join(left))

    def indented(self, block):
        """A command, or else a formula or a developer's command."""
        if block.code.startswith("fxt-backtest"):
            self.sh(block)
        else:
            assert not re.search(r"\bfxt[._-]|\bimport ", block.code), "an example needs a fence with its language"

    def yaml(self, block):
        """A policy grid, or a sweep."""
        path = Path(f"line_{block.line}.yaml")
        path.write_text(block.code)
        if re.search(r"^- ", block.code, re.MULTILINE):
            shell(
                f"fxt-backtest run --data es/ --alphas imbalance --policy-grid {path} --max-folders 1 --out {path.stem}"
            )
        else:
            fxt.sweep(path, path.stem)
        assert len(fxt.aggregate(path.stem)) > 0

    def c(self, block):
        """A program, or the body of one."""
        path = Path(f"line_{block.line}.c")
        path.write_text(block.code if "main(" in block.code else C_PROGRAM % block.code)
        run_c(path)

    def json(self, block):
        """The options of fxt_backtest if it has a policy, and otherwise only well formed."""
        if "policy" in json.loads(block.code):
            assert run_c(CHECKOUT / "tests" / "c" / "strategy.c", '{"events": 5000}', block.code).split()

    def text(self, block):
        """Output, which has nothing to run."""

    RUNNERS = {run.__name__: run for run in (python, sh, indented, yaml, c, json, text)}  # noqa: RUF012

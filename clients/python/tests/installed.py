"""Run by .ci/python, with INSTALLED_PYTHON in an environment that has only the wheel."""

import os
import subprocess

PROGRAM = """
import importlib.resources, sys, handoffd
assert (importlib.resources.files(handoffd) / "py.typed").is_file()
handoffd.Handoffd(send=lambda outgoing: print(outgoing.text)).start(sys.argv[1], "Hello?").finish("Hello.")
"""


def test_the_wheel_runs_outside_the_checkout(ticket, tmp_path):
    command = [os.environ["INSTALLED_PYTHON"], "-I", "-c", PROGRAM, ticket.id]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "Hello.\n"
    assert ticket.replies() == ["Hello."]

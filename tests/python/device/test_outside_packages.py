"""The Python packages of outside crates. A process takes only one, so each job is a process."""

import os
import sys
from pathlib import Path

import pytest
from outside_packages import with_faulty, with_mylib
from scripts import output_of

JOBS = ["the_example", "the_programs_definitions", "unusual_ops"]


@pytest.mark.parametrize("job", [*JOBS, pytest.param("a_late_import", marks=pytest.mark.slow)])
def test_a_package(job, tmp_path):
    folders = os.pathsep.join([str(with_faulty(with_mylib(tmp_path))), *sys.path])
    output_of(Path(__file__).with_name("outside_jobs.py"), job, tmp_path, PYTHONPATH=folders)

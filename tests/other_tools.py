"""Runs the programs that read our exports, and reads what they write."""

import csv
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from pipeline import ROOT


def run(folder, tool, *arguments):
    search_path = [*map(str, sorted(ROOT.glob(".venv-readers*/bin"))), os.environ["PATH"]]
    if not (program := shutil.which(tool, path=os.pathsep.join(search_path))):
        pytest.skip(f"{tool} is missing; run .ci/install-readers")
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def table(path, skip=0):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()[skip:], delimiter="\t"))


def krona_totals(path):
    chart = ElementTree.fromstring(re.search("<krona.*</krona>", path.read_text(), re.DOTALL)[0])
    return {
        node.get("name"): float(node.findtext("magnitude/val") or node.findtext("count/val") or 0)
        for node in chart.iter("node")
    }

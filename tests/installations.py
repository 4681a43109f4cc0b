"""The two ways to get metashard: a clone that is not installed, and a wheel."""

import os
import shutil
import subprocess
import sys

from pipeline import ROOT

SNAKEMAKE = [sys.executable, "-m", "snakemake"]
_SHIPPED = (
    ".gitignore",
    "LICENSE",
    "README.md",
    "Snakefile",
    "pyproject.toml",
    "config",
    "envs",
    "profiles",
    "rules",
    "scripts",
)


def clone(folder):
    folder.mkdir()
    for name in _SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    shutil.copy(ROOT / "slurm", folder, follow_symlinks=False)
    return folder


def without_search_path(env=os.environ):
    return {name: value for name, value in env.items() if name != "PYTHONPATH"}


def install_wheel(folder):
    """From a git URL, of which pip builds a wheel. Returns a folder for PYTHONPATH, without the dependencies."""
    source, site = clone(folder / "source"), folder / "site"
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--message", "All"]):
        subprocess.run([*git, *words], cwd=source, check=True, capture_output=True)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, f"git+file://{source}"]
    done = subprocess.run(install, capture_output=True, text=True, env=without_search_path())
    assert done.returncode == 0, done.stderr
    shutil.rmtree(source)
    return site

"""Calls a job with its flags. By its annotations, a flag holds a path, several paths, or one value in JSON."""

import argparse
import faulthandler
import gc
import importlib
import json
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

from metashard.errors import DONE, DamagedFileError, MetashardError, exit_on_error
from metashard.files import from_json
from metashard.paths import WORK


def main(name: str, *words: str) -> None:
    faulthandler.enable()
    sys.setswitchinterval(0.0002)  # a thread back from a kernel would wait 5 ms for the interpreter
    module, function = name.split(".")
    job = getattr(importlib.import_module(f"metashard.jobs.{module}"), function)
    # `@FILE` holds arguments, one a line: thousands of paths overflow a command line.
    parser = argparse.ArgumentParser(name, fromfile_prefix_chars="@", allow_abbrev=False)
    for flag, kind in get_type_hints(job).items():
        if kind in (Path, list[Path]):
            parser.add_argument(f"--{flag}", type=Path, nargs=None if kind is Path else "*", required=True)
        elif flag != "return":
            parser.add_argument(f"--{flag}", type=partial(_value, kind))
    with exit_on_error():
        try:
            job(**vars(parser.parse_args(words)))
        except DamagedFileError as error:
            if f"/{WORK}/" not in str(error.path.absolute()):
                raise
            error.path.unlink()
            raise MetashardError(f"{error.path}: {error.cause}; it is deleted, so run the command again") from None
    print(f"{DONE}{time.process_time():.1f} s of CPU time", file=sys.stderr)


def _value(kind: Any, text: str) -> Any:
    return from_json(kind, json.loads(text))


if __name__ == "__main__":
    gc.set_threshold(200_000)  # a large database is many objects, and none of them garbage
    main(*sys.argv[1:])
    gc.freeze()  # the collector would walk every module on exit

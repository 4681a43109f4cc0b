"""The flags that `run`, `build` and `check` share. Each is the config key of the same name."""

import argparse
import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from metashard.errors import MetashardError, warn
from metashard.settings import packaged

MAX_CONFIG_BYTES = 250_000
DATABASE_FLAGS = {
    "references": ("TABLE", "genomes: path, taxid; or builtin:food. May be given several times"),
    "mirror": ("URL", "a copy of NCBI's file server, or a folder, for builtin:food (default: METASHARD_MIRROR)"),
    "taxonomy": ("PATH", "NCBI's dump, as a folder or taxdump.tar.gz, or GTDB's table"),
    "database": ("FOLDER", "a finished database, or where to build one (default: database)"),
    "from": ("FOLDER", "another database, whose shards a new one reuses"),
}
RUN_FLAGS = DATABASE_FLAGS | {
    "samples": ("TABLE", "reads: sample, fq1, fq2"),
    "results": ("FOLDER", "(default: results)"),
    "declared": ("TABLE", "declared or known compositions, for the report"),
    "manifest": ("FILE", "repeat the run that wrote this manifest.json"),
}


def add_config_arguments(parser: argparse.ArgumentParser, flags: dict[str, tuple[str, str]]) -> None:
    for name, (metavar, text) in flags.items():
        parser.add_argument(f"--{name}", action="append", metavar=metavar, help=text)
    parser.add_argument(
        "--update",
        action="store_true",
        default=None,
        help="allow changes to a finished database, and move the results of another database aside",
    )
    parser.add_argument(
        "--configfile", action="append", default=[], type=Path, metavar="YAML", help="settings, as for Snakemake"
    )
    parser.add_argument("--set", action="extend", nargs="+", default=[], metavar="KEY=VALUE", help="any other setting")


def given_config(arguments: argparse.Namespace) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for path in arguments.configfile:
        config |= _read_config(path)
    rules = packaged("config.schema.yaml")["properties"]
    for setting in arguments.set:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise MetashardError(f"--set {setting}: write it as KEY=VALUE")
        is_text = rules.get(key, {}).get("type") == "string" or (key == "references" and not value.startswith("["))
        config[key] = value if is_text and value not in ("", "null") else _parse(value.encode(), f"--set {key}")
    for key in RUN_FLAGS:
        values = getattr(arguments, key, None)
        if values and key == "references":
            config[key] = values
        elif values:
            config[key] = values[-1]
            if len(set(values)) > 1:
                warn(f"--{key} is given {len(values)} times; only the last, {values[-1]}, is used")
    if arguments.update:
        config["update"] = True
    return config


def _read_config(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        text = file.read(MAX_CONFIG_BYTES + 1)
    if len(text) > MAX_CONFIG_BYTES:
        raise MetashardError(f"{path}: over {MAX_CONFIG_BYTES:,} bytes, which no config file is; name the right file")
    if not isinstance(config := _parse(text, str(path)) or {}, dict):
        raise MetashardError(f"{path}: not a list of settings; write one `key: value` a line")
    return config


class _AsTyped(yaml.SafeLoader):
    """Leaves values as text, for each setting's own type to convert. YAML would make 1.1 of `results: 1.10`."""

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]


_AsTyped.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("(~|null|Null|NULL|)$"), None)


def _parse(text: bytes, source: str) -> Any:
    try:
        return yaml.load(text, _AsTyped)
    except (yaml.YAMLError, RecursionError) as error:
        raise MetashardError(f"{source}: not valid YAML: {' '.join(str(error).split())}") from None


def add_folder_argument(parser: argparse.ArgumentParser, *kinds: str) -> None:
    """A folder, given bare or with the flag that `run` takes it by."""
    which = parser.add_mutually_exclusive_group()
    which.add_argument("folder", nargs="?", type=Path, help=f"a {' or '.join(kinds)} folder")
    for kind in kinds:
        which.add_argument(f"--{kind}", dest="flagged", type=Path, metavar="FOLDER", help="the same")


def chosen_folder(arguments: argparse.Namespace) -> Path | None:
    return arguments.folder or arguments.flagged

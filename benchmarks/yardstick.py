"""Finds the outside yardstick: `facebench.py`, `peer.py` and their `data` folder."""

import argparse
import importlib
import sys
from pathlib import Path
from types import ModuleType


def add_reference_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", type=Path, help="the folder that holds facebench.py")


def load(reference: Path, name: str) -> ModuleType:
    sys.path.append(str(reference))
    return importlib.import_module(name)

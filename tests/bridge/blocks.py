"""Running the Structured Text blocks on their acceptance tables."""

import csv
import re
from functools import partial

import pytest

from bridge import matiec
from bridge.structured_text import Instance, parse
from support import ROOT

FOLDER = ROOT / "firmware_bridge/plc"


def _rows(name):
    return csv.DictReader((FOLDER / name).read_text().splitlines())


def cases(table):
    found = {}
    for row in _rows(table):
        found.setdefault(row.pop("Case"), []).append({key: int(text) for key, text in row.items()})
    return found


def block_fixture(name):
    """The fixture's value makes a fresh instance of the block."""

    @pytest.fixture(scope="module", params=["interpreter", "matiec"])
    def block(request, tmp_path_factory):
        text = (FOLDER / f"{name}.st").read_text()
        if request.param == "matiec":
            return matiec.build(text, name, tmp_path_factory.mktemp("matiec"))
        return partial(Instance, parse(text))

    return block


def outputs(block, scans, names):
    instance, found = block(), []
    for scan in scans:
        inputs = {key: scan[key] for key in scan.keys() - {"TimeMs", *names}}
        values = instance.scan(scan["TimeMs"], inputs)
        found.append([values[name] for name in names])
    return found


def check_input_types(name, addresses):
    text = (FOLDER / f"{name}.st").read_text()
    taken = {int(at): kind for kind, at in re.findall(r": (\w+);\s+\(\* register (\d+)", text)}
    assert sorted(taken) == sorted(addresses)
    assert taken.items() <= {int(tag["Address"]): tag["Type"] for tag in _rows("tags.csv")}.items()

"""Both languages say everything."""

import re
from pathlib import Path
from typing import get_args

import seamwatch_calibration
from seamwatch.errors import FileFault
from seamwatch.files import LimitKind
from seamwatch_bridge.codes import Flag, Reason, State, Valid
from seamwatch_bridge.registers import STATUS_BLOCK
from seamwatch_bridge.steering import Basis
from seamwatch_calibration.site.release import deploying
from seamwatch_calibration.site.texts import catalogue

ENGLISH, CHINESE = catalogue("en"), catalogue("zh")
SOURCE = Path(seamwatch_calibration.__file__).parent


def found_in(pattern, expression):
    files = SOURCE.rglob(pattern)
    return {key for file in files for key in re.findall(expression, file.read_text("utf-8"))}


def test_chinese_has_every_text_with_the_same_values():
    assert list(CHINESE) == list(ENGLISH)
    for key, text in ENGLISH.items():
        assert set(re.findall(r"\{\w+\}", text)) == set(re.findall(r"\{\w+\}", CHINESE[key])), key
        assert re.search(r"[、\u4e00-\u9fff]", CHINESE[key] + text), key


def test_every_text_that_is_asked_for_exists():
    """A new code or register needs one line in each of `site/texts/en.toml` and `zh.toml`."""
    refusals = found_in("*.py", r'(?:Refusal|Conflict|Question)\(\s*"(\w+)"')
    assert len(refusals) > 40
    wanted = {f"refusal.{key}" for key in refusals} | found_in("*.js", r'\bt\("([\w.]+)"')
    wanted |= found_in("*.py", r'Phrase\("([\w.]+)"')
    wanted |= {f"register.{register.name}" for register in STATUS_BLOCK}
    wanted |= {f"file.{fault}" for fault in get_args(FileFault)}
    wanted |= {f"limit.{kind}" for kind in get_args(LimitKind)}
    wanted |= {f"deploy.{state}" for state in get_args(deploying.State)}
    for section, kind in (
        ("reason", Reason),
        ("state", State),
        ("flag", Flag),
        ("plc", Valid),
        ("map_basis", Basis),
    ):
        wanted |= {f"{section}.{name.lower()}" for name in set(kind.__members__) - {"NONE"}}
    assert sorted(wanted - set(ENGLISH)) == []

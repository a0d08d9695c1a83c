"""Runs a function block as matiec, a real IEC 61131-3 compiler, compiles it."""

import ctypes
import re
import shutil
import subprocess
from pathlib import Path

from support import need_tool, skip_unobtainable

_WRAPPER = """
#include "POUS.h"
TIME __CURRENT_TIME;
BOOL __DEBUG;
#include "POUS.c"
static BLOCK block;
void reset(void) { memset(&block, 0, sizeof block); BLOCK_init__(&block, 0); }
void scan(long ms) {
    __CURRENT_TIME = (TIME){ms / 1000, ms % 1000 * 1000000};
    BLOCK_body__(&block);
}
"""
_ACCESS = """
void set_NAME(long value) { block.NAME.value = value; }
long get_NAME(void) { return block.NAME.value; }
"""


def build(text, name, folder):
    """A function that makes a fresh instance of the block `name`. One instance lives at a time."""
    compiler = shutil.which("iec2c") or skip_unobtainable("matiec's iec2c is not on PATH")
    library = Path(compiler).resolve().parent / "lib"
    (folder / "source.st").write_text(text)
    subprocess.run([compiler, "-I", library, "-T", folder, folder / "source.st"], check=True)
    header = (folder / "POUS.h").read_text()
    fields = header.split(f"}} {name.upper()};")[0].rsplit("typedef struct", 1)[1]
    names = re.findall(r"__DECLARE_VAR\((?:BOOL|WORD|U?D?INT),(\w+)\)", fields)
    access = "".join(_ACCESS.replace("NAME", variable) for variable in names)
    (folder / "block.c").write_text(_WRAPPER.replace("BLOCK", name.upper()) + access)
    line = [need_tool("cc"), "-w", "-shared", "-fPIC", "-I", library / "C", "block.c", "-lm"]
    subprocess.run([*line, "-o", "block.so"], check=True, cwd=folder)
    code = ctypes.CDLL(str(folder / "block.so"))
    return lambda: _Instance(code)


class _Instance:
    def __init__(self, code):
        self._code = code
        code.reset()

    def scan(self, now_ms, inputs):
        for name, value in inputs.items():
            getattr(self._code, f"set_{name.upper()}")(ctypes.c_long(value))
        self._code.scan(ctypes.c_long(now_ms))
        return self

    def __getitem__(self, name):
        return getattr(self._code, f"get_{name.upper()}")()

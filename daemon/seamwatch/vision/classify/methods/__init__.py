"""The methods. Each public module here is one, and names its class `METHOD`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from seamwatch.errors import InputError

if TYPE_CHECKING:
    from seamwatch.vision.classify.recogniser import Recogniser

DEFAULT_METHOD = "field"


def method_names() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))


def find_method(name: str) -> type[Recogniser[Any]]:
    if name not in method_names():
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(method_names())}.")
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    method: type[Recogniser[Any]] = module.METHOD
    return method

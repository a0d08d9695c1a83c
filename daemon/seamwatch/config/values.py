"""The kinds of value that several settings share."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    ValidationInfo,
)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def _address(text: Any) -> Address:
    if isinstance(text, Address):
        return text
    host, _, port = str(text).strip().rpartition(":")
    host = host.strip("[]")
    name_or_ipv6 = re.fullmatch(r"[\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\w:.%-]*", host)
    if not (name_or_ipv6 and port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError('must be an address and a port, such as "127.0.0.1:5020"')
    return Address(host, int(port))


def _network(text: str) -> str:
    try:
        ipaddress.ip_network(text.strip())
    except ValueError:
        raise ValueError('must be an IP address or a network, such as "192.168.0.10"') from None
    return text.strip()


def beside_file(text: Any, info: ValidationInfo) -> Path:
    """A path as written in the file, made absolute."""
    if not isinstance(text, str | Path) or not str(text).strip() or "\0" in str(text):
        raise ValueError("must be a path in quotes")
    return Path((info.context or {}).get("folder", ""), str(text).strip())


def _box(box: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = box
    if right <= left or bottom <= top:
        raise ValueError("must be [left, top, right, bottom], with left < right and top < bottom")
    return box


def _tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


LIST = BeforeValidator(_tuple)
LOWER = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)

MOST_PIXELS_EACH_WAY = 8192
FEWEST_PIXELS_EACH_WAY = 48
_Side = Annotated[int, Field(ge=FEWEST_PIXELS_EACH_WAY, le=MOST_PIXELS_EACH_WAY)]
Pixel = Annotated[int, Field(ge=0, le=MOST_PIXELS_EACH_WAY)]
Size = Annotated[tuple[_Side, _Side], LIST]
Box = Annotated[tuple[Pixel, Pixel, Pixel, Pixel], LIST, AfterValidator(_box)]
Endpoint = Annotated[Address, BeforeValidator(_address)]
Network = Annotated[str, AfterValidator(_network)]
FilePath = Annotated[Path, Strict(False), BeforeValidator(beside_file)]

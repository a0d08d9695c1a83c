"""The configuration file. One strict schema gives its validation, its help and its manual."""

from seamwatch.config.loading import load_config
from seamwatch.config.schema import Camera, Config, ManualGeometry, SourceKind

__all__ = ["Camera", "Config", "ManualGeometry", "SourceKind", "load_config"]

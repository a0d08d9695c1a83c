"""The platform that the bundle is built for."""

# Its major and minor version must equal `.python-version`.
PYTHON_VERSION = "3.14.4"
PYTHON_MINOR_VERSION = PYTHON_VERSION.rpartition(".")[0]
# Raspberry Pi OS Bookworm's, the oldest supported release.
GLIBC_VERSION = (2, 36)
MACHINE = "aarch64"

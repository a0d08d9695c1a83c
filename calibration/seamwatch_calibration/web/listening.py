"""Opening the one address that the tool listens on."""

import ipaddress
import os
import socket

from seamwatch.errors import InputError


def listening(listen: str) -> socket.socket:
    host, _, port = listen.strip().rpartition(":")
    try:
        ip = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
        if not 0 <= int(port) < 65536:
            raise ValueError
    except ValueError:
        raise InputError(
            f"--listen {listen!r}: not an IP address and a port. Write it like 192.168.0.5:8480."
        ) from None
    if (getattr(ip, "ipv4_mapped", None) or ip).is_unspecified:
        raise InputError(
            f"--listen {listen}: that is every network, the PLC's too. "
            "Give this computer's address on the tablet's network."
        )
    try:
        family = socket.AF_INET6 if ip.version == 6 else socket.AF_INET
        listener = socket.create_server((str(ip), int(port)), family=family)
    except OSError as error:
        raise InputError(
            f"--listen {listen}: cannot be opened ({os.strerror(error.errno or 0)}). "
            "Use an address of this computer, and a free port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

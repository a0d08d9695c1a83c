"""What to tell a user who may not open a device."""

import grp
from pathlib import Path


def permission_cure(device: Path) -> str:
    try:
        group = grp.getgrgid(device.stat().st_gid).gr_name
    except KeyError, OSError:
        return "permission denied. Add this user to the group that owns it, and start again"
    return (
        f"permission denied. It belongs to group {group}: add this user to that group "
        f"(sudo usermod -aG {group} USER), and start the service again"
    )

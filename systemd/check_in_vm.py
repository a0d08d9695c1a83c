"""Boot Bookworm with an installed bundle in an emulated arm64 computer, under the real systemd.

    sudo .venv/bin/python systemd/check_in_vm.py dist/seamwatch-VERSION-aarch64.tar WORK_DIR

`vm_trial.sh` runs inside. Needs what `arm64_root.py` needs, and qemu-system-arm and e2fsprogs.
The computer has an emulated FTDI adapter and watchdog, and no network.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from arm64_root import create_root, install_bundle, run_in_root

from seamwatch_calibration.simulator import Face, write_pass

_PACKAGES = [
    "busybox-static",
    "coreutils",
    "dbus",
    "grep",
    "kmod",
    "linux-image-arm64",
    "mount",
    "udev",
]
_SIZE = (320, 240)
_SETTINGS = """\
model = "site.model"
bench = true
camera = { source = "pass", fps = 1, loop = true }
geometry = { mount = "body", mm_per_px = 2.0, datum_row = 239 }
limits = { max_age_ms = 5000 }
modbus.tcp = { listen = "127.0.0.1:502" }
modbus.rtu = { port = "/dev/serial/by-id/usb-QEMU_QEMU_USB_SERIAL_1-if00-port0" }
"""
_FILES = {
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/modules-load.d/watchdog.conf": "i6300esb\n",
    # Emulation is far slower than a Pi.
    "etc/systemd/system/seamwatch@.service.d/slow.conf": "[Service]\nWatchdogSec=40\n",
    "etc/systemd/system/trial.service": "[Unit]\nWants=multi-user.target\nAfter=basic.target\n"
    "SuccessAction=poweroff-force\nFailureAction=poweroff-force\n"
    "[Service]\nExecStart=/bin/sh /trial/vm_trial.sh\nStandardOutput=tty\nTTYPath=/dev/console\n",
}
_MAKE_INITRD = """
version=$(ls /lib/modules)
depmod $version
mkdir -p /trial/initrd/new /trial/initrd/dev
cd /trial/initrd
cp /bin/busybox .
echo '#!/busybox sh' > init
for module in $(modprobe -S $version -aD virtio_pci virtio_blk crc32c_generic ext4 \
        | busybox awk '$1 == "insmod" && !seen[$2]++ {print $2}'); do
    cp $module .
    echo /busybox insmod /$(basename $module) >> init
done
echo '/busybox mount -t devtmpfs none /dev; /busybox mount -t ext4 /dev/vda /new' >> init
echo 'exec /busybox switch_root /new /lib/systemd/systemd' >> init
chmod +x init
busybox find . | busybox cpio -o -H newc > /trial/initrd.cpio
"""


def prepare_root(root: Path) -> None:
    site = root / "var/lib/seamwatch/camera1"
    (site / "seamwatch.toml").write_text(_SETTINGS)
    write_pass(site / "pass", Face(size=_SIZE, length=400), 20, step_px=2)
    for name, text in _FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copy(Path(__file__).with_name("vm_trial.sh"), root / "trial")
    run_in_root(root, "sh", "-ec", f"systemd-sysusers\n{_MAKE_INITRD}")


def boot_vm(root: Path) -> bool:
    disk = root.with_name("disk.img")
    subprocess.run(["mke2fs", "-qF", "-t", "ext4", "-d", root, disk, "4G"], check=True)
    machine = (
        "qemu-system-aarch64 -accel tcg -M virt -cpu cortex-a72 -m 2048 -nic none -nographic "
        "-no-reboot -device i6300esb -device qemu-xhci -chardev null,id=bus "
        "-device usb-serial,chardev=bus,always-plugged=on,serial=1"
    )
    line: list[str | Path] = [
        *machine.split(),
        *("-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", root / "trial/initrd.cpio"),
        *("-append", "quiet panic=1 systemd.unit=trial.service systemd.mask=getty.target"),
    ]
    passed = False
    with subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as qemu:
        for said in qemu.stdout or ():
            print(said.decode(errors="replace").rstrip(), flush=True)
            passed |= b"ALL PASSED" in said
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("work_directory", type=Path, help="needs 6 GB")
    parser.add_argument(
        "--upgrade-from",
        type=Path,
        metavar="OLD_BUNDLE",
        help="the release to roll back to (default: a copy of the new one)",
    )
    options = parser.parse_args()
    root = create_root("bookworm", options.work_directory.resolve(), _PACKAGES)
    if options.upgrade_from:
        install_bundle(root, options.upgrade_from)
    install_bundle(root, options.bundle)
    prepare_root(root)
    sys.exit(0 if boot_vm(root) else "FAILED")


if __name__ == "__main__":
    main()

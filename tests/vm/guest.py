"""An emulated Debian machine, booted from the disk that tests/vm/build makes. Its changes go to a disk of its own."""

import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.paths import ROOT

CACHE = (ROOT / ".tools" / "vm").resolve()
QEMU_TREE = CACHE / "qemu"
# Where the guest finds the servers that a test has started for it. It reaches nothing else.
OUTSIDE = "10.0.2.100"
# Emulation is slow, and more so on a busy machine. This only keeps a broken test from hanging.
PATIENCE = 900
# The tests need none of these, and each costs the boot some seconds. The initrd sets up the disk and the network.
_NEEDLESS_UNITS = (
    *("systemd-udev-trigger.service", "systemd-networkd.service", "systemd-networkd.socket"),
    "systemd-networkd-wait-online.service",
    *("serial-getty@ttyS0.service", "getty-static.service", "getty@tty1.service"),
    *("apparmor.service", "ldconfig.service", "systemd-hwdb-update.service", "e2scrub_reap.service"),
    *("dev-hugepages.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount", "timers.target"),
    *("modprobe@drm.service", "modprobe@efi_pstore.service", "modprobe@configfs.service"),
)
_KERNEL_OPTIONS = (
    *("console=ttyS0", "quiet", "systemd.wants=console-getty.service", "systemd.ssh_auto=no"),
    *("mitigations=off", "init_on_alloc=0", "norandmaps", "cryptomgr.notests", "lsm=yama"),
)


def eventually(condition, what):
    """The first true value of `condition`. It asks seldom, since each question takes the guest's one CPU."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {what}"
        time.sleep(3)
    return value


class Guest:
    def __init__(self, name, *, outside_ports, masked_units=()):
        self._disk = f"/disks/{name}.qcow2"
        self._outside_ports, self._masked_units = outside_ports, masked_units
        self._sockets = tempfile.TemporaryDirectory(prefix="wakeline-vm-")
        self.dashboard_socket = f"{self._sockets.name}/dashboard"
        self.logs = CACHE / "logs" / name
        self._qemu = self._connection = self._ssh_port = None
        self._boots = 0

    def __enter__(self):
        self.logs.mkdir(parents=True, exist_ok=True)
        for old in self.logs.iterdir():
            old.unlink()
        overlay = ["qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", "guest.raw", self._disk]
        subprocess.run(["chroot", QEMU_TREE, *overlay], check=True)
        return self

    def __exit__(self, *_):
        self.cut_power()
        self._sockets.cleanup()

    @property
    def is_on(self):
        return self._qemu is not None and self._qemu.poll() is None

    def boot(self):
        self._boots += 1
        self._ssh_port = _free_port()
        console = self.logs / f"console-{self._boots}.log"
        with console.open("wb") as output:
            self._qemu = subprocess.Popen(
                self._qemu_command(), stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

        def asks_for_login():
            assert self.is_on, console.read_text(errors="replace")
            return b"login:" in console.read_bytes()

        eventually(asks_for_login, f"the guest boots; see {console}")
        eventually(self._connect, "ssh lets the user in")

    def reboot(self, *, first=":"):
        """Reboots as a user would, just after the command `first`."""
        # The shutdown may end the connection before it has told the exit code.
        self.run(f"{first} && sudo systemctl reboot", check=False)
        self._qemu.wait(PATIENCE)
        self._disconnect()
        self.boot()

    def cut_power(self):
        """What the guest has not yet written to its disk is lost."""
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
        self._disconnect()

    def run(self, command, *, input="", check=True):
        """Runs a shell command as the ordinary user, in her checkout, and returns what it printed."""
        done = subprocess.run(
            self._shell(command), input=input, capture_output=True, text=True, timeout=2 * PATIENCE
        )
        assert done.returncode == 0 or not check, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done.stdout

    def start_in_terminal(self, command, log):
        with log.open("wb") as output:
            return subprocess.Popen(
                self._shell(f"stty sane && exec {command}", "-tt"),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )

    def _qemu_command(self):
        network = f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self._ssh_port}-:22"
        for port in self._outside_ports:
            network += f",guestfwd=tcp:{OUTSIDE}:{port}-cmd:busybox nc 127.0.0.1 {port}"
        masks = [f"systemd.mask={unit}" for unit in (*_NEEDLESS_UNITS, *self._masked_units)]
        return [
            # If the tests are killed, so is the guest.
            *("setpriv", "--pdeathsig", "KILL", "chroot", QEMU_TREE, "qemu-system-x86_64"),
            *("-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio", "-smp", "1", "-m", "2048"),
            # While the guest works, its clock counts instructions. So its timeouts hold however busy this machine is.
            *("-accel", "tcg", "-icount", "shift=0,sleep=on"),
            *("-kernel", "/disks/vmlinuz", "-initrd", "/disks/initrd.img"),
            *("-append", " ".join([*_KERNEL_OPTIONS, *masks])),
            *("-drive", f"file={self._disk},if=virtio,cache=unsafe", "-device", "virtio-rng-pci"),
            *("-nic", network),
        ]

    def _ssh(self, *options):
        return [
            *("ssh", "-F", "none", "-i", CACHE / "key", "-p", str(self._ssh_port)),
            *("-S", f"{self._sockets.name}/ssh", "-o", "BatchMode=yes", "-o", "LogLevel=ERROR"),
            *("-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"),
            *options,
            "ann@127.0.0.1",
        ]

    def _shell(self, command, *options):
        return [*self._ssh(*options), f"cd ~/wakeline && PATH=~/.local/bin:$PATH && {command}"]

    def _connect(self):
        """Logs in once for all commands of this boot, and forwards the dashboard's port."""
        if self._connection is None or self._connection.poll() is not None:
            forward = f"{self.dashboard_socket}:127.0.0.1:8750"
            with (self.logs / "ssh.log").open("ab") as log:
                self._connection = subprocess.Popen(
                    self._ssh("-M", "-N", "-L", forward), stdin=subprocess.DEVNULL, stderr=log
                )
        return Path(self._sockets.name, "ssh").exists()

    def _disconnect(self):
        if self._connection:
            self._connection.kill()
            self._connection.wait()
        for path in Path(self._sockets.name).iterdir():
            path.unlink()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]

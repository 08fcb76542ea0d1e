"""Which boot of this machine this is, for @reboot jobs."""

import subprocess
import sys
import time
from pathlib import Path

import psutil


def boot_id() -> str:
    """Unlike the time of the boot, it does not move when the clock is set."""
    if sys.platform == "darwin":
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def uptime() -> float:
    return time.time() - psutil.boot_time()

"""Identifies the current boot of this machine, so that a @reboot job runs once for each."""

import subprocess
import sys
import time
from pathlib import Path

import psutil


def boot_id() -> str:
    """The kernel's id of this boot. Unlike the time of the boot, it does not change when the clock is set."""
    if sys.platform == "darwin":
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def uptime() -> float:
    return time.time() - psutil.boot_time()

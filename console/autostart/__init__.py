"""Installs `wakeline up` as a service of the machine: under systemd, or under launchd on macOS."""

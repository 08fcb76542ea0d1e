"""Recognises shell commands that destroy something or are hard to undo.

The patterns catch accidents. They are no sandbox, since any command can be written in a way that they miss.
"""

import re
from functools import cache
from typing import Any

# Where a program's name may start: not inside a longer word, an option or a file's name.
_START = r"(?:^|[^\w.-])"
# Further words of the same command, up to the space before the one that matters.
_THEN = r"(?:[ \t][^\n;&|]*)?[ \t]"
_END = r"(?:$|[^\w./-])"
_SHELL = r"(?:sudo\s+(?:-\S+\s+)*)?(?:\S*/)?(?:(?:ba|z|k|da)?sh|perl|python[\d.]*(?: -| *$))"
_DISK = r"/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|disk|md|mapper/)"
_SETTINGS = (
    r"(?:/etc/|/boot/|\S*\.ssh/|\S*\.wakeline/(?:config\.yaml|plugins/)"
    r"|\S*\.(?:bashrc|zshrc|profile|bash_profile|netrc|env)(?:$|[^\w.]))"
)

# These look like a danger below, and are none. They are taken out first.
_HARMLESS = r"(?i)\bof=/dev/null|\s/tmp/[^\s.*]|\bdelete\s+from\s+\S+\s+where\b"

# What a command does, and the patterns that show it.
_DANGERS = {
    "deletes folders with all that is in them": [rf"{_START}rm{_THEN}(?:-[a-z]*r[a-z]*|--recursive){_END}"],
    "deletes many files": [
        rf"{_START}rm{_THEN}[^\s;&|]*\*",
        rf"{_START}find{_THEN}(?:-delete|-(?:exec|ok)(?:dir)?\s+(?:\S*/)?rm){_END}",
        rf"{_START}xargs{_THEN}(?:\S*/)?rm{_END}",
        rf"{_START}rsync{_THEN}--(?:delete|remove-source-files)",
        rf"{_START}rclone{_THEN}(?:purge|delete){_END}",
    ],
    "deletes files outside its folder": [rf"{_START}rm{_THEN}(?:/|~|\$\{{?HOME|\.\./)"],
    "overwrites a disk or a file's content": [
        rf"{_START}(?:mkfs(?:\.\w+)?|wipefs|shred|blkdiscard|lvremove|sgdisk){_END}",
        rf"{_START}dd{_THEN}of=",
        rf">\s*{_DISK}",
        rf"{_START}(?:zfs|zpool)\s+destroy{_END}",
    ],
    "changes who may use many files": [
        rf"{_START}ch(?:mod|own|grp){_THEN}(?:-[a-z]*r[a-z]*|--recursive){_END}",
        rf"{_START}chmod{_THEN}(?:0?(?:777|666)|[oa]\+[rx]*w[rx]*){_END}",
    ],
    "changes the system's settings or credentials": [
        rf">\s*{_SETTINGS}",
        rf"{_START}tee{_THEN}{_SETTINGS}",
        rf"{_START}(?:sed|perl){_THEN}(?:-[a-z]*i\S*|--in-place\S*){_THEN}{_SETTINGS}",
        rf"{_START}(?:cp|mv|install|ln){_THEN}{_SETTINGS}\S*\s*(?:$|[;&|])",
        rf"{_START}crontab{_THEN}-r{_END}",
        rf"{_START}(?:iptables{_THEN}-F|ufw\s+(?:disable|reset)|userdel){_END}",
    ],
    "destroys data in a database": [
        r"\bdrop\s+(?:table|database|schema)\b",
        r"\btruncate\s+table\b",
        r"\bdelete\s+from\b",
        rf"{_START}(?:dropdb|flushall|flushdb){_END}",
    ],
    "stops services or processes": [
        rf"{_START}(?:systemctl|service|launchctl){_THEN}(?:stop|restart|disable|mask|kill|unload|bootout){_END}",
        rf"{_START}(?:pkill|killall){_END}",
        rf"{_START}kill{_THEN}(?:-9|-1|-(?:sig)?kill|\$\(|`)",
        rf"(?:^|[;&|(]|sudo|systemctl)\s*(?:shutdown|reboot|poweroff|halt){_END}",
        r":\(\)\s*\{\s*:\s*\|\s*:",
    ],
    "stops or removes containers": [
        rf"{_START}(?:docker|podman)(?:-compose|\s+(?:compose{_THEN}|container|volume|image|system|network))?"
        rf"\s*(?:down|stop|kill|restart|rm|rmi|prune){_END}",
        rf"{_START}kubectl{_THEN}delete{_END}",
    ],
    "runs code from the network": [
        rf"{_START}(?:curl|wget)\s[^\n;&|]*\|\s*{_SHELL}{_END}",
        rf"{_START}(?:(?:ba|z|k|da)?sh|eval|source){_THEN}(?:<\(|\$\(|`)\s*(?:curl|wget){_END}",
    ],
    "discards work in git": [
        rf"{_START}git{_THEN}reset{_THEN}--hard{_END}",
        rf"{_START}git{_THEN}(?:push|clean){_THEN}(?:--force\S*|-[a-z]*f[a-z]*){_END}",
        rf"{_START}git{_THEN}branch{_THEN}(?-i:-D){_END}",
    ],
}


@cache
def _compiled() -> dict[str, Any]:
    # It takes linear time on any command, which Python's own engine would not.
    import re2  # type: ignore[import-untyped]

    return {danger: re2.compile("(?im)" + "|".join(patterns)) for danger, patterns in _DANGERS.items()}


def danger_of(command: str) -> str | None:
    """What is dangerous about the command, such as "deletes many files". None if no pattern matches."""
    # The shell joins continued lines and drops quotes and backslashes, so `\rm "-rf"` is `rm -rf`.
    plain = re.sub(r"\\\n|[\\'\"]", "", command.encode(errors="replace").decode())
    plain = re.sub(_HARMLESS, " x", plain)
    return next((danger for danger, pattern in _compiled().items() if pattern.search(plain)), None)

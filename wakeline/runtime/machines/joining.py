"""The joining machine's side of an invitation."""

import secrets
from pathlib import Path
from urllib.parse import urlencode

from wakeline.common.errors import BadInput
from wakeline.config.home import Home, write_private
from wakeline.runtime.machines.invitation import Invitation
from wakeline.store import Store


def join(home: Home, invitation: Invitation) -> None:
    """Nothing is changed unless Redis lets the machine in. Joining again with the same invitation asks nobody."""
    home.make_folders()
    if home.redis_url_file.exists() and not home.joined_file.exists():
        raise BadInput(
            f"{home.root} is a home of its own, with jobs that would no longer run",
            "Set WAKELINE_HOME to a new folder for the worker.",
        )
    certificate, draft = home.state / "redis.crt", home.state / f".redis.crt.{secrets.token_hex(4)}"
    url = _url(invitation, certificate)
    if home.redis_url_file.exists() and home.redis_url_file.read_text().strip() == url:
        return
    write_private(draft, invitation.certificate or "")
    try:
        Store(_url(invitation, draft)).close()
        draft.replace(certificate)
    finally:
        draft.unlink(missing_ok=True)
    write_private(home.joined_file, invitation.machine or "")
    write_private(home.redis_url_file, url + "\n")


def _url(invitation: Invitation, certificate: Path) -> str:
    if not invitation.certificate:
        return invitation.url
    query = {"ssl_ca_certs": str(certificate)} | (
        {"ssl_check_hostname": "false"} if invitation.pinned else {}
    )
    return f"{invitation.url}{'&' if '?' in invitation.url else '?'}{urlencode(query)}"

"""Joins this machine to a home: tries the invitation, and stores the Redis URL and certificate that it holds."""

import secrets
from pathlib import Path
from urllib.parse import urlencode

from wakeline.common.errors import BadInput
from wakeline.config.home import Home, write_private
from wakeline.runtime.machines.invitation import Invitation
from wakeline.store import Store


def join(home: Home, invitation: Invitation) -> None:
    """Joins the home, but changes nothing unless Redis lets this machine in. The same invitation may be used again."""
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
    query = {"ssl_ca_certs": str(certificate)}
    if invitation.pinned:
        query["ssl_check_hostname"] = "false"
    separator = "&" if "?" in invitation.url else "?"
    return f"{invitation.url}{separator}{urlencode(query)}"

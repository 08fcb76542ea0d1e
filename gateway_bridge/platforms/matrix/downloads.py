"""Downloads a file from the bot's own homeserver, which fetches it from another server if need be."""

import re

from gateway_bridge.platform import Refused
from gateway_bridge.platforms.matrix.sender import MatrixSender
from gateway_bridge.receiving.fetching import Fetcher

# The sender of a message writes this address, so it may hold nothing that would lead to another route.
MEDIA_ADDRESS = re.compile(r"mxc://[\w\[][\w.:\[\]-]{0,255}/[\w=-]{1,255}", re.ASCII)


def download_file(api: MatrixSender, address: str, fetcher: Fetcher) -> None:
    path, token = address.removeprefix("mxc://"), api.credentials["MATRIX_ACCESS_TOKEN"]
    answer = fetcher.get(f"{api.server()}/_matrix/client/v1/media/download/{path}", token)
    if answer.json().get("errcode") == "M_UNRECOGNIZED":  # a server from before Matrix 1.11
        answer = fetcher.get(f"{api.server()}/_matrix/media/v3/download/{path}", token)
    if answer.status == 404:
        raise Refused("the homeserver does not have it", "Send it again.")
    answer.check(str(answer.json().get("error", "")))

"""Finds the files of a Slack message, and downloads them."""

from typing import Any
from urllib.parse import urlsplit

from gateway_bridge.platform import Refused
from gateway_bridge.platforms.slack.sender import SlackSender
from gateway_bridge.receiving.fetching import Fetcher
from wakeline.model.message_extras import ChatFile

_FILE_HOSTS = ("https://files.slack.com", "https://files.slack-gov.com")


def files_of(message: dict[str, Any]) -> tuple[ChatFile, ...]:
    return tuple(
        ChatFile(
            name=file.get("name") or "file",
            source=file["id"],
            type=file.get("mimetype") or "",
            size=file.get("size"),
            is_voice=file.get("subtype") == "slack_audio",
        )
        for file in message.get("files", ())
    )


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}".lower()


def download_file(adapter: SlackSender, file_id: str, fetcher: Fetcher) -> None:
    # An event may lack the address. And only this call, not the download, tells of a missing scope.
    try:
        details = adapter.call("files.info", file=file_id)["file"]
    except Refused as error:
        if error.cause.endswith(("file_not_found", "file_deleted", "not_visible", "access_denied")):
            raise Refused(error.cause, "Upload it again.") from None
        raise
    url = details.get("url_private_download") or details.get("url_private") or ""
    own_server = _origin(adapter.credentials.get("SLACK_API_URL", "https://slack.com"))
    if _origin(url) not in (*_FILE_HOSTS, own_server):
        raise Refused("it is a link to a file that is kept outside Slack", "Upload the file itself.")
    answer = fetcher.get(url, adapter.credentials["SLACK_BOT_TOKEN"])
    answer.check()
    is_page = answer.headers.get("content-type", "").startswith("text/html")
    if is_page and "html" not in f"{details.get('mimetype')} {details.get('filetype')}":
        fix = "Check that the app has the scope files:read, and that the workspace lets apps download files."
        raise Refused("Slack gave its sign-in page in place of the file", fix)

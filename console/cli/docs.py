"""`wakeline docs`, which prints the manual."""

from contextlib import suppress
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, print_table, say
from wakeline.common.errors import WakelineError

commands = typer.Typer()


def _complete_topic(incomplete: str) -> list[str]:
    from console.manual_pages import all_pages

    with suppress(WakelineError):
        return [page.topic for page in all_pages() if page.topic.startswith(incomplete)]
    return []


@commands.command(epilog=examples("wakeline docs", "wakeline docs schedules", "wakeline docs docs/jobs.md"))
def docs(
    topic: Annotated[
        str | None,
        typer.Argument(
            help="A topic, or a page's path as an error cites it.", autocompletion=_complete_topic
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a page of the manual, or list the topics. Needs no Redis."""
    from console.manual_pages import find_page

    if topic is None:
        _list_topics(as_json)
        return
    page = find_page(topic)
    if as_json:
        print_json({"topic": page.topic, "title": page.title, "text": page.text})
    else:
        say(page.text.rstrip("\n"))


def _list_topics(as_json: bool) -> None:
    from console.manual_pages import all_pages

    pages = all_pages()
    if as_json:
        print_json([{"topic": page.topic, "title": page.title} for page in pages])
    else:
        print_table(["TOPIC", "TITLE"], ([page.topic, page.title] for page in pages), wrap=["TITLE"])
        say("\nPrint one with `wakeline docs TOPIC`.")

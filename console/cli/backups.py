"""`wakeline backup` and `wakeline restore`, which save an installation to a file and bring it back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, say, shown_time, warn
from gateway_bridge.public import Catalog
from wakeline.config.home import Home

commands = typer.Typer()


@commands.command(epilog=examples("wakeline backup wakeline.tar.gz"))
def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it, such as wakeline.tar.gz.")],
    workspace: Annotated[bool, typer.Option(help="Whether to include each profile's workspace/.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Save all state of all profiles, secrets included. The services may keep running."""
    from console.up.borrowed_redis import borrowed_redis
    from wakeline.operations.backups import back_up

    home = Home()
    with borrowed_redis(home):
        made_at = back_up(home, file, workspaces=workspace)
    if as_json:
        print_json(
            {"file": str(file.absolute()), "bytes": file.stat().st_size, "made_at": made_at.isoformat()}
        )
    else:
        say(f"Wrote {file} ({file.stat().st_size:,} bytes). It holds your secrets.")


@commands.command(epilog=examples("wakeline restore wakeline.tar.gz --force"))
def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or a snapshot of the jobs.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the jobs that are here.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Put a backup or a snapshot back. No work is repeated, and no message is sent again."""
    from wakeline.operations.backups import is_snapshot

    home = Home()
    if is_snapshot(file):
        _restore_snapshot(home, file, as_json)
    else:
        _restore_backup(home, file, force, as_json)


@contextmanager
def _redis_to_restore_into(home: Home, file: Path) -> Iterator[str]:
    """Like `borrowed_redis`, but data that Redis cannot read is put aside, if the file can take its place."""
    from console.up.borrowed_redis import borrowed_redis
    from console.up.private_redis import PrivateRedis
    from wakeline.config.redis_reports import UnreadableData
    from wakeline.operations.backups import check_restorable

    with ExitStack() as stack:
        try:
            url = stack.enter_context(borrowed_redis(home))
        except UnreadableData:
            check_restorable(file)
            aside = PrivateRedis(home).put_data_aside()
            warn(f"Redis cannot read the data that was here. It is kept in {aside}.")
            url = stack.enter_context(borrowed_redis(home))
        yield url


def _restore_snapshot(home: Home, file: Path, as_json: bool) -> None:
    from wakeline.operations.backups import restore_snapshot

    with _redis_to_restore_into(home, file):
        report = restore_snapshot(home, Catalog(), file)
    if as_json:
        print_json(report.public())
    else:
        say(f"Jobs restored: {len(report.applied)}.")
        for problem in report.problems:
            say(str(problem))
    if report.failed:
        raise typer.Exit(1)


def _restore_backup(home: Home, file: Path, force: bool, as_json: bool) -> None:
    from wakeline.operations.backups import restore_backup

    with _redis_to_restore_into(home, file) as url:
        done = restore_backup(home, url, file, force=force)
    counts = done.restored
    if as_json:
        replaced = str(done.replaced) if done.replaced else None
        print_json({"made_at": done.made_at.isoformat(), **vars(counts), "replaced": replaced})
        return
    say(f"Restored the state of {shown_time(done.made_at)}. Jobs: {counts.jobs}.")
    say(
        f"Slots since then, recorded as skipped: {counts.skipped_slots}. Runs cancelled: {counts.cancelled_runs}."
    )
    say(f"Messages that may have been sent, now dead in `wakeline outbox list`: {counts.dead_messages}.")
    if done.replaced:
        say(f"The files and jobs that this replaced are in {done.replaced}.")

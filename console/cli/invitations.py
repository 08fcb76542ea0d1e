"""`worker invite`, `invited`, `revoke` and `join`."""

import os
import sys
from typing import Annotated

import typer

from console.cli.printing import JsonFlag, print_json, print_table, say, shown_time
from console.processes import INVITATION, own_command
from wakeline.common.fields import validated
from wakeline.config.home import Home, machine_name

commands = typer.Typer()


@commands.command()
def invite(
    name: Annotated[
        str | None, typer.Argument(help="The machine's name, and so its queue. Default: machine-2.")
    ] = None,
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="How it reaches this machine.")
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="Default: 6380.")] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Open the port on this address alone.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Open Redis to another machine, over TLS, and print the command with which it joins."""
    from wakeline.operations import invitations

    given = {"name": name, "host": host, "port": port, "listen": listen}
    invited = invitations.invite(Home(), validated(invitations.InviteOptions, given))
    word = invited.invitation.word()
    command = f"wakeline worker join {word}"
    if as_json:
        print_json({"name": invited.name, "address": invited.address, "invitation": word, "command": command})
        return
    say(f"Run this on the other machine, which must reach {invited.address}:\n\n{command}\n")
    say("Where Wakeline is not installed, use the same word in a checkout, with one of:\n")
    say(f"{INVITATION}=WORD docker compose -f deploy/worker.yml up -d\n{INVITATION}=WORD deploy/up\n")
    undo = f" `wakeline worker revoke {invited.name}` takes it back." if invited.name else ""
    say(f"Keep the word secret: whoever has it can run commands on all your workers.{undo}")


@commands.command()
def invited(as_json: JsonFlag = False) -> None:
    """List the machines that may join."""
    from wakeline.runtime.machines.remote_access import RemoteAccess

    remote_access = RemoteAccess.of(Home())
    if as_json:
        print_json(
            [
                {"name": name, "invited_at": shown_time(g.invited_at)}
                for name, g in remote_access.machines.items()
            ]
        )
    elif remote_access.machines:
        print_table(
            ["NAME", "INVITED"],
            ([name, shown_time(g.invited_at)] for name, g in remote_access.machines.items()),
        )
        say(
            f"\nRedis is open to them on port {remote_access.port}, at {remote_access.listen or 'every address'}."
        )
    else:
        say("No machine is invited. `wakeline worker invite` prints the command for one.")


@commands.command()
def revoke(name: Annotated[str, typer.Argument(help="As `worker invited` lists it.")]) -> None:
    """Shut a machine out at once. Its running jobs are reported as lost."""
    from wakeline.operations import invitations

    remote_access = invitations.revoke(Home(), name)
    if remote_access is None:
        say(f"{name} is no longer expected to be upgraded.")
        return
    say(f"{name} is shut out." + ("" if remote_access.machines else f" Port {remote_access.port} is closed."))


@commands.command()
def join(
    invitation: Annotated[
        str, typer.Argument(help="The word from `worker invite`, or - for standard input.")
    ],
    start: Annotated[bool, typer.Option(help="Go on as `wakeline up`, which here runs a worker.")] = True,
) -> None:
    """Make this machine a worker of another's Wakeline."""
    from wakeline.runtime.machines import joining
    from wakeline.runtime.machines.invitation import Invitation

    home = Home()
    joining.join(home, Invitation.read(sys.stdin.read(2**20) if invitation == "-" else invitation))
    say(
        f"Joined as {machine_name()}. `wakeline up` runs its worker, and `wakeline service install` keeps it running."
    )
    if home.joined:
        say("A worker that runs already uses this invitation from its next start.")
    if start:
        # A new program, so that the invitation does not stay in the list of processes.
        sys.stdout.flush()
        os.execv(sys.executable, own_command("up"))

"""`wakeline worker invite`, `invited`, `revoke` and `join`, which add other machines as workers."""

import os
import sys
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, print_table, say, shown_time
from console.processes import INVITATION, own_command
from wakeline.common.fields import validated
from wakeline.config.home import Home, machine_name

commands = typer.Typer()
_MAX_INVITATION_LENGTH = 2**20


@commands.command(epilog=examples("wakeline worker invite attic --host nas.lan"))
def invite(
    name: Annotated[
        str | None, typer.Argument(help="The machine's name, and so its queue. Default: machine-2.")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option("--host", metavar="HOST", help="The name or address by which it reaches this machine."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="The port on which Redis listens for it. Default: 6380.")
    ] = None,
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
    caution = "Keep the word secret: whoever has it can run commands on all your workers."
    if invited.name:
        caution += f" `wakeline worker revoke {invited.name}` takes it back."
    say(caution)


@commands.command()
def invited(as_json: JsonFlag = False) -> None:
    """List the machines that may join."""
    from wakeline.runtime.machines.remote_access import RemoteAccess

    remote_access = RemoteAccess.of(Home())
    rows = [(name, shown_time(machine.invited_at)) for name, machine in remote_access.machines.items()]
    if as_json:
        print_json([{"name": name, "invited_at": invited_at} for name, invited_at in rows])
    elif rows:
        print_table(["NAME", "INVITED"], rows)
        address = remote_access.listen or "every address"
        say(f"\nRedis is open to them on port {remote_access.port}, at {address}.")
    else:
        say("No machine is invited. `wakeline worker invite` prints the command for one.")


@commands.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The machine's name, as `worker invited` lists it.")],
) -> None:
    """Shut a machine out at once. Its running jobs are reported as lost."""
    from wakeline.operations import invitations

    remote_access = invitations.revoke(Home(), name)
    if remote_access is None:
        say(f"{name} is no longer expected to be upgraded.")
        return
    if remote_access.machines:
        say(f"{name} is shut out.")
    else:
        say(f"{name} is shut out. Port {remote_access.port} is closed.")


@commands.command()
def join(
    invitation: Annotated[
        str, typer.Argument(help="The word from `worker invite`, or - for standard input.")
    ],
    start: Annotated[
        bool, typer.Option(help="After joining, run `wakeline up`, which starts the worker.")
    ] = True,
) -> None:
    """Make this machine a worker of the Wakeline on another machine."""
    from wakeline.runtime.machines import joining
    from wakeline.runtime.machines.invitation import Invitation

    home = Home()
    if invitation == "-":
        invitation = sys.stdin.read(_MAX_INVITATION_LENGTH)
    joining.join(home, Invitation.read(invitation))
    say(
        f"Joined as {machine_name()}. `wakeline up` runs its worker, and `wakeline service install` keeps it running."
    )
    if home.joined:
        say("A worker that runs already uses this invitation from its next start.")
    if start:
        # Replacing this process takes the invitation out of the command line that `ps` shows.
        sys.stdout.flush()
        os.execv(sys.executable, own_command("up"))

"""Turns the jobs of Ofelia's INI file into drafts."""

from collections import Counter

from console.moving_in.importers.drafts import Draft, Drafts
from console.moving_in.importers.ofelia_ini import Section, read_sections
from wakeline.common.errors import BadInput, quoted
from wakeline.model import ofelia
from wakeline.model.entries import Entry
from wakeline.model.field_types import id_from
from wakeline.operations.imports import ImportProblem

_OWN_OPTIONS = {
    "job-exec": ("container", "user"),
    "job-run": ("image", "user", "network", "volume", "delete"),
    "job-local": ("dir",),
}


def read_ofelia(text: str, where: str) -> Drafts:
    drafts = Drafts()
    sections = read_sections(text, where)
    uses = Counter(section.name for section in sections)
    for section in sections:
        place = f"{where}: line {section.line}"
        if section.type in ("global", "docker"):
            message = (
                f"[{section.type}] is not carried over. `wakeline setup` chooses where failures are reported."
            )
            drafts.problems.append(ImportProblem(place, message, "warning"))
            continue
        draft = Draft(place, warnings=section.warnings, error=section.error)
        try:
            draft.entry = _entry(section, draft.warnings)
        except BadInput as error:
            draft.error = draft.error or str(error)
        if draft.error:
            draft.where += f" ({quoted(section.name)})"
        # Jobs of different types may share a name.
        unique_name = section.name if uses[section.name] == 1 else f"{section.type}.{section.name}"
        draft.entry |= {"id": id_from(unique_name), "name": section.name}
        drafts.jobs.append(draft)
    return drafts


def _entry(section: Section, warnings: list[str]) -> Entry:
    options = section.options
    if section.type not in _OWN_OPTIONS:
        raise BadInput(
            f"a section of type {quoted(section.type)} cannot be imported", f"Use {', '.join(_OWN_OPTIONS)}."
        )
    if section.type == "job-run" and ofelia.last(options, "container"):
        fix = "Give its `image` and `command` instead, or make a host job that runs `docker start --attach NAME`."
        raise BadInput("Wakeline does not start a stopped container", fix, field="container")
    entry = ofelia.common_fields(options, _OWN_OPTIONS[section.type], warnings)
    entry["env"] = ofelia.variables(options)
    if section.type == "job-local":
        return entry | {"runtime": "host", "keep_children": True, "cwd": ofelia.last(options, "dir") or None}
    entry["user"] = ofelia.last(options, "user") or "root"
    if section.type == "job-exec":
        return entry | {"container": ofelia.required(options, "container")}
    warnings.append(
        "image: it is read-only here, has the sandbox's limits, and its ENTRYPOINT and WORKDIR are not used. "
        "If it has an entry point, put that at the start of `command`."
    )
    return entry | {
        "runtime": "container",
        "image": ofelia.required(options, "image"),
        "network": ofelia.last(options, "network") or None,
        "mounts": [_mount(volume) for volume in options.get("volume", [])],
    }


def _mount(volume: str) -> str:
    """A value of Docker's `-v` as a mount. There it is writable by default, and a bare name is a volume."""
    source, _, rest = volume.partition(":")
    target, _, flags = rest.partition(":")
    if not target:
        raise BadInput(f"{quoted(volume)} has no target", "Write it as SOURCE:TARGET.", field="volume")
    mode = "ro" if "ro" in flags.split(",") else "rw"
    if source.startswith("/"):
        return f"{source}:{target}:{mode}"
    return f"volume:{source}:{target}:{mode}"

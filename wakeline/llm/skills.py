"""A profile's skills: `skills/[category/]name/SKILL.md`. They are read at each use, so edits apply at once."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wakeline.common.documents import decode, parse_document
from wakeline.common.errors import BadInput, NotSetUp, quoted, suggestion
from wakeline.common.fields import field_name
from wakeline.config.home import Profile

# A skill goes into the prompt whole, and a file of this size is about 60,000 tokens.
MAX_FILE_BYTES = 256 * 1024
_MAX_DESCRIPTION = 1024
_MAX_DEPTH = 4
_MAX_FILES = 200
_SKILL_FILE = "skill.md"
_NOT_SEARCHED = ("node_modules", "__pycache__", "venv")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_PLAIN_PATH = re.compile(r"\w[\w-]{0,63}(/\w[\w-]{0,63})?")
_PLAIN_FIELD = re.compile(r"^(name|description):[ \t]*(\S.*)$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path
    body: str


def list_skills(profile: Profile) -> list[Skill]:
    """The skills that can be read, in the order of their folders."""
    skills, _ = _read_all(profile)
    return skills


def find_skill(profile: Profile, name: str) -> Skill:
    """Finds a skill by its folder's path in skills/, else by the name in its front matter, else by its folder's name.

    If the name fits a skill that cannot be read, the error says why it cannot.
    """
    skills, broken = _read_all(profile)
    wanted = name.strip().strip("/").casefold()
    for folder, error in broken.items():
        if wanted == skill_path(profile, folder).casefold():
            raise NotSetUp(error.cause, error.fix, field="skills")
    found = _best_matches(profile, skills, wanted)
    if len(found) == 1:
        return found[0]
    if found:
        fix = f"Use one of {', '.join(skill_path(profile, skill.folder) for skill in found[:10])}."
        raise NotSetUp(f"{len(found)} skills are named {quoted(name)}", fix, field="skills")
    for folder, error in broken.items():
        if wanted == folder.name.casefold():
            raise NotSetUp(error.cause, error.fix, field="skills")
    names = {skill.name for skill in skills} | {skill_path(profile, skill.folder) for skill in skills}
    new_folder = name if _PLAIN_PATH.fullmatch(name) else "NAME"
    fix = f"{suggestion(wanted, names)} To add it, write {profile.skills / new_folder / 'SKILL.md'}.".lstrip()
    raise NotSetUp(f"there is no skill {quoted(name)}", fix, field="skills")


def _best_matches(profile: Profile, skills: list[Skill], wanted: str) -> list[Skill]:
    by_path, by_name, by_folder = [], [], []
    for skill in skills:
        path = skill_path(profile, skill.folder)
        name_in_category = str(Path(path).parent / skill.name)
        if wanted == path.casefold():
            by_path.append(skill)
        if wanted in (skill.name.casefold(), name_in_category.casefold()):
            by_name.append(skill)
        if wanted == skill.folder.name.casefold():
            by_folder.append(skill)
    return by_path or by_name or by_folder


def skill_path(profile: Profile, folder: Path) -> str:
    """The folder's path within skills/, such as `category/name`. No two skills have the same one."""
    return folder.relative_to(profile.skills).as_posix()


def skill_files(skill: Skill) -> list[str]:
    """The files that come with a skill, beside its SKILL.md."""
    found: list[str] = []
    for folder, folders, files in os.walk(skill.folder):
        folders[:] = sorted(filter(_is_searched, folders))
        paths = (Path(folder, name).relative_to(skill.folder) for name in sorted(filter(_is_searched, files)))
        found += [str(path) for path in paths if str(path).lower() != _SKILL_FILE]
        if len(found) >= _MAX_FILES:
            break
    return found[:_MAX_FILES]


def read_skill_file(skill: Skill, name: str) -> str:
    """The text of a skill's file. The model chooses the name, so it must not lead out of the skill's folder."""
    root = Path(os.path.realpath(skill.folder))
    try:
        path = Path(os.path.realpath(root / name, strict=True))
    except (OSError, ValueError):
        path = None
    # A missing file and a forbidden one get the same error, so that the model cannot learn what exists outside.
    if (
        path is None
        or not path.is_relative_to(root)
        or not all(map(_is_searched, path.relative_to(root).parts))
    ):
        files = ", ".join(skill_files(skill))
        fix = "It has none beside its instructions."
        if files:
            fix = f"Its files are {files}."
        raise BadInput(f"there is no file {quoted(name)} inside the folder of skill {skill.name}", fix)
    return _read_text(path)


def _is_searched(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_SEARCHED


def _read_all(profile: Profile) -> tuple[list[Skill], dict[Path, BadInput]]:
    """The readable skills, and the error of each folder whose skill cannot be read."""
    skills, broken = [], {}
    for path in _skill_files_in(profile.skills, ()):
        try:
            skills.append(_read(path, profile))
        except BadInput as error:
            broken[path.parent] = error
    return skills, broken


def _skill_files_in(folder: Path, above: tuple[str, ...]) -> Iterator[Path]:
    """Each SKILL.md below a folder. `above` has the real paths of its parents, so that a loop of links ends.

    Links to folders are followed, because that is how people share a skill between profiles.
    """
    real = os.path.realpath(folder)
    if real in above or len(above) > _MAX_DEPTH:
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return
    own = next((name for name in names if name.lower() == _SKILL_FILE), None)
    if own and above:
        yield folder / own
        return
    for name in filter(_is_searched, names):
        yield from _skill_files_in(folder / name, (*above, real))


def _read(path: Path, profile: Profile) -> Skill:
    # A job that can write to skills/ must not reach the profile's own files through a link there.
    if os.path.basename(os.path.realpath(path)).lower() != _SKILL_FILE:
        raise BadInput(f"{path} is a link to a file of another name", "Copy the file, or name it SKILL.md.")
    if profile.root.resolve().is_relative_to(os.path.realpath(path.parent)):
        raise BadInput(f"{path.parent} is a link to a folder that holds the profile", "Move the skill.")
    text = _read_text(path)
    match = _FRONT_MATTER.match(text)
    fields, body = {}, text.strip()
    if match:
        fields = _front_matter_fields(match[1])
        body = text[match.end() :].strip()
    first_line = next(filter(None, (line.strip("#- \t") for line in body.splitlines())), "")
    description = fields.get("description") or first_line
    if not description:
        raise BadInput(f"{path} is empty", "Write the skill's instructions in it.")
    name = fields.get("name") or path.parent.name
    return Skill(name[:200], description[:_MAX_DESCRIPTION], path.parent, body)


def _front_matter_fields(front_matter: str) -> dict[str, str]:
    document: object = None
    with suppress(BadInput):
        document = parse_document(front_matter, "front matter")
    if not isinstance(document, Mapping):
        # It is not valid YAML, usually because of an unquoted ": " in the description. Read it line by line.
        document = {name: value.strip("'\" ") for name, value in _PLAIN_FIELD.findall(front_matter)}
    return {
        field_name(name): " ".join(str(value).split())
        for name, value in document.items()
        if isinstance(value, str | int | float)
    }


def _read_text(path: Path) -> str:
    # Opening a pipe would wait for ever.
    if not os.path.isfile(path):
        raise BadInput(f"{path} is not a file", "Check the path, and any link in it.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}", "Check its rights.") from None
    if len(data) > MAX_FILE_BYTES:
        fix = "Split it into several files in the skill's folder."
        raise BadInput(f"{path} is larger than {MAX_FILE_BYTES // 1024} KiB", fix)
    return decode(data, str(path))

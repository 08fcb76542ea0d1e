import os
import shutil

import pytest

from tests.support.paths import ROOT
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.config.home import Home
from wakeline.llm.skills import MAX_FILE_BYTES, find_skill, list_skills
from worker.agent.toolsets.skills import skill_tools

GOOD = "---\nname: tidy\ndescription: Tidies up.\n---\n# Steps\nSweep.\n"


@pytest.fixture
def profile(tmp_path):
    home = Home(tmp_path / "home")
    home.make_folders()
    return home.profile("default")


def write(profile, folder, text=GOOD):
    path = profile.skills / folder / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path.parent


def call(profile, tool, **arguments):
    return next(t for t in skill_tools(profile) if t.name == tool).call(arguments)


@pytest.mark.parametrize(
    ("text", "name", "description"),
    [
        (GOOD, "tidy", "Tidies up."),
        (GOOD.replace("\n", "\r\n").encode("utf-8-sig"), "tidy", "Tidies up."),
        (GOOD.encode("utf-16"), "tidy", "Tidies up."),
        (GOOD.replace("Tidies up.", ">\n  Tidies\n  up."), "tidy", "Tidies up."),
        (GOOD.replace("Tidies up.", "Use when: it is dirty"), "tidy", "Use when: it is dirty"),
        ("# Steps\nSweep.", "folder", "Steps"),
        ("---\n---\n# Steps\nSweep.", "folder", "Steps"),
        ("---\n- [\n---\n# Steps\nSweep.", "folder", "Steps"),
    ],
)
def test_a_skill_is_read_as_people_save_it(profile, text, name, description):
    write(profile, "folder", text)
    (skill,) = list_skills(profile)
    assert (skill.name, skill.description, skill.body) == (name, description, "# Steps\nSweep.")


def test_a_skill_has_several_names_and_edits_apply_at_once(profile):
    folder = write(profile, "house/broom")
    assert {find_skill(profile, n).folder for n in ("Tidy", "broom", "house/broom", "house/tidy")} == {folder}
    write(profile, "house/broom", GOOD.replace("Sweep", "Scrub"))
    assert "Scrub" in find_skill(profile, "tidy").body
    with pytest.raises(NotSetUp, match=r"skills: .*Did you mean 'tidy'.*skills/tidi/SKILL.md"):
        find_skill(profile, "tidi")

    write(profile, "garden/rake")
    with pytest.raises(NotSetUp, match="garden/rake, house/broom"):
        find_skill(profile, "tidy")
    assert call(profile, "skills_list", category="house") == "- house/broom: Tidies up."


def test_a_broken_skill_says_why_and_stops_no_other(profile):
    write(profile, "good")
    write(profile, ".archive/old")
    broken = {"large": b"x" * (MAX_FILE_BYTES + 1), "UTF-8": b"\xff\xfa a", "empty": b"\n"}
    for name, text in broken.items():
        write(profile, f"bad/{name}", text)
    (profile.skills / "pipe").mkdir()
    os.mkfifo(profile.skills / "pipe" / "SKILL.md")
    (profile.skills / "loop").symlink_to(profile.skills)
    assert [skill.folder.name for skill in list_skills(profile)] == ["good"]
    for name, cause in {
        "large": "larger than",
        "UTF-8": "not valid",
        "empty": "is empty",
        "pipe": "not a file",
    }.items():
        with pytest.raises(NotSetUp, match=cause):
            find_skill(profile, name)


def test_a_file_cannot_be_outside_its_skill(profile):
    folder = write(profile, "tidy")
    profile.env_file.write_text("KEY=secret")
    outside = profile.root / "notes.txt"
    outside.write_text("private")
    (folder / "link").symlink_to(outside)
    (folder / "up").symlink_to(profile.root)
    (folder / ".env").write_text("KEY=secret")
    for name in ("../../notes.txt", str(outside), "link", "up/notes.txt", ".env", "absent"):
        with pytest.raises(BadInput, match="there is no file"):
            call(profile, "skill_view", name="tidy", file_path=name)

    (profile.skills / "env").mkdir()
    (profile.skills / "env" / "SKILL.md").symlink_to(profile.env_file)
    (profile.root / "SKILL.md").write_text("The whole profile")
    (profile.skills / "all").symlink_to(profile.root)
    assert [skill.name for skill in list_skills(profile)] == ["tidy"]


def test_the_example_works_through_a_link(profile, tmp_path):
    shutil.copytree(ROOT / "examples/skills/disk-report", tmp_path / "shared")
    assert call(profile, "skills_list") == "There are no skills."
    (profile.skills / "disks").symlink_to(tmp_path / "shared")
    assert call(profile, "skills_list").startswith("- disk-report: Check how full")
    text = call(profile, "skill_view", name="disk-report")
    assert text.startswith("# Disk report") and text.endswith("file_path: template.md")
    assert "PERCENT" in call(profile, "skill_view", name="disk-report", file_path="template.md")

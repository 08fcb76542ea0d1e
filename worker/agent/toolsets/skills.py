"""The `skills` toolset: lets the agent list the profile's skills, and read one."""

from collections import Counter

from pydantic import Field

from wakeline.common.fields import Fields, Text
from wakeline.config.home import Profile
from wakeline.llm.skills import find_skill, list_skills, read_skill_file, skill_files, skill_path
from wakeline.model.tools import Tool, typed_tool


class _List(Fields):
    """List the skills: written instructions for particular tasks. Read one with skill_view."""

    category: Text = Field("", description="Only the skills of this category.")


class _View(Fields):
    """Read a skill's instructions, or one of the files that come with it."""

    name: Text = Field(description="The skill's name.")
    file_path: Text = Field("", description="A file in the skill's folder. Leave out for the instructions.")


def skill_tools(profile: Profile) -> list[Tool]:
    def list_(given: _List) -> str:
        skills = list_skills(profile)
        uses = Counter(skill.name.casefold() for skill in skills)
        category = given.category.strip("/ ").casefold()
        lines = []
        for skill in skills:
            path = skill_path(profile, skill.folder)
            if not category or path.casefold().startswith(f"{category}/"):
                is_ambiguous = uses[skill.name.casefold()] > 1
                label = path if is_ambiguous else skill.name
                lines.append(f"- {label}: {skill.description}")
        if skills and not lines:
            return "No skill is in that category. Leave it out to see them all."
        return "\n".join(lines) or "There are no skills."

    def view(given: _View) -> str:
        skill = find_skill(profile, given.name)
        if given.file_path:
            return read_skill_file(skill, given.file_path)
        text = skill.body or skill.description
        files = ", ".join(skill_files(skill))
        if files:
            text += f"\n\nFiles of this skill, to read with file_path: {files}"
        return text

    return [
        typed_tool("skills_list", "skills", _List, list_),
        typed_tool("skill_view", "skills", _View, view),
    ]

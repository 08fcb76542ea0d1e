"""A job in words."""

import pytest

from console.job_words import action_of


@pytest.mark.parametrize(("command", "shown"), [("df -h /", "df -h /"), (["echo", "a b"], "echo 'a b'")])
def test_a_command_is_shown_as_a_shell_would_read_it(rig, command, shown):
    assert action_of(rig.create(command=command).job) == shown

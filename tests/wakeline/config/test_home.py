import pytest

from wakeline.config.home import Home


@pytest.mark.parametrize(
    "place",
    ["", "plain/file", "missing/file", "link", "link/file", "plain/back", "plain/../link", "../home-2"],
)
def test_a_place_resolves_as_the_system_would(tmp_path, place):
    home = Home(tmp_path / "home")
    (home.root / "plain").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "home-2").symlink_to("elsewhere")
    (home.root / "link").symlink_to(tmp_path / "elsewhere")
    (home.root / "plain" / "back").symlink_to("..")
    assert home.resolved(home.root / place) == (home.root / place).resolve()

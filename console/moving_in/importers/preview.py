"""A profile as it will be, so that a plan warns only of what will still be missing then."""

from collections.abc import Mapping

from wakeline.config.home import Profile
from wakeline.config.settings import SandboxSettings, Settings


class PreviewProfile(Profile):
    def __init__(
        self,
        profile: Profile,
        *,
        sandbox: SandboxSettings | None = None,
        settings: Settings | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(profile.home, profile.name)
        self.scripts, self.skills = profile.scripts, profile.skills
        self._sandbox_then = sandbox or profile.sandbox
        self._settings_then = settings or profile.settings
        self._env_then = profile.env if env is None else env

    @property
    def sandbox(self) -> SandboxSettings:
        return self._sandbox_then

    @property
    def settings(self) -> Settings:
        return self._settings_then

    @property
    def env(self) -> Mapping[str, str]:
        return self._env_then

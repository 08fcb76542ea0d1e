"""Imitates a profile as it will be after an import, so that checks warn only of what will still be missing."""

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
        self._future_sandbox = sandbox or profile.sandbox
        self._future_settings = settings or profile.settings
        self._future_env = profile.env if env is None else env

    @property
    def sandbox(self) -> SandboxSettings:
        return self._future_sandbox

    @property
    def settings(self) -> Settings:
        return self._future_settings

    @property
    def env(self) -> Mapping[str, str]:
        return self._future_env

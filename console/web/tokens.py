"""The tokens that `wakeline token` makes. Each has a name and a scope, and only its digest is kept."""

import hashlib
import re
import secrets
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError

from wakeline.common.errors import BadInput, NotFound, quoted, suggestion
from wakeline.config.home import Home, locked, write_private

# Each scope includes those before it.
TokenScope = Literal["metrics", "read", "run"]
SCOPES: tuple[TokenScope, ...] = get_args(TokenScope)
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class ScopedToken(BaseModel):
    name: str
    scope: TokenScope
    created_at: datetime
    digest: str

    def includes(self, scope: TokenScope) -> bool:
        return SCOPES.index(self.scope) >= SCOPES.index(scope)

    def public(self) -> dict[str, str]:
        return self.model_dump(mode="json", exclude={"digest"})


_TOKEN_LIST = TypeAdapter(list[ScopedToken])


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class ScopedTokens:
    """The file `state/tokens.json`. It is read at each use, so a revoked token stops working at once."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.state / "tokens.json"
        self._lock_file = home.state / "tokens.lock"

    def all(self) -> list[ScopedToken]:
        try:
            return _TOKEN_LIST.validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return []
        except ValidationError:
            raise BadInput(f"{self._path} is damaged", "Remove it, and create the tokens again.") from None

    def with_secret(self, secret: str) -> ScopedToken | None:
        digest = _digest(secret)
        return next((token for token in self.all() if secrets.compare_digest(token.digest, digest)), None)

    def named(self, name: str) -> ScopedToken:
        tokens = {token.name: token for token in self.all()}
        if name not in tokens:
            fix = suggestion(name, tokens) or "`wakeline token list` shows the tokens."
            raise NotFound(f"there is no token {quoted(name)}", fix)
        return tokens[name]

    def create(self, name: str, scope: str) -> tuple[ScopedToken, str]:
        """Returns the token and its secret, which cannot be shown again."""
        if not _NAME.fullmatch(name):
            raise BadInput(
                f"{quoted(name)} is not a token's name", "Use up to 64 small letters, digits, - and _."
            )
        if scope not in SCOPES:
            fix = suggestion(scope, SCOPES) or f"Use one of {', '.join(SCOPES)}."
            raise BadInput(f"{quoted(scope)} is not a scope", fix, field="--scope")
        secret = f"wl_{secrets.token_hex(24)}"
        now = datetime.now(UTC).replace(microsecond=0)
        token = ScopedToken(name=name, scope=scope, created_at=now, digest=_digest(secret))
        self._home.make_folders()
        with locked(self._lock_file):
            tokens = self.all()
            if any(other.name == name for other in tokens):
                fix = f"Choose another name, or run `wakeline token revoke {name}` first."
                raise BadInput(f"there is a token {name} already", fix)
            self._write([*tokens, token])
        return token, secret

    def revoke(self, name: str) -> ScopedToken:
        self._home.make_folders()
        with locked(self._lock_file):
            token = self.named(name)
            self._write([other for other in self.all() if other != token])
        return token

    def _write(self, tokens: list[ScopedToken]) -> None:
        write_private(self._path, _TOKEN_LIST.dump_json(tokens, indent=2).decode() + "\n")

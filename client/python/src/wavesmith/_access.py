"""What a client shows to a shared server, and whom it trusts."""

import os
from dataclasses import dataclass, field, fields, replace
from typing import TypeAlias

_Path: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Access:
    """Credentials for a named server. A field that is None is taken from the environment variable
    `WAVESMITH_` and its name in capitals.

    `token` wins over `token_file`, whose first line is the token. `tenant` is for routing alone.
    The last three are PEM files, read only for an `https://` address: the authorities to trust in
    place of the system's, and the certificate and key for mutual TLS.
    """

    token: str | None = field(default=None, repr=False)
    token_file: _Path | None = None
    tenant: str | None = None
    tls_ca: _Path | None = None
    client_cert: _Path | None = None
    client_key: _Path | None = None


def over_environment(access: Access) -> Access:
    unset = {each.name for each in fields(access) if getattr(access, each.name) is None}
    if access.token_file is not None:
        unset.discard("token")
    found = {name: os.environ.get(f"WAVESMITH_{name.upper()}") for name in unset}
    return replace(access, **{name: value for name, value in found.items() if value})


def read_token(access: Access) -> str | None:
    if access.token is not None:
        text, subject = access.token, "the token"
    elif access.token_file is not None:
        path = os.fspath(access.token_file)
        subject = f"the token in {path!r}"
        try:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                text = file.read()
        except OSError as error:
            raise ValueError(
                f"cannot read the token file {path!r}: {error.strerror}"
            ) from None
    else:
        return None
    lines = (line.strip() for line in text.split("\n"))
    token = next((line for line in lines if line and not line.startswith("#")), "")
    if not token:
        raise ValueError(f"{subject} is empty")
    if not all("!" <= character <= "~" for character in token):
        raise ValueError(
            f"{subject} may hold only visible ASCII characters, and no spaces"
        )
    return token

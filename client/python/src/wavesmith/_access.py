"""What a client shows to a shared server, and whom it trusts."""

import os
from dataclasses import dataclass, field
from typing import TypeAlias

_Path: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Access:
    """Credentials for a named server. A field that is None is taken from the environment variable
    `WAVESMITH_` and its name in capitals.

    `token` wins over `token_file`, whose first line is the token. It goes over `http://` only to
    loopback, unless `allow_plaintext_token` is true. `tenant` is for routing alone.
    The last three are PEM files, read only for an `https://` address: the authorities to trust in
    place of the system's, and the certificate and key for mutual TLS.
    """

    token: str | None = field(default=None, repr=False)
    token_file: _Path | None = None
    allow_plaintext_token: bool | None = None
    tenant: str | None = None
    tls_ca: _Path | None = None
    client_cert: _Path | None = None
    client_key: _Path | None = None

"""The `wavesmith-route` header, which a load balancer hashes to choose a replica.

It leaves out the module's contents, so that an edited module returns to the replica that holds its
units. The Rust client's `route.rs` gives the same values.
"""

from blake3 import blake3

from ._requests import Module


class Tenant:
    """Whose requests these are, as far as routing goes."""

    def __init__(self, name: str | None, token: str | None) -> None:
        self._identity = b""
        if name:
            self._identity = name.encode(errors="replace")
        elif token:
            digest = blake3(token.encode(), derive_key_context="wavesmith route")
            self._identity = digest.digest()

    def route(self, module: Module, target: str) -> str:
        # Modules without a name go by their contents, or they would all crowd one replica.
        name = module.name.encode() or module.digest
        hasher = blake3()
        for part in (self._identity, name, target.encode()):
            hasher.update(len(part).to_bytes(8, "little") + part)
        return hasher.hexdigest()[:16]

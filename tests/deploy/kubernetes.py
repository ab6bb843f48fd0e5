"""What stands in for a cluster: a real API server with no nodes, and Docker to run a pod."""

import secrets
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from support import ROOT, Word, make_certificate, wait_for

TOOLS = ROOT / ".tools/deploy/bin"
Object = dict[str, Any]


@dataclass(frozen=True)
class ApiServer:
    url: str
    session: requests.Session

    def is_serving(self, path: str) -> bool:
        try:
            return self.session.get(self.url + path, timeout=10).ok
        except (requests.ConnectionError, requests.Timeout):
            return False

    def attempt(self, item: Object) -> requests.Response:
        version, kind = item["apiVersion"], item["kind"].lower()
        path = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if namespace := item["metadata"].get("namespace"):
            path += f"/namespaces/{namespace}"
        path += f"/{kind[:-1]}ies" if kind.endswith("y") else f"/{kind}s"
        return self.session.post(
            f"{self.url}{path}?fieldValidation=Strict", json=item, timeout=60
        )

    def create(self, item: Object) -> None:
        response = self.attempt(item)
        assert response.status_code == 201, response.text
        assert "Warning" not in response.headers, response.headers["Warning"]


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def api_server(folder: Path) -> Iterator[ApiServer]:
    store, peer, address = (
        f"http://{free_address()}",
        f"http://{free_address()}",
        free_address(),
    )
    token, key = secrets.token_hex(), folder / "api.key"
    (folder / "tokens").write_text(f"{token},test,1,system:masters\n")
    make_certificate(folder / "api")
    flags: dict[str, dict[str, Word]] = {
        "etcd": {
            "data-dir": folder / "store",
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": peer,
        },
        "kube-apiserver": {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": address.partition(":")[2],
            "tls-cert-file": folder / "api.crt",
            "tls-private-key-file": key,
            "token-auth-file": folder / "tokens",
            "service-account-issuer": f"https://{address}",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.96.0.0/24",
            # It is the controller manager that makes service accounts.
            "disable-admission-plugins": "ServiceAccount",
        },
    }
    with ExitStack() as stack:
        for program, settings in flags.items():
            words = [f"--{name}={value}" for name, value in settings.items()]
            log = stack.enter_context((folder / f"{program}.log").open("w"))
            process = subprocess.Popen(
                [TOOLS / program, *words], stdout=log, stderr=log
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        session = stack.enter_context(requests.Session())
        session.trust_env, session.verify = False, str(folder / "api.ca")
        session.headers["Authorization"] = f"Bearer {token}"
        server = ApiServer(f"https://{address}", session)
        wait_for(
            f"the API server, whose log is in {folder}",
            lambda: server.is_serving("/readyz"),
        )
        yield server


def docker_arguments(
    deployment: Object, files: Mapping[str, Mapping[str, str]], folder: Path
) -> list[str]:
    """What follows `docker run` for a pod. `files` holds each ConfigMap and Secret by name."""
    pod = deployment["spec"]["template"]["spec"]
    [only] = pod["containers"]
    user = "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
    flags = [
        "--read-only",
        "--cap-drop=ALL",
        "--security-opt=no-new-privileges",
        f"--user={user}",
    ]
    flags += [
        "--env={name}={value}".format(**variable) for variable in only.get("env", [])
    ]
    for source in only.get("envFrom", []):
        flags += [
            f"--env={key}={text}"
            for key, text in files[source["secretRef"]["name"]].items()
        ]

    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in only["volumeMounts"]:
        match volumes[mount["name"]]:
            case {"configMap": {"name": name}} | {"secret": {"secretName": name}}:
                items = volumes[mount["name"]].get("secret", {}).get("items", [])
                paths = {item["key"]: item["path"] for item in items}
                source = folder / f"{only['name']}-{mount['name']}"
                source.mkdir(exist_ok=True)
                for key in paths or files[name]:
                    (source / paths.get(key, key)).write_text(files[name][key])
                flags.append(f"--volume={source}:{mount['mountPath']}:ro")
            case {"emptyDir": _}:
                flags.append(f"--tmpfs={mount['mountPath']}:mode=1777,uid=10001")
    return [*flags, only["image"], *only.get("command", []), *only.get("args", [])]

"""The Helm chart."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from kubernetes import TOOLS, ApiServer, Object, api_server, docker_arguments
from support import (
    DEPLOY,
    EXAMPLE,
    SERVICES,
    Container,
    Word,
    attempt,
    container,
    make_certificate,
    run,
    wait_for,
)

HERE = Path(__file__).parent
CHART = DEPLOY / "helm/wavesmith"
# Each file of values, with a release's name. The last is as long as Helm allows.
RELEASES = {"least": "wavesmith", "most": "farm", "bare": "x" * 53}
PLAINTEXT = "allowPlaintextTokens=true,proxy.tlsSecret=,replica.tlsSecret="


def render(values: str) -> dict[str, Object]:
    """The objects, by keys such as "Deployment/proxy". The namespace is named after the values."""
    flags = (
        "--values",
        HERE / f"values/{values}.yaml",
        "--set",
        f"proxy.image={SERVICES}",
    )
    text = run(
        TOOLS / "helm",
        "template",
        RELEASES[values],
        CHART,
        "--namespace",
        values,
        *flags,
    )
    return {
        f"{item['kind']}/{item['metadata']['labels']['app.kubernetes.io/component']}": item
        for item in yaml.safe_load_all(text)
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ApiServer]:
    with api_server(tmp_path_factory.mktemp("cluster")) as server:
        server.create(yaml.safe_load((HERE / "scaled-object.yaml").read_text()))
        wait_for(
            "the CRD", lambda: server.is_serving("/apis/keda.sh/v1alpha1/scaledobjects")
        )
        yield server


@pytest.fixture(scope="module")
def keys(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("keys")
    make_certificate(folder / "server")
    make_certificate(folder / "client")
    make_certificate(folder / "replica", "DNS:farm-wavesmith-replica.most.svc")
    for tenant in ("alpha", "team_b-2"):
        (folder / tenant).write_text(secrets.token_hex())
    return folder


def pod_of(
    objects: dict[str, Object], component: str, keys: Path, folder: Path
) -> list[str]:
    paths = {
        "tokens": {"alpha": "alpha", "team_b-2": "team_b-2"},
        "server": {"tls.crt": "server.crt", "tls.key": "server.key"},
        "replica": {
            "tls.crt": "replica.crt",
            "tls.key": "replica.key",
            "ca.crt": "replica.ca",
        },
        "clients": {"ca.crt": "client.ca"},
    }
    files = {
        secret: {key: (keys / name).read_text() for key, name in names.items()}
        for secret, names in paths.items()
    }
    files["shared-cache"] = {
        "WAVESMITH_SHARED_CACHE": "file:///var/cache/wavesmith/shared"
    }
    config = objects[f"ConfigMap/{component}"]
    files[config["metadata"]["name"]] = config["data"]
    return docker_arguments(objects[f"Deployment/{component}"], files, folder)


@pytest.mark.parametrize("values", RELEASES)
def test_the_api_server_accepts_it_under_restricted_pod_security(
    cluster: ApiServer, values: str
) -> None:
    run(
        TOOLS / "helm",
        "lint",
        "--strict",
        CHART,
        "--values",
        HERE / f"values/{values}.yaml",
    )
    labels = {
        f"pod-security.kubernetes.io/{mode}": "restricted"
        for mode in ("enforce", "warn")
    }
    cluster.create(
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": values, "labels": labels},
        }
    )
    objects = render(values)
    for item in objects.values():
        cluster.create(item)

    for component in ("replica", "proxy"):
        template = objects[f"Deployment/{component}"]["spec"]["template"]
        labels = template["metadata"]["labels"]
        assert objects[f"Service/{component}"]["spec"]["selector"] == labels
        budget = objects[f"PodDisruptionBudget/{component}"]
        assert budget["spec"]["selector"]["matchLabels"] == labels

        # Pod security is enforced on pods alone, and no controller is here to make them.
        metadata = template["metadata"] | {"generateName": "pod-", "namespace": values}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata,
            "spec": template["spec"],
        }
        cluster.create(pod)
        # The API server does look.
        del pod["spec"]["securityContext"]
        assert "violates PodSecurity" in cluster.attempt(pod).text
        pod["spec"]["misspelt"] = True
        assert "unknown field" in cluster.attempt(pod).text


@pytest.mark.parametrize("values", RELEASES)
def test_the_programs_accept_their_files(
    values: str, image: str, keys: Path, tmp_path: Path
) -> None:
    objects, docker = render(values), ("docker", "run", "--rm")
    replica = pod_of(objects, "replica", keys, tmp_path)
    assert image in replica
    run(*docker, *replica, "--check-config")
    run(*docker, *pod_of(objects, "proxy", keys, tmp_path), "-c", "-dW")


@pytest.mark.usefixtures("image")
def test_its_proxies_find_new_replicas_in_dns_and_route_alike(
    programs: Path, keys: Path, tmp_path: Path
) -> None:
    objects, network = render("most"), f"wavesmith-test-chart-{os.getpid()}"
    # Docker answers for an alias as a cluster does for a headless service.
    assert objects["Service/replica"]["spec"]["clusterIP"] == "None"
    assert objects["Service/replica"]["spec"]["publishNotReadyAddresses"]
    name = "{name}.{namespace}.svc.cluster.test".format(
        **objects["Service/replica"]["metadata"]
    )

    with ExitStack() as stack:
        run("docker", "network", "create", network)
        stack.callback(run, "docker", "network", "rm", network)

        def start(component: str, *flags: str) -> Container:
            pod = pod_of(objects, component, keys, tmp_path)
            return stack.enter_context(container(f"--network={network}", *flags, *pod))

        # The first proxy meets the replicas one by one, and the second all at once.
        early = start("proxy", "--publish=127.0.0.1::50942")
        replicas = []
        for _ in range(3):
            replicas.append(start("replica", f"--network-alias={name}"))
            wait_for("a new replica", lambda: early.replicas_up() == len(replicas))
        late = start("proxy", "--publish=127.0.0.1::50942")
        wait_for("the second proxy", lambda: late.replicas_up() == 3)

        for pod, component in ((replicas[0], "replica"), (early, "proxy")):
            [only] = objects[f"Deployment/{component}"]["spec"]["template"]["spec"][
                "containers"
            ]
            ports = {port["name"]: port["containerPort"] for port in only["ports"]}
            for probe in (
                only[key]["httpGet"] for key in only if key.endswith("Probe")
            ):
                assert (
                    " 200 "
                    in pod.get(probe["path"], ports[probe["port"]]).splitlines()[0]
                )
        [trigger] = objects["ScaledObject/replica"]["spec"]["triggers"]
        [metric] = re.findall(r"(\w+)\{", trigger["metadata"]["query"])
        assert replicas[0].metrics()[metric] == 0

        def job(proxy: Container, module: Path) -> list[Word]:
            server = [
                "--server",
                f"https://{proxy.address()}",
                "--tls-ca",
                f"{keys}/server.ca",
            ]
            flags = [
                "--token-file",
                f"{keys}/alpha",
                "--gpu",
                "gfx942",
                "-o",
                f"{tmp_path}/out",
            ]
            return [programs / "wavesmith", "compile", module, *server, *flags]

        identity = (
            "--client-cert",
            keys / "client.crt",
            "--client-key",
            keys / "client.key",
        )
        assert attempt(*job(early, EXAMPLE), "--retries", "0").returncode == 3

        def is_cached(proxy: Container, module: Path) -> bool:
            report = run(*job(proxy, module), *identity, "--report", "-")
            return bool(json.loads(report)["stats"]["cached"])

        hits = []
        for number in range(12):
            module = tmp_path / f"module{number}.ll"
            module.write_text(f"{EXAMPLE.read_text()}; {number}\n")
            assert not is_cached(early, module)
            # These replicas share no cache.
            hits.append(is_cached(late, module))
        # Chance gives a third. The bound on a replica's load may divert a few calls.
        assert sum(hits) >= 9, hits

        assert early.run("ls", "/etc/haproxy-replica-ca") == "ca.crt"
        for wrong in (
            "REPLICA_TLS_NAME=another.most.svc",
            "REPLICA_TLS_CA=/etc/haproxy-client-ca/ca.crt",
        ):
            pod_flags = pod_of(objects, "proxy", keys, tmp_path)
            pod_flags.insert(pod_flags.index(SERVICES), f"--env={wrong}")
            with container(
                f"--network={network}", "--publish=127.0.0.1::50942", *pod_flags
            ) as wary:
                wait_for("a wary proxy", wary.replicas_up)
                refused = attempt(*job(wary, EXAMPLE), *identity, "--retries", "0")
                assert (
                    refused.returncode == 3 and "no replica answered" in refused.stderr
                )

        run("docker", "stop", replicas[0].id)
        assert replicas[0].inspect(".State.ExitCode") == "0"
        wait_for("the proxy to drop a replica", lambda: early.replicas_up() == 2)


def test_it_goes_without_tls_when_told_to() -> None:
    least = HERE / "values/least.yaml"
    text = run(TOOLS / "helm", "template", CHART, "--values", least, "--set", PLAINTEXT)
    assert not re.search(r"name: \w+_TLS_|tls-cert =", text)


def test_only_keda_sets_the_count_when_it_scales() -> None:
    scaled, fixed = render("most"), render("least")
    assert "replicas" not in scaled["Deployment/replica"]["spec"]
    target = scaled["ScaledObject/replica"]["spec"]["scaleTargetRef"]["name"]
    assert target == scaled["Deployment/replica"]["metadata"]["name"]
    assert fixed["Deployment/replica"]["spec"]["replicas"] == 2
    assert "ScaledObject/replica" not in fixed


def test_only_the_replicas_get_the_service_account() -> None:
    accounts = {"least": None, "most": "farm-wavesmith-replica", "bare": "existing"}
    for values, name in accounts.items():
        objects = render(values)
        replica, proxy = (
            objects[f"Deployment/{component}"]["spec"]["template"]["spec"]
            for component in ("replica", "proxy")
        )
        assert replica.get("serviceAccountName") == name
        assert "serviceAccountName" not in proxy
        assert replica["automountServiceAccountToken"] is False
        assert ("ServiceAccount/replica" in objects) == (values == "most")
    made = render("most")["ServiceAccount/replica"]["metadata"]
    assert made["name"] == accounts["most"]
    assert list(made["annotations"]) == ["eks.amazonaws.com/role-arn"]


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("image=", "image is required"),
        ("tokensSecret=", "tokensSecret is required"),
        ("tenants=null", "at least one tenant"),
        ("replica.cuont=3", "cuont"),
        ("replica.count=65", "proxy.slots must be at least 65"),
        ("autoscaling.enabled=true", "prometheusAddress is required"),
        ("proxy.tlsSecret=", "allowPlaintextTokens"),
        ("replica.tlsSecret=", "allowPlaintextTokens"),
        (f"{PLAINTEXT},service.type=LoadBalancer", "needs proxy.tlsSecret"),
        (f"{PLAINTEXT},proxy.clientCaSecret=clients", "needs proxy.tlsSecret"),
        ("serviceAccount.annotations.role=x", "needs serviceAccount.create"),
    ],
)
def test_a_wrong_value_is_named(setting: str, complaint: str) -> None:
    least = HERE / "values/least.yaml"
    result = attempt(
        TOOLS / "helm", "template", CHART, "--values", least, "--set", setting
    )
    assert result.returncode != 0 and complaint in result.stderr

import os
from pathlib import Path

import pytest
from support import DEBIAN, DEPLOY, MICROMAMBA, run


@pytest.fixture(scope="session")
def programs() -> Path:
    return Path(os.environ["WAVESMITH_PROGRAMS"]).resolve()


@pytest.fixture(scope="session")
def package(programs: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return Path(run(DEPLOY / "deb/build", programs, tmp_path_factory.mktemp("package")))


@pytest.fixture(scope="session")
def image(package: Path) -> str:
    name = "wavesmith-test"
    run(
        *(
            "docker",
            "build",
            "--force-rm",
            "--file",
            DEPLOY / "Dockerfile",
            "--tag",
            name,
        ),
        *(
            "--build-arg",
            f"BASE_IMAGE={DEBIAN}",
            "--build-arg",
            f"MICROMAMBA_IMAGE={MICROMAMBA}",
        ),
        package.parent,
    )
    return name

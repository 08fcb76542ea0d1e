"""What an installation and the two images take on the disk. It has no peer and no target."""

import os
import secrets
import sys
from pathlib import Path

from benchmarks.compose_stack import built_stack
from benchmarks.environment import ROOT
from benchmarks.figures import Row
from benchmarks.stage import Stage
from benchmarks.usage import MB


def _installation(stage: Stage) -> float:
    """The virtual environment of docs/deploy.md, with its compiled files and its pip."""
    folder = stage.folder()
    stage.run([sys.executable, "-m", "venv", folder])
    pip = (folder / "bin" / "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", ROOT)
    # pip needs the user's network settings. It must not take the checkout for an installed copy.
    stage.run(pip, {**os.environ, "PYTHONPATH": ""})
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(file.lstat().st_size for file in files) / MB


def _image(stage: Stage, name: str) -> float:
    _, size = stage.run(["docker", "image", "inspect", "--format", "{{.Size}}", name])
    return int(size) / MB


def measure(stage: Stage) -> Row:
    stack = built_stack(stage)
    base, services = stack.env["WAKELINE_BASE_IMAGE"], stack.env["WAKELINE_IMAGE"]
    jobs = f"wakeline-bench-job:{secrets.token_hex(4)}"
    options = ("--network", "host", "--build-arg", f"BASE_IMAGE={base}", "--tag", jobs)
    stack.run("docker", "build", *options, ROOT / "worker" / "sandbox")
    stage.callback(stack.run, "docker", "image", "rm", jobs)
    sizes = {
        "An installation with pip, without extras": _installation(stage),
        "The base of both images, which here has Python already": _image(stage, base),
        "The services' image, with its base": _image(stage, services),
        "The jobs' image, with its base": _image(stage, jobs),
    }
    return Row(facts={f"Size, MB: {name}": size for name, size in sizes.items()})

"""The real pyproject.toml and package, around a crate that builds in a second.

scripts/check-installs does the same with the real crates.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
from harness.programs import REMIT, TESTS

ROOT = TESTS.parent
# Like the real one, it embeds a file from outside its folder, and its workspace has other members.
STAND_IN = {
    "Cargo.toml": """
        workspace = { resolver = "3", members = ["crates/*"], package.version = "1.2.3" }
    """,
    "crates/other/Cargo.toml": 'package = { name = "other", edition = "2024" }',
    "crates/other/src/lib.rs": "",
    "crates/remit/Cargo.toml": """
        package = { name = "remit", edition = "2024", version.workspace = true }
    """,
    "crates/remit/src/main.rs": """
        use std::os::unix::process::CommandExt;
        fn main() {
            let mut real = std::process::Command::new(include_str!("../../../packs/real"));
            panic!("{}", real.args(std::env::args_os().skip(1)).exec());
        }
    """,
    "packs/real": str(REMIT),
}


def run(*argv, cwd):
    env = os.environ | {"CARGO_TARGET_DIR": str(cwd / "target")}
    subprocess.run(argv, cwd=cwd, env=env, check=True)


def lay_out(folder):
    for name, text in STAND_IN.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for name in ("pyproject.toml", "LICENSE", ".gitignore", "docs/python.md"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    shutil.copytree(ROOT / "python", folder / "python")
    run("cargo", "generate-lockfile", "--offline", cwd=folder)
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)


@pytest.fixture
def wheel(tmp_path):
    """Built from the source archive, so that this is known to be whole."""
    maturin, dist = Path(sys.executable).with_name("maturin"), tmp_path / "dist"
    lay_out(tmp_path / "checkout")
    run(maturin, "sdist", "--out", dist, cwd=tmp_path / "checkout")
    with tarfile.open(dist / "remit_gateway-1.2.3.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    run(maturin, "build", "--out", dist, cwd=tmp_path / "remit_gateway-1.2.3")
    [built] = dist.glob("*.whl")
    return built


def test_the_wheel_carries_the_binary_and_needs_nothing_else(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert "remit/py.typed" in names
    assert not [name for name in names if "test" in name or name.endswith(".pyc")]

    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--quiet", "--no-index", wheel, cwd=tmp_path)
    # The environment is not activated, so the package must find its own binary.
    env = {"HOME": str(tmp_path), "PATH": os.defpath}
    for argv, words in [
        ([python, ROOT / "examples/python/guard.py"], "Sent to alice"),
        ([python.with_name("remit"), "demo"], "awaiting approval"),
    ]:
        assert words in subprocess.check_output(argv, env=env, cwd=tmp_path, text=True)

import shutil
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, python

PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def check_main_job(requirement):
    python(*PIP, "install", *OFFLINE, "--target", "site", requirement)
    site = str(Path("site").resolve())
    where = python("-c", "import lightning_equi.configs as presets; print(presets.__file__)", PYTHONPATH=site)
    assert where.startswith(site)
    brief = ["--data.n_train=16", "--data.n_val=8", "--trainer.max_epochs=1", "--trainer.check_val_every_n_epoch=1"]
    assert "best.ckpt" in python("site/bin/lightning-equi", "fit", "-c", "tubes", *brief, PYTHONPATH=site)


def test_the_wheel_holds_the_whole_package_and_runs_the_main_job():
    shutil.copytree(ROOT, "source", symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info"))
    python(*PIP, "wheel", *OFFLINE, "./source")
    [wheel] = Path().glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    wanted = {
        f"{prefix}{file.relative_to(ROOT).as_posix()}"
        for folder, prefix in (
            ("lightning_equi", ""),
            ("datamodules", "lightning_equi/"),
            ("configs", "lightning_equi/"),
        )
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".pyi", ".yaml", ".typed")
    }
    assert shipped == wanted
    check_main_job(wheel)


def test_an_install_from_git_runs_the_main_job():
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    check_main_job(f"git+{ROOT.as_uri()}")

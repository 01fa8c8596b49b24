import os
from pathlib import Path

import pytest
import torch

import lightning_equi as le

torch.set_num_threads(1 if "PYTEST_XDIST_WORKER" in os.environ else torch.get_num_threads())


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test is seeded, works in its own folder, and leaves the environment as it was."""
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    yield
    os.environ.clear()
    os.environ.update(before)
    torch.set_flush_denormal(False)


@pytest.fixture(scope="session")
def shared():
    if "LIGHTNING_EQUI_DATA" not in os.environ:
        pytest.skip("needs real data: set LIGHTNING_EQUI_DATA to the folder described in docs/performance.md")
    return Path(os.environ["LIGHTNING_EQUI_DATA"])


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return torch.empty(0, device=request.param).device


@pytest.fixture(params=["torch", "torch-unstored", "astra", pytest.param("tomosipo", marks=pytest.mark.cuda)])
def backend(request):
    if request.param.startswith("torch"):
        return le.TorchBackend(matrix_entries=0) if "unstored" in request.param else le.TorchBackend()
    pytest.importorskip(request.param)
    return le.AstraBackend() if request.param == "astra" else le.TomosipoBackend()


@pytest.fixture
def cli(capsys):
    """Run the command line in this process. Returns the status and all that it printed."""
    from lightning_equi.cli import main

    def run(*args):
        capsys.readouterr()
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run

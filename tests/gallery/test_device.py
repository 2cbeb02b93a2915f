import os
import subprocess
import sys

import numpy as np
import pytest

import jetgraph as jg
from jetgraph.engine.cuda import open_cuda
from jetgraph.engine.relax import relax
from jetgraph.gallery import device
from tests.gallery.drawn import seen_again, thing

# The simulator runs a Python thread for each CUDA thread, so the graphs are tiny.
SIMULATED = """
import numpy as np
from jetgraph.engine.cuda import DeviceGraphs
from jetgraph.engine.relax import relax
from tests.engine.packing import pack

rng = np.random.default_rng(0)
blocks, lattice = pack(rng.random((60, 2, 3, 4), np.float32)), rng.random((7, 9, 4), np.float32)
energies = DeviceGraphs([blocks[:3], blocks[3:]]).energies(lattice, 0.1)
np.testing.assert_allclose(energies, relax(blocks, lattice, 0.1).energy, atol=1e-4)
"""


def test_the_kernel_gives_the_cpus_energies_in_the_simulator(pytestconfig):
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    subprocess.run([sys.executable, "-c", SIMULATED], env=environment, cwd=pytestconfig.rootpath, check=True)


def assert_same_as_on_the_cpu():
    galleries = jg.Gallery(), jg.Gallery(device="cuda")
    for seeds in range(90), range(90, 93):
        for gallery in galleries:
            gallery.enroll_many((str(seed), thing(seed)) for seed in seeds)
        probe = seen_again(thing(seeds[-1]))
        np.testing.assert_allclose(*(gallery.scores(probe) for gallery in galleries), atol=1e-3)
        cpu, gpu = (gallery.identify(probe, exhaustive=True) for gallery in galleries)
        assert cpu.name == gpu.name == str(seeds[-1])
        assert [name for name, _ in cpu.ranking[:10]] == [name for name, _ in gpu.ranking[:10]]


def test_a_gallery_hands_its_exhaustive_work_to_the_device(monkeypatch):
    launches = []

    class OnTheCpu:
        def __init__(self, pieces):
            self.blocks = np.concatenate(list(pieces))

        def energies(self, lattice, stiffness):
            launches.append(len(self.blocks))
            return relax(self.blocks, lattice, stiffness).energy

    monkeypatch.setattr(device, "DeviceGraphs", OnTheCpu)
    monkeypatch.setattr(device, "open_cuda", lambda: None)
    monkeypatch.setattr(device, "BLOCKS_AT_ONCE", 2)
    assert_same_as_on_the_cpu()
    assert len(launches) >= 4


def test_a_real_gpu_ranks_as_the_cpu_does():
    try:
        open_cuda()
    except jg.InputError:
        with pytest.raises(jg.InputError, match=r"jetgraph\[gpu\]"):
            jg.Gallery(device="cuda")
        pytest.skip("needs an NVIDIA GPU and the extra 'gpu'")
    assert_same_as_on_the_cpu()

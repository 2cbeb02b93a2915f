import os
import subprocess
import sys

import numpy as np
import pytest

import jetgraph as jg
from jetgraph.engine.cuda import open_cuda
from jetgraph.engine.relax import relax
from jetgraph.gallery import matching
from tests.gallery.drawn import painted, seen_again, thing

# The simulator runs a Python thread for each CUDA thread, so the graphs are tiny. The two blocks share one
# scratch, which leaves half a warp idle, and the second lattice needs a larger one.
SIMULATED = """
import sys
import numpy as np
from jetgraph.engine import cuda
from jetgraph.engine.relax import relax

sys.path.insert(0, "")  # a command that ran before may have set PYTHONSAFEPATH
from tests.engine.plain import random_graphs, random_lattice

rng, cuda.BLOCKS_AT_ONCE = np.random.default_rng(0), 1
graphs = random_graphs(rng, 20, 2, 3, 2)
on_device = cuda.DeviceGraphs(graphs)
for lattice in random_lattice(rng, 2, 5, 7), random_lattice(rng, 2, 7, 9):
    np.testing.assert_allclose(on_device.distances(lattice, 0.1), relax(graphs, lattice, 0.1)[0], atol=1e-4)
"""


def test_the_kernel_gives_the_cpus_distances_in_the_simulator(pytestconfig):
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    subprocess.run([sys.executable, "-c", SIMULATED], env=environment, cwd=pytestconfig.rootpath, check=True)


def assert_same_as_on_the_cpu():
    galleries = jg.Gallery(), jg.Gallery(device="cuda")
    first = matching.BATCH + 3  # a smaller gallery stays on the CPU
    for seeds, draw in (range(first), lambda picture: picture), (range(first, first + 3), painted):
        for gallery in galleries:
            gallery.enroll_many((str(seed), draw(thing(seed))) for seed in seeds)
        probe = draw(seen_again(thing(seeds[-1])))
        np.testing.assert_allclose(*(gallery.scores(probe) for gallery in galleries), atol=1e-3)
        cpu, gpu = (gallery.identify(probe, exhaustive=True) for gallery in galleries)
        assert cpu.name == gpu.name == str(seeds[-1])
        assert [name for name, _ in cpu.ranking[:10]] == [name for name, _ in gpu.ranking[:10]]


def test_a_gallery_hands_its_exhaustive_work_to_the_device(monkeypatch):
    launches = []

    class OnTheCpu:
        def __init__(self, graphs):
            self.graphs = graphs

        def distances(self, lattice, stiffness):
            launches.append(self.graphs.shape)
            return relax(self.graphs, lattice, stiffness)[0]

    monkeypatch.setattr(matching, "DeviceGraphs", OnTheCpu)
    monkeypatch.setattr(matching, "open_cuda", lambda: True)
    assert_same_as_on_the_cpu()
    assert len(launches) >= 4
    assert len(set(launches)) == 3  # brightness before the gallery grew, then brightness and colour


def test_a_real_gpu_ranks_as_the_cpu_does():
    try:
        open_cuda()
    except jg.InputError:
        with pytest.raises(jg.InputError, match=r"jetgraph\[gpu\]"):
            jg.Gallery(device="cuda")
        pytest.skip("needs an NVIDIA GPU and the extra 'gpu'")
    assert_same_as_on_the_cpu()

"""One level of detail of a bunch graph: its jets, and how well each node fits at each small shift."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..gabor.filters import ORIENTATIONS, BandFilter
from ..kernels import kernel
from ..lanes import LANES, broadcast, load, splat, store, total
from .bunch import Bunch
from .field import Prior
from .frame import Grid, Placement
from .jets import _box_mean
from .view import Scene

WAVELETS = BandFilter.design(2 * np.pi / 4.5, 2.4, 2.3)
T = dict(surround=4, damping=0.5, floor=0.02, phase=1.0, mag=1.0, iso=0.7, gamma=0.5, beta=8.0, out=0.05, choice=10.0, pool=0.5, cpool=2, near=0.15, far=0.3, weight=1.0)
F = 2 * LANES


@dataclass(frozen=True)
class Detail:
    resolution: int
    cell: int
    reach: int
    blurs: tuple[float, ...]
    weight: float = 1.0


class Level:
    def __init__(self, detail: Detail, prior: Prior, bunch: Bunch) -> None:
        extent, members, marks = bunch.extent, bunch.members, bunch.marks[~np.isnan(bunch.marks[:, 0])][:300]
        self.detail, self.prior, self.pixel = detail, prior, 1 / detail.resolution
        columns, rows = (max(1, math.ceil(side * detail.resolution / detail.cell - 0.2)) for side in extent)
        self.nodes = Grid.of(prior, rows, columns, detail.cell * self.pixel)
        self.terms = prior.node_terms(self.nodes.xs, self.nodes.ys)
        margin = 2 * (detail.reach + WAVELETS.radius) - 1
        self.patch = Grid.of(prior, rows * detail.cell + margin, columns * detail.cell + margin, self.pixel)
        samples = Grid.of(prior, rows * detail.cell // 2, columns * detail.cell // 2, 2 * self.pixel)
        self.jets = np.empty((len(members), len(samples.ys), len(samples.xs), F), np.float32)
        inner = slice(detail.reach, -detail.reach, 2)
        focus = 1.0
        if len(marks):
            d2 = ((samples.points[:, :, None] - marks) ** 2).sum(-1).min(-1)
            focus = T['far'] + (1 - T['far']) * np.exp(-d2 / 2 / T['near'] ** 2)
        self.cover = 0
        for jets, member in zip(self.jets, members, strict=True):
            jets[:] = self.features(member.cutout.view.scene, member.placement)[inner, inner]
            jets[..., -2] = jets[..., -1]
            jets[..., -1] = 1
            cover = member.coverage(samples, extent) * focus
            jets *= cover[..., None]
            self.cover = self.cover + cover / len(members)

    def features(self, scene: Scene, placement: Placement) -> np.ndarray:
        responses = WAVELETS.responses(self.patch.pixels(scene, placement)).view(np.float32)
        out = np.empty((*responses.shape[:2], F), np.float32)
        _features(responses, T['surround'], T['damping'], T['floor'] * scene.contrast + 1e-30, T['phase'], T['mag'], T['iso'], T['gamma'], out)
        return out

    def blend(self, features):
        if len(self.jets) == 1:
            return self.jets[0]
        d = self.detail
        rows, columns = len(self.nodes.ys), len(self.nodes.xs)
        fits = np.empty((len(self.jets), rows, columns, 1, 1), np.float32)
        inner = np.ascontiguousarray(features[d.reach : -d.reach, d.reach : -d.reach])
        for jets, fit in zip(self.jets, fits):
            _volume(jets, inner, d.cell // 2, fit)
        fits = np.ascontiguousarray(fits[..., 0, 0].transpose(1, 2, 0))
        for _ in range(T['cpool']):
            fits = _pool(fits, 1.0)
        w = np.exp(T['choice'] * (fits - fits.max(-1, keepdims=True)))
        w /= w.sum(-1, keepdims=True)
        out = np.empty(self.jets.shape[1:], np.float32)
        _blend(self.jets, w, d.cell // 2, out)
        return out

    def step(self, scene: Scene, pose: np.ndarray, code: np.ndarray, scored=False):
        d = self.detail
        features = self.features(scene, Placement(pose, self.prior.field(code)))
        side = 2 * d.reach + 1
        volume = np.empty((len(self.nodes.ys), len(self.nodes.xs), side, side), np.float32)
        jets = self.blend(features)
        _volume(jets, features, d.cell // 2, volume)
        inner = features[d.reach : -d.reach : 2, d.reach : -d.reach : 2, :24]
        a = jets[..., :24]
        cover = np.maximum(jets[..., 31], 1e-6)
        score = float((a * inner).sum() / np.sqrt(((a * a).sum(-1) / cover).sum() * ((inner * inner).sum(-1) * cover).sum() + 1e-9)) if scored else 0
        v = _pool(volume.reshape(*volume.shape[:2], -1), T['pool'])
        odds = np.exp(np.float32(T['beta']) * (v - v.max(-1, keepdims=True)))
        odds *= (1 - T['out']) / odds.mean(-1, keepdims=True)
        odds += T['out']
        return score, *self.prior.improve(code, self.terms, odds.reshape(volume.shape), self.pixel, d.weight * T['weight'], d.blurs)


@kernel
def _features(responses, surround, damping, floor, phase, mag, iso, gamma, out):
    rows, columns = responses.shape[:2]
    energy, turned = np.empty((rows, columns), np.float32), np.empty((columns, rows), np.float32)
    around = np.empty((rows, columns), np.float32)
    for i in range(rows):
        for j in range(columns):
            t = np.float32(0)
            for k in range(ORIENTATIONS):
                m = responses[i, j, 2 * k] ** 2 + responses[i, j, 2 * k + 1] ** 2
                t += m
                out[i, j, 16 + k] = np.sqrt(m)
            energy[i, j] = np.sqrt(t)
    _box_mean(energy, surround, turned)
    _box_mean(turned, surround, around)
    for i in range(rows):
        for j in range(columns):
            gain = np.float32(1 / np.sqrt(energy[i, j] ** 2 + (damping * around[i, j]) ** 2 + (3 * floor) ** 2))
            store(out, (i * columns + j) * F, load(responses, (i * columns + j) * LANES) * splat(gain * phase))
            mean = np.float32(0)
            for k in range(8):
                mean += out[i, j, 16 + k]
            mean *= np.float32(iso / 8)
            for k in range(8):
                out[i, j, 16 + k] = (out[i, j, 16 + k] - mean) * gain * np.float32(mag)
                out[i, j, 24 + k] = 0
            a, b = load(out, (i * columns + j) * F), load(out, (i * columns + j) * F + LANES)
            out[i, j, 31] = -0.5 * gamma * total(a * a + b * b)
            out[i, j, 30] = 1


@kernel
def _volume(jets, features, count, out):
    rows, columns, side = out.shape[:3]
    width = features.shape[1]
    for i in range(rows):
        for j in range(columns):
            for y in range(side):
                for x in range(side):
                    a = b = splat(0)
                    for m in range(i * count, (i + 1) * count):
                        for n in range(j * count, (j + 1) * count):
                            p, q = (m * jets.shape[1] + n) * F, ((2 * m + y) * width + 2 * n + x) * F
                            a += load(jets, p) * load(features, q)
                            b += load(jets, p + LANES) * load(features, q + LANES)
                    out[i, j, y, x] = total(a + b) / np.float32(count * count)


@kernel
def _blend(jets, weights, count, out):
    for m in range(out.shape[0]):
        for n in range(out.shape[1]):
            a = b = splat(0)
            at = (m * out.shape[1] + n) * F
            for e in range(len(jets)):
                w = splat(weights[m // count, n // count, e])
                a += w * load(jets, e * out.size + at)
                b += w * load(jets, e * out.size + at + LANES)
            store(out, at, a)
            store(out, at + LANES, b)


@kernel
def _pool(values, share):
    rows, columns, depth = values.shape
    line, out = np.empty((columns, depth), np.float32), np.empty(values.shape, np.float32)
    s, g = np.float32(share), np.float32(1 / (1 + 2 * share) ** 2)
    for i in range(rows):
        above, below = max(i - 1, 0), min(i + 1, rows - 1)
        for j in range(columns):
            for k in range(depth):
                line[j, k] = values[i, j, k] + s * (values[above, j, k] + values[below, j, k])
        for j in range(columns):
            left, right = max(j - 1, 0), min(j + 1, columns - 1)
            for k in range(depth):
                out[i, j, k] = (line[j, k] + s * (line[left, k] + line[right, k])) * g
    return out

"""What each piece looks like: a few Gaussians over colour and texture, carried over to the new picture."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..gabor.filters import box_blur
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, load_first, maximum, minimum, splat, store, store_first

# Added before the logarithm, so that noise in the dark does not pass for colour.
BLACK_LEVEL = 0.15
LOG_LEVELS = np.log(np.arange(256) / 255 + BLACK_LEVEL).astype(np.float32)

# Shading changes brightness but not hue, so brightness counts less. Texture spills over borders, and counts least.
BRIGHTNESS_WEIGHT, TEXTURE_WEIGHT = 0.5, 0.075
# Slopes of log brightness below this, from cell to cell, are all flat.
FLAT = 0.01

SHADES = 2  # Gaussians a piece. More would let a piece learn its neighbour's colour from a poor warp
SPREAD = 0.07  # added to every Gaussian: two specimens differ by at least this much
FITTED_CELLS = 1500  # of each piece
ROUNDS = 4  # of expectation and maximisation; more change nothing

# How far a shade follows the new picture by itself, beyond the change that all shades share.
FREEDOM = 0.75
GAIN_LIMITS = (1 / 3, 3)

# A cell of the object that is less likely than this under every shade, about seven spreads away, shows something
# else and teaches nothing. The background may look like anything.
STRANGE = -12.0


def features(colours: np.ndarray, is_grey: bool) -> np.ndarray:
    """(4, rows, columns) float32 from uint8 RGB: log brightness, two log colour ratios, and texture."""
    red, green, blue = LOG_LEVELS[colours.transpose(2, 0, 1).copy()]
    brightness = (red + green + blue) / 3
    down, across = np.gradient(brightness)
    texture = np.log(box_blur(box_blur(np.sqrt(down * down + across * across)[None], 1), 1)[0] + FLAT)
    hue = 0 if is_grey else 1
    return np.array(
        [BRIGHTNESS_WEIGHT * brightness, hue * (red - green), hue * (blue - green), TEXTURE_WEIGHT * texture]
    )


def monomials(values: np.ndarray) -> np.ndarray:
    """1, x and x·xᵀ of (channels, cells) values. Log densities and moments are then both matrix products."""
    products = (values[:, None] * values).reshape(-1, values.shape[1])
    return np.concatenate([np.ones_like(values[:1]), values, products])


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Shade s of piece p is entry p · SHADES + s."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def of_pieces(cls, values: np.ndarray, pieces: np.ndarray) -> Mixtures:
        """From an example's (channels, cells) features and each cell's piece."""
        fits = [vars(cls._of_piece(values[:, pieces == piece])).values() for piece in range(pieces.max() + 1)]
        return cls(*map(np.concatenate, zip(*fits, strict=True)))

    @classmethod
    def _of_piece(cls, values: np.ndarray) -> Mixtures:
        values = np.tile(values[:, :: 1 + values.shape[1] // FITTED_CELLS].astype(np.float64), SHADES)
        along = np.linalg.eigh(np.cov(values))[1][:, -1] @ values
        shares = np.eye(SHADES)[:, along.argsort().argsort() * SHADES // len(along)]
        terms = monomials(values)
        for _ in range(ROUNDS):
            moments = shares @ terms.T
            counts = moments[:, :1] + 1e-9
            means, squares = np.split(moments[:, 1:] / counts, [len(values)], axis=1)
            covariances = squares.reshape(SHADES, len(values), -1) - means[:, None] * means[..., None]
            fit = cls(counts[:, 0] / counts.sum(), means, covariances)
            shares = softmax(fit._log_densities(terms))
        return fit

    def likelihoods(self, values: np.ndarray) -> np.ndarray:
        """(pieces, cells), as shares of each cell's likeliest shade."""
        logs = self._log_densities(monomials(values))
        logs -= logs.max(axis=0)
        return _exp(logs).reshape(-1, SHADES, values.shape[1]).sum(axis=1)

    def posterior(self, values: np.ndarray, prior_costs: np.ndarray, floor: float) -> np.ndarray:
        """(pieces, cells): exp(−`prior_costs`) times the `likelihoods` plus a floor, as shares of each cell."""
        if prior_costs.shape != (len(self.means) // SHADES, values.shape[1]) or len(values) != self.means.shape[1]:
            raise ValueError(f"Costs of shape {prior_costs.shape} do not fit these pieces and cells.")
        out = np.empty(prior_costs.shape, np.float32)
        values, prior_costs = (np.ascontiguousarray(one, np.float32) for one in (values, prior_costs))
        _posterior(self._coefficients().astype(np.float32, order="C"), values, prior_costs, floor, out)
        return out

    def misfits(self, values: np.ndarray) -> np.ndarray:
        """(pieces, cells): the distance to each piece's nearest shade."""
        distances = np.linalg.norm(values - self.means[..., None], axis=1)
        return distances.reshape(-1, SHADES, values.shape[1]).min(axis=1)

    def adapted(
        self, values: np.ndarray, expected: np.ndarray, prior_costs: np.ndarray, inside: np.ndarray
    ) -> Mixtures:
        """The appearance in another picture, from its (channels, cells) features and the example's at the same places.

        Light and stain change all shades alike, by a gain and an offset for each channel. Each shade then goes part of
        the way to the cells that it explains. `prior_costs` are (pieces, cells).
        `inside` is where the warp puts a part.
        """
        values = values.astype(np.float64)
        terms, costs = monomials(values), np.repeat(prior_costs, SHADES, axis=0)
        strange = np.where(inside, STRANGE, -np.inf)
        gain = np.sqrt((values.var(axis=1) + SPREAD**2) / (expected.var(axis=1) + SPREAD**2))
        current = self._scaled(gain, expected.mean(axis=1), values.mean(axis=1))
        for _ in range(ROUNDS):
            shares = softmax(np.vstack([current._log_densities(terms) - costs, strange]))[:-1]
            counts = shares.sum(axis=1, keepdims=True) + 1e-9
            seen = shares @ values.T / counts
            votes = np.sqrt(counts[:, 0]) / np.sqrt(counts).sum()  # the background must not outvote all else
            before, after = votes @ self.means, votes @ seen
            offsets = self.means - before
            gain = (votes @ (offsets * (seen - after)) + SPREAD**2) / (votes @ offsets**2 + SPREAD**2)
            shared = self._scaled(gain.clip(*GAIN_LIMITS), before, after)
            mix = counts.reshape(-1, SHADES) + 1
            current = replace(
                shared,
                weights=self.weights + FREEDOM * ((mix / mix.sum(axis=1, keepdims=True)).ravel() - self.weights),
                means=shared.means + FREEDOM * counts / (counts + 1) * (seen - shared.means),
            )
        return current

    def _scaled(self, gain: np.ndarray, before: np.ndarray, after: np.ndarray) -> Mixtures:
        return Mixtures(self.weights, (self.means - before) * gain + after, self.covariances * np.outer(gain, gain))

    def _log_densities(self, terms: np.ndarray) -> np.ndarray:
        return self._coefficients().astype(terms.dtype) @ terms

    def _coefficients(self) -> np.ndarray:
        """Of the `monomials` in each shade's log density."""
        precisions = np.linalg.inv(self.covariances + SPREAD**2 * np.eye(self.means.shape[1]))
        linear = (precisions * self.means[:, None]).sum(axis=2)
        constant = np.log(self.weights) + (np.linalg.slogdet(precisions)[1] - (linear * self.means).sum(axis=1)) / 2
        return np.column_stack([constant, linear, precisions.reshape(len(linear), -1) / -2])


def softmax(logs: np.ndarray) -> np.ndarray:
    """Shares along the first axis."""
    shares = _exp(logs - logs.max(axis=0))
    shares /= shares.sum(axis=0)
    return shares


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logs, -40, out=logs), out=logs)  # denormal numbers are a hundred times slower


@kernel
def _posterior(coefficients: np.ndarray, values: np.ndarray, costs: np.ndarray, floor: float, out: np.ndarray) -> None:
    (shades, count), (channels, cells), pieces = coefficients.shape, values.shape, len(costs)
    terms, logs = np.ones(count * LANES, np.float32), np.empty(shades * LANES, np.float32)
    for n in range(0, cells, LANES):
        for a in range(channels):
            value = load_first(values, a * cells + n, cells - n)
            store(terms, (1 + a) * LANES, value)
            for b in range(channels):
                store(terms, (1 + (1 + a) * channels + b) * LANES, value * load_first(values, b * cells + n, cells - n))
        likeliest, cheapest, total = splat(-np.inf), splat(np.inf), splat(0)
        for shade in range(shades):
            log = splat(0)
            for term in range(count):
                log += broadcast(coefficients, shade * count + term) * load(terms, term * LANES)
            store(logs, shade * LANES, log)
            likeliest = maximum(likeliest, log)
        for piece in range(pieces):
            cheapest = minimum(cheapest, load_first(costs, piece * cells + n, cells - n))
        for piece in range(pieces):
            share = splat(floor)
            for shade in range(piece * SHADES, (piece + 1) * SHADES):
                share += _lanes_exp(load(logs, shade * LANES) - likeliest)
            share *= _lanes_exp(cheapest - load_first(costs, piece * cells + n, cells - n))
            store(logs, piece * LANES, share)
            total += share
        for piece in range(pieces):
            store_first(out, piece * cells + n, load(logs, piece * LANES) / total, cells - n)


@kernel
def _lanes_exp(logs: Any) -> Any:
    """`_exp` as (1 + x / 1024)¹⁰²⁴, which is within 0.0003 of it."""
    power = splat(1) + maximum(logs, splat(-40)) * splat(1 / 1024)
    for _ in range(10):
        power *= power
    return power

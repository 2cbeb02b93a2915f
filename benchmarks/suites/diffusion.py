"""The 1990 procedure on orl: identity, its two-part decision, size estimation and the paper's two demonstrations."""

from itertools import product

import numpy as np
from PIL import Image
from skimage.feature import canny
from skimage.filters import difference_of_gaussians

import jetgraph as jg
from benchmarks.harness import Row, time_row, timed
from benchmarks.identity_sets import rounds
from benchmarks.peers.lbph import Lbph

SCALES = (0.7, 0.8, 0.9, 1.1, 1.25, 1.4)
SMALLER = 0.7
# The paper's gallery for its line drawing.
DRAWING_GALLERY = 17


def gallery_of(entries):
    gallery = jg.Gallery(method="diffusion")
    gallery.enroll_many((name, grey) for name, grey, _ in entries)
    return gallery


def scaled_in_frame(grey, scale, shape=None):
    """The picture at this scale in a frame whose size gives no hint of it, off the centre. Edge pixels continue."""
    height, width = shape or grey.shape
    small = np.array(Image.fromarray(grey).resize([round(side * scale) for side in grey.shape[::-1]], Image.LANCZOS))
    top, left = (height - small.shape[0]) // 3, (width - small.shape[1]) * 2 // 3
    return np.pad(small, ((top, height - small.shape[0] - top), (left, width - small.shape[1] - left)), "edge")


def ink_drawing(grey):
    """Black strokes on the dark side of each edge, from a difference of Gaussians."""
    return np.where(difference_of_gaussians(grey.astype(float), 1, 2) < -2, 0, 255).astype(np.uint8)


def outline_drawing(grey):
    """Canny's edges: lines of one pixel, whatever the contrast."""
    return np.where(canny(grey, 1.2), 0, 255).astype(np.uint8)


def share_first(answers, probes, ranks=1):
    names = ([name for name, _ in answer.ranking[:ranks]] for answer in answers)
    return np.mean([name in first for first, (name, _) in zip(names, probes, strict=True)])


def peer_share(peer, probes):
    return f"LBPH {np.mean([peer.name(grey) == name for name, grey in probes]):.1%}"


def decision(answers, probes):
    right = np.mean([answer.name == name for answer, (name, _) in zip(answers, probes, strict=True)])
    shares = {
        status: np.mean([a.status == status for a in answers]) for status in ("recognized", "uncertain", "unknown")
    }
    return right, shares["recognized"] - right, shares["uncertain"], shares["unknown"]


def identity(all_rounds):
    answers, probes, peers, times = [], [], [], []
    for one in all_rounds:
        greys = [grey for _, grey in one.probes]
        ours, our_ms = timed(gallery_of(one.entries).identify, greys)
        theirs, their_ms = timed(Lbph(one.entries).name, greys)
        answers += [jg.Answer(answer.status, answer.name, answer.ranking[:1]) for answer in ours]
        probes, peers, times = probes + one.probes, peers + theirs, [*times, (our_ms, their_ms)]
    peer = np.mean([found == name for found, (name, _) in zip(peers, probes, strict=True)])
    yield Row("orl, first rank right", f"{share_first(answers, probes):.1%}", f"LBPH {peer:.1%}")
    our_ms, their_ms = np.median(times, axis=0)
    yield time_row("orl, time a picture for 40 entries", our_ms, "LBPH", their_ms)
    yield Row(
        "orl, enrolled people: right name, wrong name, uncertain, unknown",
        ", ".join(f"{share:.1%}" for share in decision(answers, probes)),
    )


def strangers(one):
    shares = []
    for group in one.entries[:20], one.entries[20:]:
        gallery = gallery_of(group)
        others = [
            (name, grey)
            for name, grey in one.probes + [entry[:2] for entry in one.entries]
            if name not in gallery.names
        ]
        shares.append(decision([gallery.identify(grey) for _, grey in others], others)[1:])
    yield Row(
        "orl, strangers to 20 entries: given a name, uncertain, unknown",
        ", ".join(f"{share:.1%}" for share in np.mean(shares, axis=0)),
    )


def sizes(one):
    errors = []
    for _, grey, _ in one.entries:
        # The example lies in a frame of the same size as the probes, so that the search starts from a scale of 1.
        shape = tuple(round(1.5 * side) for side in grey.shape)
        top, left = (shape[0] - grey.shape[0]) // 3, (shape[1] - grey.shape[1]) * 2 // 3
        model = jg.Model(jg.Example(scaled_in_frame(grey, 1, shape), box=(left, top, *grey.shape[::-1])), "diffusion")
        errors.append([abs(model.match(scaled_in_frame(grey, scale, shape)).scale / scale - 1) for scale in SCALES])
    within = np.mean(np.array(errors) <= 0.05)
    yield Row(
        f"Size estimate from {SCALES[0]} to {SCALES[-1]}: within 5%", f"{within:.1%} (worst {np.max(errors):.1%})"
    )
    yield Row(
        f"Its mean error at {', '.join(map(str, SCALES))}", ", ".join(f"{e:.1%}" for e in np.mean(errors, axis=0))
    )


def demonstrations(one):
    probes = [(name, scaled_in_frame(grey, SMALLER)) for name, grey in one.probes[::3]]
    answers = list(map(gallery_of(one.entries).identify, (grey for _, grey in probes)))
    yield Row(
        f"Another picture at {SMALLER} of the size: first rank right",
        f"{share_first(answers, probes):.1%}",
        peer_share(Lbph(one.entries), probes),
    )
    entries = one.entries[:DRAWING_GALLERY]
    gallery, peer = gallery_of(entries), Lbph(entries)
    sources = ("the enrolled", [entry[:2] for entry in entries]), ("another", one.probes[::3])
    for (kind, drawing), (source, photographs) in product((("Ink", ink_drawing), ("Canny", outline_drawing)), sources):
        probes = [(name, drawing(grey)) for name, grey in photographs if name in gallery.names]
        answers = [gallery.identify(grey) for _, grey in probes]
        yield Row(
            f"{kind} drawing of {source} picture, {DRAWING_GALLERY} entries: first rank, first three",
            f"{share_first(answers, probes):.1%}, {share_first(answers, probes, 3):.1%}",
            peer_share(peer, probes),
        )


def run(data):
    all_rounds = rounds(data, "orl")
    yield from identity(all_rounds)
    for part in strangers, sizes, demonstrations:
        yield from part(all_rounds[0])

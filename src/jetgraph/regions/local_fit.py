"""Parts that are a small share of the object get a graph of their own, which bends where the object's is stiff."""

from functools import cached_property

from ..engine.crop import Crop
from ..engine.graph import BunchGraph
from ..engine.scene import Scene
from ..pictures import load_pixels
from ..warp import Warp
from .atlas import Atlas

# A larger share of the object's size is fitted as finely by the object's own graph.
SMALL = 0.5
# In pixels. Anything narrower holds too few jets.
NARROWEST = 16


class LocalFit:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas
        self.is_needed = min(atlas.extent[2:]) >= NARROWEST and atlas.size**2 < SMALL**2 * atlas.box[2] * atlas.box[3]

    def refined(self, scene: Scene, warp: Warp) -> Warp:
        """Where the parts show nothing to recognise, the object's warp stays."""
        match = self._graph.refine(scene, warp)
        return match.warp if match.found else warp

    @cached_property
    def _graph(self) -> BunchGraph:
        return BunchGraph([Crop.around(load_pixels(self._atlas.example.picture), self._atlas.extent)], twins=False)

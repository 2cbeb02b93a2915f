import numpy as np

from jetgraph.runtime.lanes import LANES


def pack(graphs):
    """Rearrange (graphs, rows, columns, features) to (blocks, rows, columns, features, 16), as `relax` takes them."""
    blocks = np.zeros((-(-len(graphs) // LANES), *graphs.shape[1:], LANES), np.float32)
    for index, block in enumerate(blocks):
        members = graphs[index * LANES : (index + 1) * LANES]
        block[..., : len(members)] = np.moveaxis(members, 0, -1)
    return blocks

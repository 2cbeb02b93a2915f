"""DINOv2 (Oquab and others, 2023): a vector for each patch of 14 × 14 pixels. The only module that knows PyTorch."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import import_extra

HUB_NAME = "facebook/dinov2-with-registers-small"
MODEL_TYPES = "dinov2", "dinov2_with_registers"
FILES = "config.json and model.safetensors"
PATCH = 14
# Patches place points better before the last layer than after it.
PATCH_LAYERS = slice(-1)
# Of red, green and blue in the pictures that it was trained on.
MEAN, DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)

_loading = threading.Lock()


@dataclass(frozen=True)
class Network:
    """It travels to a worker as its name, and is loaded once in each process."""

    folder: Path | None = None
    """Of its `FILES`. Without one they come from the hub."""

    def load(self) -> Any:
        with _loading:
            return _loaded(self.folder)

    @property
    def channels(self) -> int:
        return self.load().config.hidden_size

    @property
    def checksum(self) -> int:
        """Tells its weights from others', and is the same on every device."""
        return self.load().checksum

    def patches(self, colours: np.ndarray) -> np.ndarray:
        """Float32 (rows, columns, channels), for uint8 (3, height, width)."""
        rows, columns = (side // PATCH for side in colours.shape[1:])
        return self._tokens(colours, PATCH_LAYERS)[-rows * columns :].reshape(rows, columns, -1)

    def embedding(self, colours: np.ndarray) -> np.ndarray:
        """The class token: one vector for the whole picture."""
        return self._tokens(colours, slice(None))[0]

    def _tokens(self, colours: np.ndarray, layers: slice) -> np.ndarray:
        model, torch = self.load(), _imported("torch")
        values = (colours / np.float32(255) - MEAN[:, None, None]) / DEVIATION[:, None, None]
        with torch.inference_mode(), _one_thread(torch):
            tokens = model.embeddings(torch.from_numpy(values)[None].to(model.device, model.dtype))
            for layer in model.encoder.layer[layers]:
                tokens = layer(tokens)
            return model.layernorm(tokens)[0].float().cpu().numpy()


def network_for(features: str, method: object = "elastic") -> Network | None:
    """The loaded network that a `features` argument names, if any."""
    name, colon, path = str(features).partition(":")
    if features == "jets":
        return None
    if name != "dinov2" or (colon and not path):
        raise InputError(f"The features are {features!r}; give 'jets', 'dinov2', or 'dinov2:FOLDER' for a saved model.")
    if method != "elastic":
        raise InputError("Only the method 'elastic' can use a network; leave out the method or the features.")
    network = Network(Path(path).expanduser().absolute() if path else None)
    if network.folder and not network.folder.is_dir():
        raise InputError(f"{path}: there is no such folder; name the one that holds the model's {FILES}.")
    network.load()
    return network


@contextmanager
def _one_thread(torch: Any) -> Iterator[None]:
    """Pictures are spread over the cores already, and results must not depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _imported(module: str) -> Any:
    return import_extra(module, "pretrained", "DINOv2")


@cache
def _loaded(folder: Path | None) -> Any:
    torch, transformers = _imported("torch"), _imported("transformers")
    transformers.logging.disable_progress_bar()
    try:
        model = _read(transformers, folder)
    except Exception as error:  # the hub, its HTTP client and the file readers have no error type in common
        cause = str(error).strip().partition("\n")[0]
        if folder:
            raise InputError(
                f"{folder}: it holds no DINOv2 model ({cause}); save {FILES} of {HUB_NAME} there."
            ) from error
        raise InputError(
            f"{HUB_NAME} could not be fetched from the Hugging Face hub ({cause}); check the connection, or save its "
            f"{FILES} in a folder and give the features as dinov2:FOLDER."
        ) from error
    model.checksum = zlib.crc32(model.embeddings.cls_token.detach().float().numpy().tobytes())
    if torch.cuda.is_available():
        return model.to("cuda", torch.float32)
    # Where the processor has bfloat16, that is twice as fast. Elsewhere it is emulated, and slower.
    return model.to(torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32)


def _read(transformers: Any, folder: Path | None) -> Any:
    """Safetensors alone and no code from the folder, since a pickle could run anything. The hub is asked only once."""
    options = {"use_safetensors": True, "trust_remote_code": False, "attn_implementation": "sdpa"}
    read = partial(transformers.AutoModel.from_pretrained, folder or HUB_NAME, output_loading_info=True, **options)
    try:
        model, report = read(local_files_only=True)
    except OSError:
        if folder:
            raise
        model, report = read()
    if model.config.model_type not in MODEL_TYPES or model.config.patch_size != PATCH or report["missing_keys"]:
        raise ValueError(f"its weights are for another {model.config.model_type} network")
    return model

"""Shortcuts that work while one of our layers is selected."""

from collections.abc import Callable

from napari.layers import Image
from napari.utils.key_bindings import coerce_keybinding
from napari.viewer import Viewer

from napari_ltms.gui.layers.lazy import is_lazy


class LayerKeys:
    """The viewer's own keys are shared by all plugins, so these are bound layer by layer."""

    def __init__(self, viewer: Viewer) -> None:
        self._layers = viewer.layers
        self._actions: dict[str, Callable[[], object]] = {}
        viewer.layers.events.inserted.connect(self._bind_all)

    def bind(self, key: str, action: Callable[[], object]) -> None:
        self._actions[key] = action
        self._bind_all()

    def _bind_all(self) -> None:
        for layer in filter(is_lazy, self._layers):
            for key, action in self._actions.items():
                # C, for one, stays napari's key for a video's contrast.
                if not (isinstance(layer, Image) and coerce_keybinding(key) in Image.class_keymap):
                    layer.bind_key(key, lambda _, action=action: action(), overwrite=True)

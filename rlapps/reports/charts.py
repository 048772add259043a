"""The canvas of every figure. It uses no pyplot state, so a user's own plots are left alone."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

Chart = Callable[[str], bytes]  # takes "png" or "pdf"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
STYLE: dict[Any, Any] = {
    "text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE), "pdf.fonttype": 42,
}  # fmt: skip
WIDTH, DPI = 7.5, 140


def chart(draw: Callable[[Any], None], height: float) -> Chart:
    def render(kind: str) -> bytes:
        options: Any = {"pil_kwargs": {"compress_level": 3}} if kind == "png" else {"metadata": {"CreationDate": None}}
        with matplotlib.rc_context(STYLE):
            figure = Figure(figsize=(WIDTH, height), dpi=DPI, layout="constrained")
            draw(figure.subplots())
            figure.savefig(buffer := io.BytesIO(), format=kind, **options)
        return buffer.getvalue()

    return render


def stored(png: bytes) -> Chart:
    """A domain's picture, of which a run folder keeps only the pixels."""

    def render(kind: str) -> bytes:
        if kind == "png":
            return png
        Image.open(io.BytesIO(png)).convert("RGB").save(buffer := io.BytesIO(), "pdf", resolution=DPI, quality=95)
        return buffer.getvalue()

    return render

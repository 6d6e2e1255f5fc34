"""The job that draws one figure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from io import BytesIO
from threading import Lock

from clusterrates.errors import ClusterratesError
from clusterrates.report.styles import Style

_SETTINGS = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    # A fixed height spares a pass over every tick label.
    "axes.titley": 1.0,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    # Users' names are text, whatever dollar signs they hold.
    "text.parse_math": False,
    # Journals refuse Type 3 fonts.
    "pdf.fonttype": 42,
}
_DOTS_PER_INCH = 200
_LARGEST_WEBP = 16_000
# matplotlib's settings belong to the process, and a user's workers may have several threads.
_DRAWING = Lock()


@dataclass(frozen=True)
class Drawing:
    """A figure's files and the lighter image, of `size` pixels, that the page embeds; or else an `error`."""

    name: str
    pdf: bytes = b""
    png: bytes = b""
    preview: bytes = b""
    size: tuple[int, int] = (0, 0)
    error: str = ""


def render(
    name: str, draw: Callable[..., None], styles: Mapping[str, Style], caveat: str, corrections: Mapping[bool, str]
) -> Drawing:
    """The figure that `draw(sheet)` makes. If it cannot be drawn, the page says so, and the run keeps its tables."""
    try:
        return _rendered(name, draw, styles, caveat, corrections)
    except ClusterratesError, OSError:
        # The store could not be read, which is no fault of the figure's and may pass.
        raise
    except Exception as error:
        return Drawing(name, error=f"{type(error).__name__}: {error}")


def _rendered(
    name: str, draw: Callable[..., None], styles: Mapping[str, Style], caveat: str, corrections: Mapping[bool, str]
) -> Drawing:
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    from clusterrates.report.figures.sheet import Sheet

    pdf = BytesIO()
    with _DRAWING, matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type]
        sheet = Sheet(styles, caveat, corrections, _DOTS_PER_INCH)
        draw(sheet)
        pixels, size = FigureCanvasAgg(sheet.figure).print_to_buffer()
        sheet.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    png = BytesIO()
    image.save(png, "png", dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH), compress_level=4)
    preview = BytesIO()
    image.thumbnail((_LARGEST_WEBP, _LARGEST_WEBP))
    image.save(preview, "webp", quality=75, method=1)
    return Drawing(name, pdf.getvalue(), png.getvalue(), preview.getvalue(), image.size)

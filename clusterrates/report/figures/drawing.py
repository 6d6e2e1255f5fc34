"""The job that draws one figure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from io import BytesIO
from threading import Lock

from clusterrates.report.digest import Style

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
    """A figure's files, and the lighter image, of `size` pixels, that the page embeds."""

    name: str
    pdf: bytes
    png: bytes
    preview: bytes
    size: tuple[int, int]


def render(name: str, draw: Callable[..., None], styles: Mapping[str, Style], caveat: str) -> Drawing:
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    from clusterrates.report.figures.sheet import Sheet

    pdf, png, preview = BytesIO(), BytesIO(), BytesIO()
    with _DRAWING, matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type]
        sheet = Sheet(styles, caveat, _DOTS_PER_INCH)
        draw(sheet)
        pixels, size = FigureCanvasAgg(sheet.figure).print_to_buffer()
        sheet.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.save(png, "png", dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH), compress_level=4)
    image.thumbnail((_LARGEST_WEBP, _LARGEST_WEBP))
    image.save(preview, "webp", quality=75, method=1)
    return Drawing(name, pdf.getvalue(), png.getvalue(), preview.getvalue(), image.size)

"""What is searched for: a sentence, or a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from warnings import catch_warnings

from PIL import Image, ImageOps

from tsl_nb.base.errors import InputError
from tsl_nb.data.words import tokenize

type Asked = str | Path | Image.Image

PICTURES = (
    ".avif", ".bmp", ".gif", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff",
    ".webp",
)  # fmt: skip
# Pillow would hand some other formats, such as PostScript, to a program.
FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP")


@dataclass(frozen=True)
class Query:
    text: str  # the sentence, or the picture's name
    picture: Image.Image | None = None


def as_seen(picture: Image.Image) -> Image.Image:
    """A picture the right way up, in 8 bits, and on white where it is clear."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):  # `convert` would cut it off at 255
        picture = picture.convert("I").point(lambda level: level / 256)
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


def read_picture(path: Path) -> Image.Image:
    if not path.is_file():
        raise InputError(f"{path}: there is no such picture")
    try:
        with (
            catch_warnings(
                action="error", category=Image.DecompressionBombWarning
            ),
            Image.open(path, formats=FORMATS) as picture,
        ):
            return as_seen(picture)
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        cause = f"it is past the limit of {Image.MAX_IMAGE_PIXELS:,} pixels"
    except OSError, SyntaxError, ValueError:  # as Pillow's decoders fail
        cause = f"it is damaged, or is none of {', '.join(FORMATS)}"
    raise InputError(f"{path}: cannot be read as a picture: {cause}")


def as_query(asked: Asked, place: str) -> Query:
    """Text that ends as a picture's name does is taken for one."""
    if isinstance(asked, Image.Image):
        return Query("a picture", as_seen(asked))
    if isinstance(asked, Path) or (
        isinstance(asked, str) and asked.lower().endswith(PICTURES)
    ):
        path = Path(asked).expanduser()
        return Query(path.name, read_picture(path))
    tokenize(asked, place)
    return Query(asked)


def as_queries(asked: Asked | Sequence[Asked]) -> list[Query]:
    some = [asked] if isinstance(asked, str | Path | Image.Image) else asked
    queries = [as_query(a, f"sentence {n}") for n, a in enumerate(some, 1)]
    if not queries:
        raise InputError("give at least one sentence")
    return queries

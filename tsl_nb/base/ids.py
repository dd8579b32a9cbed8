import unicodedata
from functools import lru_cache

VIDEO_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv",
    ".flv", ".mts", ".3gp", ".ogv",
)  # fmt: skip


@lru_cache(maxsize=2**16)
def video_key(video: str) -> str:
    """A video's id in the form in which ids are compared."""
    video = unicodedata.normalize("NFC", video).replace("\\", "/")
    is_file = video.lower().endswith(VIDEO_SUFFIXES)
    return video.rpartition(".")[0] if is_file else video

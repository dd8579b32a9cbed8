"""The ids by which labels and features name a video."""

import unicodedata
from functools import lru_cache

# FFmpeg decides what is a video. This list only says which endings are no part
# of an id. It cannot be "any ending": ids such as `take_1.5` and `s01.cam2` are
# whole. A video with another ending keeps it, in labels and features alike.
VIDEO_SUFFIXES = (
    ".3g2", ".3gp", ".3gp2", ".3gpp", ".amv", ".apng", ".asf", ".av1", ".avc",
    ".avi", ".bik", ".dav", ".dif", ".divx", ".dnxhd", ".drc", ".dv",
    ".dvr-ms", ".evo", ".f4v", ".flc", ".fli", ".flv", ".gif", ".gxf", ".h261",
    ".h263", ".h264", ".h265", ".h266", ".hevc", ".insv", ".ismv", ".ivf",
    ".lrv", ".lxf", ".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".m4s", ".m4v",
    ".mj2", ".mjpeg", ".mjpg", ".mk3d", ".mkv", ".mod", ".mov", ".mp2v",
    ".mp4", ".mp4v", ".mpe", ".mpeg", ".mpg", ".mpv", ".mts", ".mxf", ".nsv",
    ".nut", ".nuv", ".obu", ".ogg", ".ogm", ".ogv", ".qt", ".r3d", ".rm",
    ".rmvb", ".swf", ".tod", ".trp", ".ts", ".vc1", ".vob", ".vro", ".vvc",
    ".webm", ".webp", ".wmv", ".wtv", ".xvid", ".y4m",
)  # fmt: skip


@lru_cache(maxsize=2**16)
def video_key(video: str) -> str:
    """A video's id in the form in which ids are compared.

    A key is its own key: `clip.ts.mp4` has its features in a file named after
    its key, and that name must lead to the same key again.
    """
    video = unicodedata.normalize("NFC", video).replace("\\", "/")
    while video.lower().endswith(VIDEO_SUFFIXES):
        video = video.rpartition(".")[0]
    return video

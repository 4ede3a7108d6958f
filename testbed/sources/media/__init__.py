"""The researcher's own videos: finding, probing and converting them.

Most modules here load PyAV, which is slow, so others import them where they are needed.
"""

from testbed.sources.media.listing import list_folder, video_files

__all__ = ["list_folder", "video_files"]

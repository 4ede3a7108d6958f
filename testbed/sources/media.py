"""The researcher's own video files: finding, probing, thumbnails and lower resolutions."""

import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import polars as pl

from testbed.errors import StudyError
from testbed.files import replacing
from testbed.sources.videos import video_frame

# Files that a browser cannot play are found too, so that they are reported rather than missed.
SUFFIXES = {".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".wmv", ".mpg", ".mpeg", ".ogv"}
BROWSER_SUFFIXES = {".mp4", ".m4v", ".mov", ".webm"}
BROWSER_VIDEO = {"h264", "vp8", "vp9", "av1"}
BROWSER_AUDIO = {"aac", "mp3", "opus", "vorbis", "flac"}
THUMBNAIL_PX = (480, 360)
_CONVERT = "convert it to MP4 with H.264 and AAC"


@dataclass(frozen=True)
class Probe:
    duration_s: float | None = None
    height_px: int | None = None
    problem: str | None = None


def video_files(folder: Path, skip: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not path.name.startswith(".")
        and not path.is_relative_to(skip)
    )


def list_folder(folder: Path, skip: Path) -> pl.DataFrame:
    """A video for each file. Its name gives the title, and its sub-folders the tags."""
    files = [path.relative_to(folder) for path in video_files(folder, skip)]
    if not files:
        raise StudyError(f"{folder} holds no video file ({', '.join(sorted(BROWSER_SUFFIXES))}).")
    stems = pl.Series([file.with_suffix("").as_posix() for file in files])
    return video_frame(
        [
            {
                "id": file.as_posix() if shared else stem,
                "title": _title(file.stem),
                "tags": "|".join(file.parent.parts) or None,
                "source": f"file:{file.as_posix()}",
            }
            for file, stem, shared in zip(files, stems, stems.is_duplicated(), strict=True)
        ]
    )


def _title(stem: str) -> str:
    words = re.sub(r"[_\-\s]+", " ", stem).strip()
    return words[:1].upper() + words[1:]


def probe(path: Path, thumbnail: Path) -> Probe:
    """Check that browsers can play the file to its end, and save a frame of it."""
    import av

    if not path.is_file():
        return Probe(problem="the file is missing")
    if path.suffix.lower() not in BROWSER_SUFFIXES:
        return Probe(problem=f"browsers do not play {path.suffix} files; {_CONVERT}")
    try:
        with av.open(str(path)) as container:
            if not container.streams.video:
                return Probe(problem="it has no picture")
            stream = container.streams.video[0]
            codecs = [(stream.codec_context.codec.canonical_name, BROWSER_VIDEO)] + [
                (sound.codec_context.codec.canonical_name, BROWSER_AUDIO)
                for sound in container.streams.audio[:1]
            ]
            for codec, playable in codecs:
                if codec not in playable:
                    return Probe(problem=f"not all browsers play {codec}; {_CONVERT}")
            stated_s = (container.duration or 0) / av.time_base
            container.seek(int(max(stated_s - 1, 0) * av.time_base))
            ends = [
                float((packet.pts + (packet.duration or 0)) * packet.time_base)
                for packet in container.demux()
                if packet.pts is not None
            ]
            if not ends or max(ends) < stated_s - 1:
                return Probe(problem="it is cut short")
            duration_s = stated_s or max(ends)
            container.seek(int(duration_s / 3 * av.time_base))
            frame = next(container.decode(stream))
            if frame.format.name not in ("yuv420p", "yuvj420p"):
                return Probe(problem=f"not all browsers play its pixel format; {_CONVERT}")
            picture = frame.to_image().rotate(frame.rotation, expand=True)
    except (av.FFmpegError, StopIteration, AttributeError):
        return Probe(problem="it is damaged, or is not a video")
    picture.thumbnail(THUMBNAIL_PX)
    with replacing(thumbnail) as partial:
        picture.save(partial, "JPEG", quality=82)
    return Probe(round(duration_s, 3), frame.height)


def lower_resolution(path: Path, out: Path, height_px: int) -> None:
    """Write a copy of the video at this height, with the same timing and sound."""
    import av

    with (
        av.open(str(path)) as source,
        replacing(out) as partial,
        av.open(str(partial), "w", "mp4", options={"movflags": "faststart"}) as target,
    ):
        picture = source.streams.video[0]
        options = {"preset": "veryfast", "crf": "23"}
        small = target.add_stream("libx264", picture.guessed_rate or 30, options)
        small.height = height_px // 2 * 2
        small.width = round(picture.width * small.height / picture.height / 2) * 2
        small.time_base = small.codec_context.time_base = Fraction(1, 90_000)
        if rotation := next(source.decode(picture)).rotation:
            small.set_display_rotation(rotation)
        source.seek(0)
        encoders: dict[int, av.VideoStream | av.AudioStream] = {picture.index: small}
        for sound in source.streams.audio[:1]:
            encoders[sound.index] = target.add_stream("aac", sound.rate, layout="stereo")
        for packet in source.demux([source.streams[index] for index in encoders]):
            for frame in packet.decode():
                target.mux(encoders[packet.stream.index].encode(frame))  # type: ignore[arg-type]
        for encoder in encoders.values():
            target.mux(encoder.encode())

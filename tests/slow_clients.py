"""Participants on slow links, for a server on loopback."""

import os
import socket
from urllib.parse import urlsplit

from tests.studies import Participant, app_of


def write_large_clip(path, clip, megabytes):
    """The clip, padded with a box that players skip."""
    size = megabytes * 1_000_000
    path.write_bytes(clip.read_bytes() + size.to_bytes(4) + b"free" + os.urandom(size - 8))
    return path


def watching(study):
    """Bring a participant to a video. Returns their cookie, and the video's address."""
    with app_of(study) as app:
        person = Participant(app).start()
        cookie = person.client.get_cookie(app.config["SESSION_COOKIE_NAME"])
        return f"{cookie.key}={cookie.value}", person.player["source"]


def slow_connection(url, sent=""):
    """It has so little room for an answer that the server must wait for it to be read."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    connection.settimeout(30)
    connection.connect(("127.0.0.1", urlsplit(url).port))
    connection.sendall(sent.encode())
    return connection


def slow_download(url, cookie, source, byte_range):
    headers = f"Host: localhost\r\nCookie: {cookie}\r\nRange: bytes={byte_range}"
    return slow_connection(url, f"GET {source} HTTP/1.1\r\n{headers}\r\n\r\n")

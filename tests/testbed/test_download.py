import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from analysis import Occupied
from testbed import download
from testbed.download import download_archive
from testbed.errors import StudyError


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


ARCHIVE = zipped({"top/a.txt": "first", "top/deep/b.txt": "second" * 999, "top/c.bin": "unwanted"})


def texts(name):
    return name.removeprefix("top/") if name.endswith(".txt") else None


@pytest.fixture
def serve():
    """Serve one reply from a local server, behind a redirect as download sites do."""
    reply = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            first = self.path == "/archive.zip"
            self.send_response(302 if first else reply["status"])
            self.send_header("Location", "/moved.zip")
            if reply["length"] is not None:
                self.send_header("Content-Length", "0" if first else str(reply["length"]))
            self.end_headers()
            self.wfile.write(b"" if first else reply["body"])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def offer(body=ARCHIVE, **changes):
            reply.update({"body": body, "status": 200, "length": len(body)} | changes)
            return f"http://127.0.0.1:{server.server_port}/archive.zip"

        yield offer
        server.shutdown()


def test_the_wanted_files_are_unpacked(serve, tmp_path):
    steps, out = [], tmp_path / "new" / "data"
    files = download_archive(serve(), out, members=texts, progress=lambda *step: steps.append(step))
    assert files == [out / "a.txt", out / "deep" / "b.txt"]
    assert sorted(tmp_path.rglob("*.*")) == files
    assert files[0].read_text() == "first"
    assert steps[-1] == (len(ARCHIVE), len(ARCHIVE))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 404}, "answered 404"),
        ({"body": b"<html>Sign in</html>"}, "not give a usable zip"),
        ({"body": ARCHIVE[:99], "length": len(ARCHIVE)}, "broke off"),
        ({"body": zipped({"c.bin": ""})}, "none of the expected files"),
        ({"body": zipped({"top/../../up.txt": ""})}, "outside its folder"),
        ({"length": download.MAX_ARCHIVE_BYTES + 1}, "larger than the limit"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(serve, tmp_path, reply, message):
    with pytest.raises(StudyError, match=message):
        download_archive(serve(**reply), tmp_path / "data", members=texts)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_UNPACKED_BYTES"])
def test_limits_hold_when_the_server_gives_no_length(serve, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(download, limit, 100)
    with pytest.raises(StudyError, match="limit"):
        download_archive(serve(length=None), tmp_path, members=texts)


def test_fetching_again_is_harmless_and_keeps_a_changed_file(serve, tmp_path):
    for _ in range(2):
        download_archive(serve(), tmp_path, members=texts)
    (tmp_path / "a.txt").write_text("mine")
    with pytest.raises(Occupied, match="differs from the download"):
        download_archive(serve(), tmp_path, members=texts)
    assert (tmp_path / "a.txt").read_text() == "mine"


def test_only_web_addresses_are_fetched(tmp_path):
    (tmp_path / "a.zip").write_bytes(ARCHIVE)
    with pytest.raises(StudyError, match="not an http or https address"):
        download_archive((tmp_path / "a.zip").as_uri(), tmp_path, members=texts)


def test_fetch_logs_lays_out_the_papers_data(serve, qosrec, tmp_path):
    repository = {
        "CABaRet-main/CABaRet Experimental Testbed/Logfiles/001e0f31.json": "[]",
        "CABaRet-main/CABaRet Experimental Testbed/package.json": "{}",
        "CABaRet-main/MLanalysis/ratings_1-0.txt": "QoS,QoR,Int,QoE,Hit",
        "CABaRet-main/LICENSE": "MIT",
    }
    qosrec("fetch-logs", "--url", serve(zipped(repository)), "--out", tmp_path)
    kept = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    assert kept == {"logs/001e0f31.json", "ratings.csv", "LICENSE"}

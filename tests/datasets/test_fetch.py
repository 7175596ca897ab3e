import hashlib
import io
import shutil
import tarfile
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

from skqm.datasets import _fetch, build_trials
from skqm.datasets._fetch import fetch_speechocean762
from skqm.io import read_corpus

FILES = {
    "train/wav.scp": "000030012\tWAVE/SPEAKER0003/000030012.WAV\n"
    "000030002\tWAVE/SPEAKER0003/000030002.WAV\n",
    "train/utt2spk": "000030012 0003\n000030002 0003\n",
    "train/spk2gender": "0003\tf\n",
    "test/wav.scp": "000010011\tWAVE/SPEAKER0001/000010011.WAV\n",
    "test/utt2spk": "000010011 0001\n",
    "test/spk2gender": "0001\tm\n",
    "WAVE/SPEAKER0001/000010011.WAV": "first",
    "WAVE/SPEAKER0003/000030001.WAV": "in no list, as 245 files of the original are",
    "WAVE/SPEAKER0003/000030002.WAV": "second",
    "WAVE/SPEAKER0003/000030012.WAV": "third",
}


def member(name, kind=tarfile.REGTYPE, link=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, link
    return info


def pack(files=FILES, extra=(), top="speechocean762"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for info in [member(top, tarfile.DIRTYPE), *extra]:
            tar.addfile(info)
        for name, content in files.items():
            info = member(f"{top}/{name}")
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content.encode() if isinstance(content, str) else content))
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.n_requests += 1
        self.send_response(200 if self.server.archive else 404)
        self.end_headers()
        self.wfile.write(self.server.archive)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.archive, server.n_requests = pack(), 0
        server.url = f"http://127.0.0.1:{server.server_port}/corpus.tar.gz"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.mark.parametrize("top", ["speechocean762", "."])
def test_the_download_reads_like_a_folder_of_speakers(server, tmp_path, top):
    server.archive = pack(top=top)
    corpus = read_corpus(fetch_speechocean762(tmp_path / "new", url=server.url))
    assert corpus["speaker"].tolist() == ["0001", "0003", "0003"]
    assert corpus["gender"].tolist() == ["m", "f", "f"]
    assert [Path(path).read_text() for path in corpus["recording"]] == ["first", "second", "third"]


@pytest.mark.filterwarnings(r"ignore:\d+ frames support")
def test_the_download_gives_the_trials_of_a_folder_of_speakers(
    server, voices, corpus_folder, tmp_path
):
    files, lists = {}, defaultdict(str)
    for place, (speaker, gender) in enumerate(voices.groupby("speaker")["gender"].first().items()):
        part = ["train", "test"][place % 2]
        lists[f"{part}/spk2gender"] += f"{speaker} {gender}\n"
        for take in reversed(range(12)):  # the original has more than the ten that are used
            name, path = f"{speaker}{take:02d}", f"WAVE/SPEAKER{speaker}/{take:02d}.WAV"
            files[path] = (corpus_folder / speaker / f"{take % 10}.wav").read_bytes()
            lists[f"{part}/wav.scp"] += f"{name} {path}\n"
            lists[f"{part}/utt2spk"] += f"{name} {speaker}\n"
    server.archive = pack(files | lists)
    fetched = build_trials(fetch_speechocean762(tmp_path, url=server.url))
    pd.testing.assert_frame_equal(fetched, build_trials(voices), atol=1e-3)


def test_it_downloads_once_into_the_folder_of_the_environment(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SKQM_DATA", str(tmp_path))
    assert fetch_speechocean762(url=server.url) == tmp_path / "speechocean762"
    (tmp_path / "speechocean762.tar.gz").unlink()
    assert fetch_speechocean762(url=server.url) == tmp_path / "speechocean762"
    assert server.n_requests == 1


def test_checksums(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_fetch, "_URL", server.url)
    with pytest.raises(OSError, match=_fetch._SHA256):
        fetch_speechocean762(tmp_path, url=server.url)
    assert not list(tmp_path.iterdir())
    sha256 = hashlib.sha256(server.archive).hexdigest()
    assert fetch_speechocean762(tmp_path, url=server.url, sha256=sha256).is_dir()


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # pooch leaves a failed response open.
def test_a_failed_download_says_what_else_to_do(server, tmp_path):
    server.archive = b""
    with pytest.raises(OSError, match=r"404.*put the archive at"):
        fetch_speechocean762(tmp_path, url=server.url)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../../../escaped", tarfile.REGTYPE),
        (r"..\..\..\escaped", tarfile.REGTYPE),
        ("{tmp_path}/escaped", tarfile.REGTYPE),
        ("speechocean762/link", tarfile.SYMTYPE),
        ("speechocean762/link", tarfile.LNKTYPE),
        ("speechocean762/pipe", tarfile.FIFOTYPE),
    ],
)
def test_only_plain_files_within_the_folder_are_unpacked(server, tmp_path, name, kind):
    server.archive = pack(extra=[member(name.format(tmp_path=tmp_path), kind, str(tmp_path))])
    with pytest.raises(OSError, match="is a link or leads out of the folder"):
        fetch_speechocean762(tmp_path / "home", url=server.url)
    assert {path.name for path in tmp_path.rglob("*")} == {"home", "speechocean762.tar.gz"}


@pytest.mark.parametrize(
    "archive",
    [pack()[:-60], pack()[:-8] + bytes(8), b"<html>", pack({"train/wav.scp": ""})],
    ids=["truncated", "corrupt", "not an archive", "another corpus"],
)
def test_a_bad_archive_leaves_no_corpus(server, tmp_path, archive):
    server.archive = archive
    with pytest.raises(OSError, match=r"Cannot unpack .*speechocean762\.tar\.gz.*Delete it"):
        fetch_speechocean762(tmp_path, url=server.url)
    assert not (tmp_path / "speechocean762").exists()


@pytest.mark.parametrize(("owner", "step"), [(shutil, "copyfileobj"), (Path, "rename")])
def test_an_interrupted_unpacking_is_done_again(server, tmp_path, monkeypatch, owner, step):
    def fail(*args):
        raise OSError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, fail)
        with pytest.raises(OSError, match="disk full"):
            fetch_speechocean762(tmp_path, url=server.url)
    assert len(read_corpus(fetch_speechocean762(tmp_path, url=server.url))) == 3
    assert server.n_requests == 1


def test_another_process_may_finish_first(server, tmp_path, monkeypatch):
    def rename_too_late(source, target):
        shutil.copytree(source, target)
        raise FileExistsError

    monkeypatch.setattr(Path, "rename", rename_too_late)
    assert len(read_corpus(fetch_speechocean762(tmp_path, url=server.url))) == 3


def test_a_foreign_folder_is_neither_used_nor_replaced(server, tmp_path):
    (tmp_path / "speechocean762").mkdir()
    with pytest.raises(FileExistsError, match="another data_home"):
        fetch_speechocean762(tmp_path, url=server.url)

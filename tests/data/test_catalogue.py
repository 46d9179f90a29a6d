import gzip
import hashlib
import io
import socket
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn
from glassnet.data import catalogue


def _cifar_archive():
    """In file f, image i has the label i. Its red is f, its green the row and its blue the column."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as content:
        for number, name in enumerate([*(f"data_batch_{each}.bin" for each in range(1, 6)), "test_batch.bin"]):
            planes = [number] * 1024 + [at // 32 for at in range(1024)] + [at % 32 for at in range(1024)]
            records = b"".join(bytes([label, *planes]) for label in range(10))
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(records)
            content.addfile(member, io.BytesIO(records))
    return archive.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch, digits, idx_bytes):
    """A server with small stand-ins for the downloads. It gives a function that sets the mirrors, and its requests."""
    arrays = [each for split in (digits.train, digits.test) for each in (split.inputs, split.labels)]
    files = dict(
        zip(catalogue.ENTRIES["kmnist"].checksums, (gzip.compress(idx_bytes(each), 1) for each in arrays), strict=True)
    )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as content:
        for name, array in zip(files, arrays, strict=True):
            stored = array.swapaxes(1, 2) if array.ndim == 3 else array + 1
            content.writestr(f"gzip/emnist-letters-{name.replace('t10k', 'test')}", gzip.compress(idx_bytes(stored), 1))
        content.writestr("gzip/emnist-letters-mapping.txt", "".join(f"{n} {64 + n} {96 + n}\n" for n in range(1, 27)))
        content.writestr("gzip/emnist-digits-mapping.txt", "0 48\n")
    files["gzip.zip"], asked = archive.getvalue(), []
    files["cifar-10-binary.tar.gz"] = _cifar_archive()
    for name in ("kmnist", "emnist-letters", "cifar-10"):
        sums = {file: hashlib.sha256(files[file]).hexdigest() for file in catalogue.ENTRIES[name].checksums}
        monkeypatch.setitem(catalogue.ENTRIES, name, replace(catalogue.ENTRIES[name], checksums=sums))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            _, mirror, _, file = self.path.split("/")
            asked.append(mirror)
            body = b"<html>Sorry</html>" if mirror in ("page", "gone") else files[file]
            self.send_response(404 if mirror == "gone" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if mirror == "cut" else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))  # It never listens.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GLASSNET_DATA_DIR", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")

        def use(*mirrors):
            ports = [dead.getsockname()[1] if each == "dead" else server.server_port for each in mirrors]
            urls = [f"http://127.0.0.1:{port}/{name}" for port, name in zip(ports, mirrors, strict=True)]
            monkeypatch.setenv("GLASSNET_MIRROR", " ".join(urls))

        yield use, asked
        server.shutdown()


def test_bad_mirrors_are_passed_over_and_the_files_are_fetched_once(served, digits):
    use, asked = served
    use("dead", "cut", "page", "gone", "good")
    data = gn.load_dataset("KMNIST")
    assert_array_equal(data.train.inputs, digits.train.inputs)
    assert data.test.labels[:3].tolist() == ["ya", "su", "ki"] and data.source == "kmnist"  # 7, 2, 1
    assert gn.load_dataset("kmnist").checksum == data.checksum and asked == ["cut", "page", "gone", "good"] * 4


def test_with_no_good_mirror_nothing_is_kept_and_the_cure_is_named(served, tmp_path):
    served[0]("dead", "cut", "page", "gone")
    with pytest.raises(gn.InputError, match=r"did not answer.*error page.*404.*Put train-images.* into .*kmnist"):
        gn.load_dataset("kmnist")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_damaged_copy_is_fetched_again(served, tmp_path):
    served[0]("good")
    checksum = gn.load_dataset("kmnist").checksum
    (tmp_path / "kmnist" / "t10k-labels-idx1-ubyte.gz").write_bytes(b"<html>")
    assert gn.load_dataset("kmnist").checksum == checksum


def test_emnist_is_upright_with_its_letters_named(served, digits, tmp_path):
    served[0]("good")
    named = gn.load_dataset("emnist-letters")
    (tmp_path / "emnist/emnist-letters/emnist-letters-mapping.txt").unlink()
    for data in (named, gn.load_dataset(tmp_path / "emnist/emnist-letters/emnist-letters-train-images-idx3-ubyte.gz")):
        assert_array_equal(data.test.inputs, digits.test.inputs)
        assert_array_equal(data.test.labels, np.array(list("ABCDEFGHIJ"))[digits.test.labels])


def test_cifar_10_comes_from_its_binary_files_with_channels_last(served, tmp_path):
    served[0]("good")
    data, folder = gn.load_dataset("cifar-10"), tmp_path / "cifar-10/cifar-10-batches-bin"
    assert data.train.inputs.shape == (50, 32, 32, 3) and data.train.inputs[23, 7, 30].tolist() == [2, 7, 30]
    assert data.test.labels[[0, 3, 9]].tolist() == ["airplane", "cat", "truck"]
    assert gn.load_dataset(folder).checksum == data.checksum
    (folder / "data_batch_2.bin").write_bytes(bytes(4000))
    with pytest.raises(gn.InputError, match=r"data_batch_2\.bin is cut short"):
        gn.load_dataset(folder)


def test_every_data_set_is_first_sought_over_https():
    assert all(entry.mirrors[0].startswith("https://") for entry in catalogue.ENTRIES.values())

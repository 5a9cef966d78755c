"""Saving, loading and pickling; docs/file-format.md is the specification."""

import copy
import errno
import json
import os
import pickle
import stat
import struct
import zlib
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_networks import random_network, random_points

import cgrn
from cgrn.model.kernels import BY_CODE, get_kernel
from cgrn.model.parts import TERMS, CellsTerm

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("*.cgrn"))
NET = random_network(["cubic", "gaussian"], outputs=2, centers=3).replace(
    outside="clamp", input_names=["x", "y", "température"], output_names=["lift", "drag"]
)
FILE = NET.to_bytes()

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def assert_same(net):
    x = 2 * random_points(20, 3)
    assert type(net) is cgrn.Network
    assert net.to_bytes() == FILE
    assert_array_equal(net(x), NET(x), strict=True)


def sealed(body):
    """Return a file of this body, with a true length and checksum."""
    body = body[:16] + struct.pack("<Q", len(body) + 8) + body[24:]
    return body + struct.pack("<Q", zlib.crc32(body))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_a_file_from_an_earlier_release_means_the_same(path):
    net, expected = cgrn.load(path), json.loads(path.with_suffix(".json").read_text())
    x = expected["x"]
    for name, method in {"y": net, "jacobian": net.jacobian, "hessian": net.hessian}.items():
        assert_allclose(method(x), expected[name], rtol=1e-12, atol=1e-12, strict=True)
    assert net.contains(x).tolist() == expected["contains"]
    assert list(net.input_names or []) == expected["input_names"]
    assert list(net.output_names or []) == expected["output_names"]
    assert net.outside == expected["outside"]
    assert [row.tolist() for row in (net.accuracy or ())[:-1]] == expected.get("accuracy", [])
    assert net.replace().to_bytes() == path.read_bytes()


def test_every_family_is_in_a_fixture():
    terms = [term for path in FIXTURES for term in cgrn.load(path).terms]
    saved = [
        get_kernel(term.kernel, TERMS.index(type(term)))
        for term in terms
        if not isinstance(term, CellsTerm)
    ]
    assert {(kernel.kind, kernel.family) for kernel in saved} == {code[:2] for code in BY_CODE}


def test_the_header_and_checksum_are_as_specified():
    assert FILE[:16] == b"\x89CGRN\r\n\x1a" + struct.pack("<Q", 1)
    assert sealed(FILE[:-8]) == FILE


@pytest.mark.parametrize("as_path", [str, Path])
def test_save_and_load_round_trip(tmp_path, as_path):
    path = as_path(tmp_path / "modèle.cgrn")
    NET.save(path)
    assert_same(cgrn.load(path))
    assert os.listdir(tmp_path) == ["modèle.cgrn"]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle_round_trips(protocol):
    assert_same(pickle.loads(pickle.dumps(NET, protocol)))


def test_a_pickle_holds_the_file_and_is_checked_as_one():
    damaged = pickle.dumps(NET).replace(FILE, FILE.replace(b"lift", b"loft"))
    with pytest.raises(ValueError, match="altered"):
        pickle.loads(damaged)


def test_copies_and_joblib_memory_maps_round_trip(tmp_path):
    joblib.dump(NET, tmp_path / "net.joblib")
    assert_same(joblib.load(tmp_path / "net.joblib", mmap_mode="r"))
    assert_same(copy.copy(NET))
    assert_same(copy.deepcopy(NET))


def test_a_network_keeps_no_view_of_a_buffer():
    buffer = bytearray(FILE)
    net = cgrn.Network.from_bytes(buffer)
    buffer[:] = bytes(len(buffer))
    assert_same(net)


def test_every_truncation_is_named(tmp_path):
    path = tmp_path / "cut.cgrn"
    path.write_bytes(FILE)
    for size in reversed(range(len(FILE))):
        os.truncate(path, size)
        with pytest.raises(ValueError, match=r"cut\.cgrn.*truncated"):
            cgrn.load(path)


def test_every_flipped_bit_is_noticed():
    causes = ["not a cgrn model", "newer|altered", "truncated|altered", "altered"]
    for bit in range(8 * len(FILE)):
        file = bytearray(FILE)
        file[bit // 8] ^= 1 << bit % 8
        with pytest.raises(ValueError, match=causes[min(bit // 64, 3)]):
            cgrn.Network.from_bytes(file)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        pytest.param(sealed(FILE[:8] + struct.pack("<Q", 3) + FILE[16:-8]), "newer", id="version"),
        pytest.param(sealed(FILE[:-8] + b"FUTURE  " + bytes(8)), "newer", id="unknown record"),
        pytest.param(sealed(FILE[:-16]), "invalid", id="short record"),
        pytest.param(sealed(FILE[:-8].replace(b"lift", b"l\xffft")), "utf-8", id="name"),
        pytest.param(FILE + b"\n", "altered", id="trailing byte"),
        pytest.param(FILE.replace(b"\r\n", b"\n"), "not a cgrn model", id="text mode"),
        pytest.param(pickle.dumps(NET), "not a cgrn model", id="pickle"),
    ],
)
def test_load_names_the_file_and_the_cause(tmp_path, file, cause):
    (tmp_path / "bad.cgrn").write_bytes(file)
    with pytest.raises(ValueError, match=rf"bad\.cgrn.*{cause}"):
        cgrn.load(tmp_path / "bad.cgrn")


def test_a_missing_folder_is_reported_with_the_path_given(tmp_path):
    for action in NET.save, cgrn.load:
        with pytest.raises(FileNotFoundError, match=r"net\.cgrn"):
            action(tmp_path / "missing" / "net.cgrn")


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, error):
    def fail(descriptor):
        raise error

    NET.save(tmp_path / "net.cgrn")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        random_network().save(tmp_path / "net.cgrn")
    assert_same(cgrn.load(tmp_path / "net.cgrn"))
    assert os.listdir(tmp_path) == ["net.cgrn"]


@posix_only
def test_saving_goes_through_a_link_and_keeps_the_permissions(tmp_path):
    target, link = tmp_path / "net.cgrn", tmp_path / "latest.cgrn"
    target.touch(0o600)
    link.symlink_to(target)
    NET.save(link)
    assert link.is_symlink()
    assert target.read_bytes() == FILE
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@posix_only
def test_saving_to_a_pipe_writes_to_it_and_does_not_replace_it(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        NET.save(pipe)
        assert reader.read() == FILE
    assert pipe.is_fifo()

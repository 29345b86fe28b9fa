import shutil
import struct

import numpy as np
import pytest

from hwr.data.archive import read_entries, read_index, read_table_index, write_archive
from hwr.data.directory import DataDir, DataWriter, read_inks
from hwr.errors import HwrError
from hwr.ink.ink import Ink, Sample


def read(path):
    index = read_table_index(path)
    return {key: array.tolist() for key, array in zip(index, read_entries(index.values()), strict=True)}


def test_the_bytes_are_kaldis(tmp_path):
    write_archive(tmp_path / "a.ark", [("m", np.array([[1.5, 2]], np.float32)), ("v", np.array([7, 8]))])
    matrix = b"m \0BFM \4" + struct.pack("<i", 1) + b"\4" + struct.pack("<iff", 2, 1.5, 2)
    assert (tmp_path / "a.ark").read_bytes() == matrix + b"v \0B" + struct.pack("<bibibi", 4, 2, 4, 7, 4, 8)
    assert read(tmp_path / "a.ark") == read(tmp_path / "a.scp") == {"m": [[1.5, 2]], "v": [7, 8]}


def test_an_index_from_elsewhere_is_not_redirected_to_the_archive_beside_it(tmp_path):
    (tmp_path / "other").mkdir()
    write_archive(tmp_path / "a.ark", [("v", np.array([1]))])
    write_archive(tmp_path / "other/a.ark", [("v", np.array([2]))])
    (tmp_path / "a.scp").write_text(f"v {tmp_path}/other/a.ark:2\n")
    assert read(tmp_path / "a.scp") == {"v": [2]}


def test_text_archives(tmp_path):
    (tmp_path / "a.ark").write_text("m  [\n  1 2 \n  3 4e1 ]\nv 5 6 7 \n")
    assert read(tmp_path / "a.ark") == {"m": [[1, 2], [3, 40]], "v": [5, 6, 7]}


def test_commands_pickles_and_cut_archives_are_refused(tmp_path):
    (tmp_path / "a.scp").write_text(f"a touch {tmp_path}/ran |\n")
    with pytest.raises(HwrError, match=r"a\.scp:1: this entry is a command"):
        read_index(tmp_path / "a.scp")
    (tmp_path / "a.ark").write_bytes(b"a PKL\x80\x04N.")
    with pytest.raises(HwrError, match="never loaded"):
        read(tmp_path / "a.ark")
    (tmp_path / "a.ark").write_bytes(b"a \0BFM " + struct.pack("<bibi", 4, 2**30, 4, 2**30))
    with pytest.raises(HwrError, match="cut short"):
        read(tmp_path / "a.ark")


def test_a_data_directory_is_sorted_exact_and_movable(tmp_path):
    ink = Ink.from_strokes([[[0.1, 1e9 + 0.25, 1.7e12]], [], [[3, 4, 1.7e12 + 1]]])
    with DataWriter(tmp_path / "a") as writer:
        for key in ("b", "ক", "B"):
            writer.add(Sample(key, ink, "two  words", "w"))
    data = DataDir((tmp_path / "a").rename(tmp_path / "b"))
    assert (data.path / "spk2utt").read_text("utf-8") == "w B b ক\n"
    assert data.text["b"] == "two words"
    for back in read_inks(data.index("ink").values()):
        assert all(np.array_equal(getattr(back, name), getattr(ink, name)) for name in ("points", "starts", "times"))
    (data.path / "text").write_text("b x\nc y\n")
    with pytest.raises(HwrError, match=r'(?s)"c" is missing.*"B" is missing'):
        DataDir(data.path).index("ink")


@pytest.mark.skipif(not shutil.which("copy-feats"), reason="needs Kaldi's programs on PATH")
@pytest.mark.parametrize("options", ["--binary=false", *(f"--compress --compression-method={n}" for n in (2, 3, 5))])
def test_kaldi_reads_ours_and_we_read_its_copy(tmp_path, run, options):
    matrix = np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    write_archive(tmp_path / "a.ark", [("m", matrix), ("n", matrix)])
    form = "ark,t" if "binary" in options else "ark"
    run("copy-feats", *options.split(), f"scp:{tmp_path}/a.scp", f"{form}:{tmp_path}/b.ark")
    assert np.array(read(tmp_path / "b.ark")["n"]) == pytest.approx(matrix, abs=0.02)

import hashlib

import pytest

from hwr.data.directory import DataDir, read_inks

SPLIT = {  # samples, writers, strokes, points, SHA-1 of `text`
    "train": (47338, 312, 198471, 11290347, "0fda11324c23"),
    "train_16k": (16208, 307, 67797, 3874155, "0a167634270b"),
    "dev": (7182, 50, 36691, 1735726, "68450d773e1f"),
    "dev_1k": (3704, 46, 17872, 672902, "e5174a28af8b"),
    "test": (10872, 61, 44340, 2364272, "b8e1c37e6f7e"),
    "test_1k": (6228, 53, 20306, 1130776, "5783b12c89be"),
}


def test_the_split_has_the_published_counts_and_checksums(root, run, tmp_path):
    corpus = root.parent / "shared/corpora/unipen-train_r01_v07.tar.xz"
    if not corpus.exists():
        pytest.skip("needs the UNIPEN archive in ../shared/corpora")
    run(root / "recipes/unipen/run.sh", "--corpus", corpus, "--work", tmp_path, "--stop-stage", "data")
    for name, expected in SPLIT.items():
        data = DataDir(tmp_path / "data" / name)
        strokes, points = map(
            sum,
            zip(
                *((len(ink.starts) - 1, len(ink.points)) for ink in read_inks(data.index("ink").values())), strict=True
            ),
        )
        checksum = hashlib.sha1((data.path / "text").read_bytes()).hexdigest()[:12]
        assert (len(data.text), len(set(data.writers.values())), strokes, points, checksum) == expected
    assert hashlib.sha1((tmp_path / "data/words/20k.txt").read_bytes()).hexdigest().startswith("783421626161")


def test_a_missing_or_wrong_corpus_is_explained(root, run, tmp_path):
    recipe = root / "recipes/unipen/run.sh", "--work", tmp_path / "work"
    assert "zenodo.1195803" in run(*recipe, ok=False).stderr
    (tmp_path / "cut.tar.xz").write_bytes(b"\xfd7zXZ\0")
    assert "not a whole tar archive" in run(*recipe, "--corpus", tmp_path / "cut.tar.xz", ok=False).stderr
    assert "not UNIPEN" in run(*recipe, "--corpus", root / "conf", ok=False).stderr

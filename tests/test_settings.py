import pytest

from hwr.errors import HwrError
from hwr.settings import load_settings


def test_a_flag_beats_the_file_which_beats_the_default(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[GMM]\r\nstates = 3\r\npasses = 4\r\n")
    gmm = load_settings(tmp_path / "a.toml", ["gmm.states=5", "gmm.by-width = False"]).gmm
    assert (gmm.states, gmm.passes, gmm.by_width, gmm.gaussians) == (5, 4, False, 20)


def test_all_faults_are_named():
    with pytest.raises(HwrError, match=r"(?s)Did you mean gmm\.gaussians.*dnn\.epochs cannot be '0'"):
        load_settings(None, ["gmm.gausians=3", "dnn.epochs=0"])


def test_every_settings_file_loads_and_the_listing_is_one(root, hwr, tmp_path):
    for path in (root / "conf").glob("*.toml"):
        load_settings(path)
    (tmp_path / "all.toml").write_text(hwr("settings", "--conf", root / "conf/demo.toml").stdout, "utf-8")
    assert load_settings(tmp_path / "all.toml") == load_settings(root / "conf/demo.toml")

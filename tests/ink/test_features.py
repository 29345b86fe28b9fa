import numpy as np
import pytest

from hwr.errors import HwrError
from hwr.ink.distort import affine, distort
from hwr.ink.features import FEATURE_NAMES, extract
from hwr.ink.ink import Ink
from hwr.ink.preprocess import PEN, preprocess
from hwr.settings import Distortion, FrontEnd

PLAIN = FrontEnd(level=False, upright=False, spacing=0.35)


def named(strokes, front_end=PLAIN):
    return dict(zip(FEATURE_NAMES[front_end.name], extract(Ink.from_strokes(strokes), front_end).T, strict=True))


def test_there_are_sixteen():
    assert len(named([[[0, 0], [1, 1]]])) == 16


@pytest.mark.parametrize("degrees", [0, 45, 90, 135, 180, 270])
def test_a_straight_line(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    features = named([[[0, 0], [100 * cos, 100 * sin]]])
    aspect = (abs(sin) - abs(cos)) / (abs(sin) + abs(cos))
    expected = {"direction_cos": cos, "direction_sin": sin, "curvature_cos": 1, "curvature_sin": 0, "ddx": 0, "ddy": 0}
    expected |= {"aspect": aspect, "linearity": 0, "slope": cos, "dx": 0.35 * cos, "dy": 0.35 * sin}
    for name, value in expected.items():
        assert features[name][4:-4] == pytest.approx(value, abs=0.02), name


@pytest.mark.parametrize("way", [1, -1])
def test_a_circle(way):
    angles = way * np.linspace(0, 2 * np.pi, 400)
    features = named([np.column_stack([np.cos(angles), np.sin(angles)])])
    radius = 1 / (1.25 * 2 / np.pi)  # the mean of |sin| is 2 / pi
    assert features["y"].max() == pytest.approx(radius, rel=0.03)
    assert features["curvature_sin"][3:-3] == pytest.approx(way * np.sin(2 * 0.35 / radius), abs=0.02)
    assert np.hypot(features["ddx"], features["ddy"])[4:-4] == pytest.approx(0.35**2 / radius, rel=0.1)
    assert features["linearity"][3:-3].min() > 0.2


def test_ascender_descender_and_context_map():
    stem = named([[[0, 0], [0, 100]]])
    assert stem["ascender"][0] == stem["descender"][-1] == pytest.approx(0.1)
    assert stem["ascender"][-1] > 1.2 and stem["descender"][0] > 1.2
    strokes = [[[0, 0], [0, 100]], [[200, 0], [200, 100]]]
    pen = preprocess(Ink.from_strokes(strokes), PLAIN).frames[:, PEN]
    context = named(strokes)["context_map"]
    assert context[pen == 1].min() > 0.3 and context[pen == 0][3:-3] == pytest.approx(0.1)


@pytest.mark.parametrize("name", FEATURE_NAMES)
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e7), (1e-6, 0), (1e6, -3e8), (0.1, 5)])
def test_moving_and_scaling_change_nothing(write, name, scale, shift):
    strokes, front_end = write("minting", "scripts", late_dots=True), FrontEnd(name=name)
    moved = Ink.from_strokes([np.array(stroke) * scale + shift for stroke in strokes])
    assert extract(moved, front_end) == pytest.approx(extract(Ink.from_strokes(strokes), front_end), abs=1e-3)


def test_the_sampling_rate_and_repeated_points_change_next_to_nothing():
    def loops(times):
        return Ink.from_strokes([np.column_stack([times + 2 * np.sin(2 * times), 3 * np.cos(2 * times)])])

    dense = extract(loops(np.linspace(0, 12, 2000)), FrontEnd())
    for times in (np.linspace(0, 12, 250), np.linspace(0, 1, 700) ** 2 * 12, np.linspace(0, 12, 500).repeat(3)):
        assert np.abs(extract(loops(times), FrontEnd()) - dense).mean() < 0.01


def test_slant_and_slope_are_removed(write):
    ink = Ink.from_strokes(write("hillbillyhillbilly"))
    straight = preprocess(ink, FrontEnd()).points
    for slant, turn in ((0.4, 0), (0, 0.12)):
        points = preprocess(Ink(ink.points @ affine(slant, turn, 1), ink.starts), FrontEnd()).points
        assert np.abs(points[[0, -1], :2] - straight[[0, -1], :2]).max() < 0.6


def test_late_dots_leave_the_path_but_stay_in_the_picture(write):
    late = write("iiinnn", late_dots=True)
    assert len(preprocess(Ink.from_strokes(late), FrontEnd()).order) == len(late) - 3
    assert len(preprocess(Ink.from_strokes(late), FrontEnd(late_strokes=False)).order) == len(late)
    assert named(late, FrontEnd(name="pen_picture"))["late_high"][:10].max() > 0.4
    assert named(late[:-3], FrontEnd(name="pen_picture"))["late_high"].max() == pytest.approx(0.1)


def test_a_late_letter_goes_back_to_its_place(write):
    strokes = write("cosow")
    shuffled = [strokes[0], *strokes[2:], strokes[1]]
    assert extract(Ink.from_strokes(shuffled), FrontEnd()) == pytest.approx(
        extract(Ink.from_strokes(strokes), FrontEnd()), abs=0.02
    )


@pytest.mark.parametrize("seed", range(60))
def test_degenerate_ink_gives_finite_features(seed):
    random = np.random.default_rng(seed)
    strokes = [
        random.integers(0, random.integers(1, 4, 2), (random.integers(0, 4), 2)) for _ in range(random.integers(4))
    ]
    ink = Ink.from_strokes([*(stroke.tolist() for stroke in strokes), [[1, 1]] * random.integers(1, 3)])
    for each in (ink, distort(ink, Distortion(coarse=0.5), random)[0]):
        for name in FEATURE_NAMES:
            features = extract(each, FrontEnd(name=name))
            assert len(features) and np.abs(features).max() < 1000


def test_endless_ink_is_refused():
    with pytest.raises(HwrError, match="limit"):
        extract(Ink.from_strokes([[[0, i % 2] for i in range(50_000)]]), FrontEnd())


def test_a_distorted_copy_knows_where_its_points_came_from(write):
    ink = Ink.from_strokes(write("little"))
    amounts = Distortion(slant=0, rotation=0, stretch=0, noise=0, coarse=0, reorder=1, reverse=0.5, late_dots=1)
    copy, origins = distort(ink, amounts, np.random.default_rng(0))
    assert sorted(origins) == list(range(len(ink.points))) != origins.tolist()
    assert copy.points * ink.points[:, 1].std() + ink.points.mean(0) == pytest.approx(ink.points[origins])

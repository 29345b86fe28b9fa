"""Generated ink: words drawn from the Hershey stroke fonts, in a style for each writer."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hwr.arrays import Floats
from hwr.ink.distort import affine, warp
from hwr.ink.ink import Ink

FONTS = {"futural": False, "rowmans": False, "scripts": True, "cursive": True}  # True where the letters join
X_HEIGHT = 12.0  # roughly, in the fonts' units


@cache
def _glyph(font: str, character: str) -> tuple[list[Floats], float]:
    """A letter's strokes from its left edge, a point every font unit, and its width."""
    from HersheyFonts import HersheyFonts

    fonts = HersheyFonts()
    fonts.load_default_font(font)
    (glyph,) = fonts.glyphs_for_text(character)
    strokes = []
    for stroke in glyph.strokes:
        corners = np.array(stroke, float) - (glyph.left_offset, 0)
        along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(corners, axis=0).T))])
        places = np.linspace(0, along[-1], round(along[-1]) + 1)
        strokes.append(np.column_stack([np.interp(places, along, axis) for axis in corners.T]))
    return strokes, float(glyph.char_width)


@dataclass(frozen=True)
class Style:
    """One writer's hand."""

    seed: int  # decides the shape of each of the writer's letters
    font: str
    slant: float
    width: float
    gap: float
    size: float
    late_dots: bool

    @staticmethod
    def draw(random: np.random.Generator) -> "Style":
        font = list(FONTS)[random.integers(len(FONTS))]
        return Style(
            seed=int(random.integers(1 << 32)),
            font=font,
            slant=random.normal(0, 0.2),
            width=random.uniform(0.75, 1.3),
            gap=0.0 if FONTS[font] else random.uniform(-2, 3),
            size=random.uniform(2, 10),
            late_dots=random.random() < 0.5,
        )

    def write(self, text: str, random: np.random.Generator) -> Ink:
        strokes: list[Floats] = []
        dots: list[Floats] = []
        x = 0.0
        for character in text:
            shapes, advance = _glyph(self.font, character)
            zoom, lift = np.exp(random.normal(0, 0.08)), random.normal(0, 0.6)
            for shape in shapes:
                habit = np.random.default_rng([self.seed, ord(character)])
                stroke = warp(shape / 5, 0.2, habit) * 5 * zoom + (x, lift)
                if np.ptp(shape, axis=0).max() < X_HEIGHT / 4:
                    (dots if self.late_dots else strokes).append(stroke[:2])
                elif FONTS[self.font] and strokes and np.hypot(*(strokes[-1][-1] - stroke[0])) < X_HEIGHT / 3:
                    strokes[-1] = np.concatenate([strokes[-1], stroke])
                else:
                    strokes.append(stroke)
            x += advance * zoom + self.gap
        ink = Ink.from_strokes(strokes + dots)
        points = warp(ink.points / 5, 0.14, random) * 5 @ affine(self.slant, random.normal(0, 0.03), self.width)
        return Ink(np.round((points + random.normal(0, 0.12, points.shape)) * self.size), ink.starts)
